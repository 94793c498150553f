"""Records many runs at once, until all are done, time is up or the user interrupts."""

import concurrent.futures
import signal
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path

from .dice import Dice
from .host import LabError
from .network import Link
from .run import Scenario
from .table import Row, rows_of

Plan = Iterable[tuple[Scenario, range]]  # the numbers of each scenario's runs


def _record_run(scenario: Scenario, number: int, flowsieve: Path, work: Path) -> list[Row]:
    name = f"{scenario.name}/{number}"
    dice = Dice(name)
    try:
        capture = scenario.record(dice, Link.drawn(dice, Dice(f"{name} radio")), work / name)
        return rows_of(capture, scenario, number, flowsieve)
    except (LabError, OSError, subprocess.SubprocessError) as error:
        print(f"{name}: {error}", file=sys.stderr)
        return []


def _in_rounds(plan: Plan) -> list[tuple[Scenario, int]]:
    """Goes round the scenarios, so that no class has a stretch of time to itself."""
    places = {(scenario, number): (index + Dice(scenario.name).random()) / len(numbers)
              for scenario, numbers in plan for index, number in enumerate(numbers)}
    return sorted(places, key=places.__getitem__)


def record_flows(plan: Plan, jobs: int, seconds: float, flowsieve: Path, work: Path) -> list[Row]:
    """No run starts after `seconds` or SIGINT. Those under way finish."""
    deadline = time.monotonic() + seconds

    def stop(*_: object) -> None:
        nonlocal deadline
        deadline = 0
        print("finishing the runs under way", file=sys.stderr)

    def record(run: tuple[Scenario, int]) -> list[Row]:
        return _record_run(*run, flowsieve, work) if time.monotonic() < deadline else []

    signal.signal(signal.SIGINT, stop)
    runs = _in_rounds(plan)
    rows: list[Row] = []
    with concurrent.futures.ThreadPoolExecutor(jobs) as pool:
        for done, flows in enumerate(pool.map(record, runs), 1):
            rows += flows
            if sys.stderr.isatty():
                print(f"{done} of {len(runs)} runs, {len(rows)} flows", end="\r", file=sys.stderr)
    return rows
