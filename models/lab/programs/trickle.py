"""An HTTP back end that answers slowly, as feeds, live video and long polls do.

Usage: trickle.py PORT. /PIECES/LOW/HIGH/MILLISECONDS gives that many pieces of LOW to HIGH bytes,
with random pauses of that mean. It reads any body first.
"""

import contextlib
import http.server
import random
import sys
import time


class Handler(http.server.BaseHTTPRequestHandler):
    wbufsize = 0
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        pieces, low, high, milliseconds = map(int, self.path.split("/")[1:5])
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(200)
        self.end_headers()
        with contextlib.suppress(OSError):
            for _ in range(pieces):
                time.sleep(random.expovariate(1) * milliseconds / 1000)
                self.wfile.write(bytes(round(low * (high / low) ** random.random())))

    do_POST = do_GET


if __name__ == "__main__":
    http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
