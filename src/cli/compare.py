"""`tellframe compare`."""

import argparse
import json
import logging
from pathlib import Path

from tellframe.analysis.tables import markdown
from tellframe.experiments.compare import compare

log = logging.getLogger(__name__)

_FEW_SOURCES = 20  # with fewer, resampling finds a difference somewhat more often than its p says


def main() -> None:
    """Print each metric of both runs, with the interval and p of their difference."""
    parser = argparse.ArgumentParser(
        prog="tellframe compare", description="Test whether two runs differ on the videos that both scored."
    )
    parser.add_argument("runs", nargs=2, type=Path, metavar="RUN", help="a folder that train or evaluate wrote")
    parser.add_argument("--split", choices=("test", "val"), default="test", help="use val to choose between runs")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    asked = parser.parse_args()
    found = compare(asked.runs[0], asked.runs[1], asked.split)
    if found["sources"] < _FEW_SOURCES:
        log.warning(f"With only {found['sources']} source videos, the intervals and p are rough.")
    if asked.json:
        print(json.dumps(found))
        return
    print(f"First: {asked.runs[0]}\nSecond: {asked.runs[1]}")
    print("{videos} videos from {sources} sources; {left_out} that only one run scored are left out.\n".format(**found))
    cells = ("{first:.3f}", "{second:.3f}", "{difference:+.3f}", "{low:+.3f} to {high:+.3f}", "{p:.3f}")
    rows = [[name, *(cell.format(**values) for cell in cells)] for name, values in found["metrics"].items()]
    print(markdown([["Video metric", "First", "Second", "Second - first", "95% interval", "p"], *rows]), end="")
