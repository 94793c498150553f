"""The flow table: records runs, and keeps of their flows what training needs."""

import concurrent.futures
import csv
import gzip
import io
import operator
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from .dice import Dice
from .host import LabError
from .network import Link
from .run import Scenario

Row = dict[str, str]
COLUMNS = ["scenario", "run", "start", "label", "proto", "history",
           *(f"{window}{number}" for window in ("packet", "data") for number in range(1, 11))]


def _record_run(scenario: Scenario, number: int, flowsieve: Path, work: Path) -> list[Row]:
    name = f"{scenario.name}/{number}"
    dice = Dice(name)
    try:
        capture = scenario.record(dice, Link.drawn(dice), work / name)
    except LabError as error:
        print(f"{name}: {error}", file=sys.stderr)
        return []
    flows = csv.DictReader(io.StringIO(
        subprocess.check_output([flowsieve, "extract", capture], text=True)))
    return [flow | {"scenario": scenario.name, "run": str(number), "label": scenario.label}
            for flow in flows if flow["coverage"] == "whole" and flow["data1"]
            and str(scenario.port) in (flow["src_port"], flow["dest_port"])]


def record_flows(scenarios: Sequence[Scenario], most_runs: int, jobs: int, flowsieve: Path,
                 work: Path) -> list[Row]:
    """Goes round the scenarios, so that no class has a stretch of time to itself."""
    runs = sorted(((scenario, number) for scenario in scenarios
                   for number in range(min(scenario.runs, most_runs))),
                  key=lambda run: (run[1] + Dice(run[0].name).random()) / run[0].runs)
    rows: list[Row] = []
    with concurrent.futures.ThreadPoolExecutor(jobs) as pool:
        results = pool.map(lambda run: _record_run(run[0], run[1], flowsieve, work), runs)
        for done, flows in enumerate(results, 1):
            rows += flows
            if sys.stderr.isatty():
                print(f"{done} of {len(runs)} runs, {len(rows)} flows", end="\r", file=sys.stderr)
    return rows


def update_table(path: Path, rows: list[Row]) -> None:
    """Replaces the flows of the scenarios in `rows`, and keeps the others."""
    if path.exists():
        replaced = {row["scenario"] for row in rows}
        with gzip.open(path, "rt") as old:
            rows = [row for row in csv.DictReader(old) if row["scenario"] not in replaced] + rows
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows(sorted(rows, key=operator.itemgetter("start")))
    path.write_bytes(gzip.compress(text.getvalue().encode(), mtime=0))
