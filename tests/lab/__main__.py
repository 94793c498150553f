"""Records real clients against real servers. Run it as root, through ./dev lab."""

import argparse
import sys
import tempfile
from pathlib import Path

from .host import LabError
from .sample import record_sample


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev lab", description=__doc__)
    parser.add_argument("what", choices=["sample"])
    parser.add_argument("--keep", type=Path, help="a new folder for captures and logs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        record_sample(Path("demo/sample.pcap.gz"), (arguments.keep or Path(scratch)).resolve())


try:
    main()
except LabError as error:
    sys.exit(f"lab: {error}")
