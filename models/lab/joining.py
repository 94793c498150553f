"""Long UDP flows as a tap sees them that joins late."""

import collections
import struct
from collections.abc import Iterator
from pathlib import Path

from .dice import Dice

LONG = 150  # datagrams
KEPT = 96  # as many as `flowsieve extract` reports
MOST_CUTS = 3
FILE_HEADER, RECORD_HEADER, ETHERNET_HEADER = 24, 16, 14
UDP, IPV6_FRAGMENT = 17, 44

FlowKey = frozenset[tuple[bytes, bytes]]


def _records(capture: bytes) -> Iterator[bytes]:
    at = FILE_HEADER
    while at + RECORD_HEADER <= len(capture):
        end = at + RECORD_HEADER + struct.unpack_from("=I", capture, at + 8)[0]
        if end <= len(capture):
            yield capture[at:end]
        at = end


def _udp_flow(packet: bytes) -> FlowKey | None:
    """Only the first fragment of a datagram has a flow."""
    if packet[0] >> 4 == 4:
        protocol, offset = packet[9], int.from_bytes(packet[6:8], "big") & 0x1FFF
        source, destination, ports = packet[12:16], packet[16:20], packet[4 * (packet[0] & 15):]
    else:
        protocol, offset = packet[6], 0
        source, destination, ports = packet[8:24], packet[24:40], packet[40:]
        if protocol == IPV6_FRAGMENT:
            protocol, offset, ports = ports[0], int.from_bytes(ports[2:4], "big") >> 3, ports[8:]
    if protocol != UDP or offset:
        return None
    return frozenset([(source, ports[:2]), (destination, ports[2:4])])


def write_cuts(capture: Path, dice: Dice) -> list[Path]:
    """Writes captures beside this one. Each has a later stretch of every flow that is long enough.

    A flow's stretches start in different parts of it, so that they overlap little.
    """
    content = capture.read_bytes()
    flows = collections.defaultdict(list)
    for index, record in enumerate(_records(content)):
        if key := _udp_flow(record[RECORD_HEADER + ETHERNET_HEADER:]):
            flows[key].append((index, record))
    cuts: dict[Path, list[tuple[int, bytes]]] = collections.defaultdict(list)
    for flow in flows.values():
        if len(flow) > LONG:
            count = min(MOST_CUTS, len(flow) // KEPT)
            part = (len(flow) - KEPT) // count
            for number in range(count):
                first = number * part + dice.randint(10, part)
                cuts[capture.with_name(f"joined{number}.pcap")] += flow[first:first + KEPT]
    for path, records in cuts.items():
        path.write_bytes(content[:FILE_HEADER] + b"".join(record for _, record in sorted(records)))
    return list(cuts)
