"""The demo's capture: a few visits of everyday programs, on clean links."""

import dataclasses
import gzip
import subprocess
from pathlib import Path

from .dice import Dice
from .network import Link
from .scenarios import SCENARIOS

VISITS = {"dns/dig/unbound": 5, "http/curl/nginx": 3, "tls/curl/nginx": 5, "quic/ngtcp2/ngtcp2": 2,
          "ssh/openssh/sshd": 1, "ntp/chrony/chronyd": 1, "redis/client/server": 1}


def record_sample(output: Path, work: Path) -> None:
    captures = [
        dataclasses.replace(SCENARIOS[name], visits=visits).record(
            Dice(f"sample {name} {ipv6}"), Link(ipv6=ipv6), work / name / str(int(ipv6)))
        for ipv6 in (False, True) for name, visits in VISITS.items()]
    merged = subprocess.check_output(["mergecap", "-F", "pcap", "-w", "-", *captures])
    output.write_bytes(gzip.compress(merged, mtime=0))
