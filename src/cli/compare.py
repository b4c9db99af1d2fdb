"""`tellframe compare`."""

import argparse
import json
import logging
from pathlib import Path
from typing import Any

from tellframe.analysis.report.wording import printable
from tellframe.analysis.tables import markdown
from tellframe.experiments.compare import compare

log = logging.getLogger(__name__)

_FEW_SOURCES = 20  # with fewer, resampling finds a difference somewhat more often than its p says
_NAMED = 20
_LEFT_OUT = {
    "only_first": "Scored only by the first",
    "only_second": "Scored only by the second",
    "ambiguous": "Names that do not pick out one video, for want of their folders",
}


def _warn(found: dict[str, Any]) -> None:
    if found["sources"] < _FEW_SOURCES:
        log.warning(f"With only {found['sources']} source videos, the intervals and p are rough.")
    if len(set(found["protocols"]) - {None}) > 1:
        log.warning("The runs were scored under different protocols, which is part of any difference.")
    for side, protocol in zip(("first", "second"), found["protocols"], strict=True):
        if protocol is None and found["metrics"]["auc"][side] < 0.5:
            log.warning("The table ranks reals above fakes on the whole. Is its p_fake the chance of being real?")


def main() -> None:
    """Print each metric of both, with the interval and p of their difference, and the videos that were left out."""
    parser = argparse.ArgumentParser(
        prog="tellframe compare", description="Test whether two detectors differ on the videos that both scored."
    )
    parser.add_argument(
        "runs",
        nargs=2,
        type=Path,
        metavar="RUN",
        help="a folder that train or evaluate wrote; one may be another tool's CSV, with the columns video and p_fake",
    )
    parser.add_argument("--split", choices=("test", "val"), default="test", help="use val to choose between runs")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    asked = parser.parse_args()
    found = compare(asked.runs[0].expanduser(), asked.runs[1].expanduser(), asked.split)
    _warn(found)
    if asked.json:
        print(json.dumps(found))
        return
    for side, path, protocol in zip(("First", "Second"), asked.runs, found["protocols"], strict=True):
        print(f"{side}: {path} ({f'protocol {protocol}' if protocol else 'called fake above 0.5'})")
    print("{videos} videos from {sources} sources; {left_out} that only one scored are left out.\n".format(**found))
    cells = ("{first:.3f}", "{second:.3f}", "{difference:+.3f}", "{low:+.3f} to {high:+.3f}", "{p:.3f}")
    rows = [
        [name.replace("_", " ").replace("pct", "%"), *(cell.format(**values) for cell in cells)]
        for name, values in found["metrics"].items()
    ]
    print(markdown([["Video metric", "First", "Second", "Second - first", "95% interval", "p"], *rows]), end="")
    for key, heading in _LEFT_OUT.items():
        if names := found[key]:
            more = [f"and {len(names) - _NAMED} more, which --json lists"] * (len(names) > _NAMED)
            print(f"\n{heading} ({len(names)}):", *map(printable, names[:_NAMED]), *more, sep="\n  ")
