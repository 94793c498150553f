"""Records real clients against real servers, in network namespaces. Needs root."""

import argparse
import fnmatch
import sys
import tempfile
from pathlib import Path

from .host import LabError
from .sample import record_sample
from .scenarios import SCENARIOS
from .table import record_flows, update_table


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev lab", description=__doc__)
    parser.add_argument("command", choices=["list", "record", "sample"],
                        help="name the scenarios, record their flows, or record the demo's capture")
    parser.add_argument("patterns", nargs="*", default=["*"], metavar="PATTERN",
                        help="scenarios, as in 'ssh/*' or '*/curl/nginx'; all by default")
    parser.add_argument("--table", type=Path, default=Path("models/lab/flows.csv.gz"))
    parser.add_argument("--runs", type=int, default=sys.maxsize, help="the most for a scenario")
    parser.add_argument("--jobs", type=int, default=16, help="runs at a time")
    parser.add_argument("--keep", type=Path, help="a new folder in which captures and logs stay")
    parser.add_argument("--flowsieve", type=Path, default=Path("build/bin/flowsieve"))
    return parser.parse_args()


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
        rows = record_flows(chosen, arguments.runs, arguments.jobs, arguments.flowsieve, work)
        update_table(arguments.table, rows)
        if silent := {scenario.name for scenario in chosen} - {row["scenario"] for row in rows}:
            raise LabError(f"no flows from {', '.join(sorted(silent))}; --keep saves their logs")


def main() -> None:
    arguments = _parse_arguments()
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o755)
        try:
            _run(arguments, (arguments.keep or Path(scratch)).resolve())
        except LabError as error:
            sys.exit(f"lab: {error}")


main()
