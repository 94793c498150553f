"""TCP exchanges of given sizes, to fill a tunnel.

Usage: chatter.py serves. chatter.py ADDRESS asks, and reads lines of a pause in seconds, the bytes
to send and the bytes to get back.
"""

import contextlib
import socket
import socketserver
import struct
import sys
import time

PORT = 7000
HEAD = struct.Struct("!II")


class Handler(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with contextlib.suppress(OSError, struct.error):
            while True:
                up, down = HEAD.unpack(self.rfile.read(HEAD.size))
                self.rfile.read(up)
                self.wfile.write(bytes(down))


def ask(address: str) -> None:
    with socket.create_connection((address, PORT)) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        answers = connection.makefile("rb")
        for pause, up, down in map(str.split, sys.stdin):
            time.sleep(float(pause))
            connection.sendall(HEAD.pack(int(up), int(down)) + bytes(int(up)))
            answers.read(int(down))


if __name__ == "__main__":
    if len(sys.argv) > 1:
        ask(sys.argv[1])
    else:
        socketserver.ThreadingTCPServer(("", PORT), Handler).serve_forever()
