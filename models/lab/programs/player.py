"""Sends datagrams of given sizes at given times. One runs on each host, and they start together.

Usage: player.py SCRIPT FIFO lead|follow. SCRIPT is JSON: the destination, the ports to bind, and
rows of seconds, source port, destination port, and a size or a payload in hexadecimal.
"""

import contextlib
import json
import os
import socket
import sys
import time


def _bind(family: socket.AddressFamily, port: int) -> socket.socket:
    own = socket.socket(family, socket.SOCK_DGRAM)
    own.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
    own.bind(("", port))
    return own


def _agree_on_start(fifo: str, role: str) -> float:
    if role == "follow":
        with open(fifo) as pipe:
            return float(pipe.read())
    start = time.monotonic() + 0.1
    with open(fifo, "w") as pipe:
        pipe.write(str(start))
    return start


def play(path: str, fifo: str, role: str) -> None:
    with open(path) as file:
        destination, ports, rows = json.load(file)
    family = socket.AF_INET6 if ":" in destination else socket.AF_INET
    sockets = {port: _bind(family, port) for port in ports}
    start = _agree_on_start(fifo, role)
    for when, source, port, content in rows:
        if (wait := start + when - time.monotonic()) > 0:
            time.sleep(wait)
        # Datagrams that are the same would be taken for a mirror port's copies.
        payload = os.urandom(content) if isinstance(content, int) else bytes.fromhex(content)
        with contextlib.suppress(OSError):
            sockets[source].sendto(payload, (destination, port))
    time.sleep(0.3)


if __name__ == "__main__":
    play(*sys.argv[1:])
