"""A cable with delay and loss between two TAP devices, for kernels that have no netem.

Usage: wire.py DELAY LOSS HOLD OFFLOAD. DELAY is one way, in seconds, and LOSS a fraction. As a
radio link does, the wire holds frames for up to HOLD seconds more, and then delivers them together.
"""

import collections
import contextlib
import fcntl
import os
import random
import select
import struct
import sys
import time

TUNSETIFF, TUNSETOFFLOAD = 0x400454CA, 0x400454D0
TAP_WITH_OFFLOAD_HEADER = 0x0002 | 0x1000 | 0x4000
CHECKSUM_AND_TSO = 0x1 | 0x2 | 0x4


def open_tap(name: bytes, offload: bool) -> int:
    tap = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(tap, TUNSETIFF, struct.pack("16sH22x", name, TAP_WITH_OFFLOAD_HEADER))
    fcntl.ioctl(tap, TUNSETOFFLOAD, CHECKSUM_AND_TSO if offload else 0)
    return tap


def carry(near: int, far: int, delay: float, loss: float, hold: float) -> None:
    in_flight: collections.deque[tuple[float, int, bytes]] = collections.deque()
    next_turn = 0.0
    while True:
        patience = max(in_flight[0][0] - time.monotonic(), 0) if in_flight else None
        for tap in select.select([near, far], [], [], patience)[0]:
            frame = os.read(tap, 1 << 17)
            if random.random() >= loss:
                due = time.monotonic() + delay * random.uniform(1, 1.2)
                if due > next_turn:
                    next_turn = due + hold * random.random() ** 2
                in_flight.append((next_turn, far if tap == near else near, frame))
        while in_flight and in_flight[0][0] <= time.monotonic():
            with contextlib.suppress(OSError):  # the other end is not up yet
                os.write(*in_flight.popleft()[1:])


if __name__ == "__main__":
    delay, loss, hold, offload = map(float, sys.argv[1:])
    near, far = open_tap(b"near", bool(offload)), open_tap(b"far", bool(offload))
    with contextlib.suppress(OSError):  # the far host is gone
        carry(near, far, delay, loss, hold)
