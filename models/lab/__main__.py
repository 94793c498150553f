"""Records real clients against real servers, in network namespaces. Needs root."""

import argparse
import fnmatch
import math
import sys
import tempfile
from pathlib import Path

from .fresh import fresh_plan
from .host import LabError
from .recording import record_flows
from .run import Scenario
from .sample import record_sample
from .scenarios import SCENARIOS
from .table import update_table, write_table


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev lab", description=__doc__)
    parser.add_argument("command", choices=["list", "record", "sample"],
                        help="name the scenarios, record their flows, or record the demo's capture")
    parser.add_argument("patterns", nargs="*", default=["*"], metavar="PATTERN",
                        help="scenarios, as in 'ssh/*' or '*/curl/nginx'; all by default")
    parser.add_argument("--table", type=Path,
                        help="models/lab/flows.csv.gz, or with --fresh certificate.csv.gz there")
    parser.add_argument("--fresh", action="store_true",
                        help="record a new table for a certificate, from seeds that never train")
    parser.add_argument("--minutes", type=float, default=math.inf,
                        help="start no run after this time, as after Ctrl-C")
    parser.add_argument("--runs", type=int, default=sys.maxsize, help="the most for a scenario")
    parser.add_argument("--jobs", type=int, default=16, help="runs at a time")
    parser.add_argument("--keep", type=Path, help="a new folder in which captures and logs stay")
    parser.add_argument("--flowsieve", type=Path, default=Path("build/bin/flowsieve"))
    return parser.parse_intermixed_args()


def _record(chosen: list[Scenario], arguments: argparse.Namespace, work: Path) -> None:
    plan = dict(fresh_plan(chosen, arguments.runs) if arguments.fresh else (
        (scenario, range(min(scenario.runs, arguments.runs))) for scenario in chosen))
    rows = record_flows(plan.items(), arguments.jobs, 60 * arguments.minutes, arguments.flowsieve,
                        work)
    if rows and arguments.fresh:
        write_table(arguments.table or Path("models/lab/certificate.csv.gz"), rows)
    elif rows:
        update_table(arguments.table or Path("models/lab/flows.csv.gz"), rows, SCENARIOS)
    if silent := {scenario.name for scenario in plan} - {row["scenario"] for row in rows}:
        raise LabError(f"no flows from {', '.join(sorted(silent))}; --keep saves their logs")


def _run(arguments: argparse.Namespace, work: Path) -> None:
    chosen = [scenario for name, scenario in SCENARIOS.items()
              if any(fnmatch.fnmatch(name, pattern) for pattern in arguments.patterns)]
    if not chosen:
        raise LabError("no scenario matches; see ./dev lab list")
    if arguments.command == "list":
        print(*(scenario.name for scenario in chosen), sep="\n")
    elif arguments.command == "sample":
        record_sample(Path("demo/sample.pcap.gz"), work)
    else:
        _record(chosen, arguments, work)


def main() -> None:
    arguments = _parse_arguments()
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o755)
        try:
            _run(arguments, (arguments.keep or Path(scratch)).resolve())
        except LabError as error:
            sys.exit(f"lab: {error}")


main()
