"""The flow table: keeps of a capture's flows what training needs."""

import csv
import gzip
import hashlib
import io
import operator
import subprocess
from collections.abc import Container
from pathlib import Path

from .dice import Dice
from .joining import write_cuts
from .run import Scenario

Row = dict[str, str]
COLUMNS = ["scenario", "run", "start", "label", "proto", "src_ip", "joined",
           *(f"data{number}" for number in range(1, 11)), "datagrams", "gaps"]


def client_of(run_name: str) -> str:
    """An address for the run's client that no other run has."""
    return f"2001:db8::{hashlib.sha256(run_name.encode()).digest()[:6].hex(':', 2)}"


def _extract(flowsieve: Path, capture: Path, scenario: Scenario) -> list[Row]:
    text = subprocess.check_output([flowsieve, "extract", capture], text=True,
                                   start_new_session=True)
    return [flow for flow in csv.DictReader(io.StringIO(text))
            if flow["data1"] and int(flow["packets"]) >= scenario.least_packets
            and (flow["coverage"] == "whole" or flow["proto"] == "UDP")
            and any(scenario.has_port(int(flow[end])) for end in ("src_port", "dest_port"))]


def rows_of(capture: Path, scenario: Scenario, number: int, flowsieve: Path) -> list[Row]:
    """A run's flows from their start, and its long UDP flows again from later datagrams."""
    name = f"{scenario.name}/{number}"
    common = {"scenario": scenario.name, "run": str(number), "label": scenario.label,
              "src_ip": client_of(name)}
    return [flow | common | {"joined": str(int(part != capture or scenario.midway))}
            for part in (capture, *write_cuts(capture, Dice(f"{name} cuts")))
            for flow in _extract(flowsieve, part, scenario)]


def write_table(path: Path, rows: list[Row]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows(sorted(rows, key=operator.itemgetter("start")))
    path.write_bytes(gzip.compress(text.getvalue().encode(), mtime=0))


def update_table(path: Path, rows: list[Row], known: Container[str]) -> None:
    """Replaces the flows of the scenarios in `rows`, and keeps those of the other known ones."""
    if path.exists():
        replaced = {row["scenario"] for row in rows}
        with gzip.open(path, "rt") as old:
            rows = [row for row in csv.DictReader(old)
                    if row["scenario"] in known and row["scenario"] not in replaced] + rows
    write_table(path, rows)
