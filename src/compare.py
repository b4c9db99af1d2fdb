"""`tellframe compare`: a paired test of two runs on the videos that both scored."""

import argparse
import json
import logging
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tellframe.analysis.tables import markdown, read_csv
from tellframe.datamodules.errors import TellframeError

log = logging.getLogger(__name__)

_FEW_SOURCES = 20  # with fewer, resampling finds a difference somewhat more often than its p says


class Run(NamedTuple):
    logits: dict[str, float]
    videos: dict[str, tuple[int, str]]  # label and source video
    threshold: float  # on the logit


def read_run(folder: Path, split: str) -> Run:
    file = folder / ("predictions.csv" if split == "test" else f"{split}_predictions.csv")
    if not (file.is_file() and (folder / "metrics.json").is_file()):
        raise TellframeError(f"{folder} is not a finished run: it needs {file.name} and metrics.json.")
    try:
        cut = json.loads((folder / "metrics.json").read_bytes())[f"{split}/threshold"]
        rows = [row for row in read_csv(file) if row["p_fake"]]
        logits = {row["video"]: float(row["logit"]) for row in rows}
        called_real = [logits[row["video"]] for row in rows if float(row["p_fake"]) <= cut]
        videos = {row["video"]: (int(row["label"]), row["group"]) for row in rows}
    except (KeyError, ValueError, TypeError) as error:
        raise TellframeError(f"The results in {folder} are not as tellframe wrote them: {error!r}.") from None
    return Run(logits, videos, max(called_real, default=-np.inf))


def compare(first: Path, second: Path, split: str = "test") -> dict[str, Any]:
    runs = read_run(first, split), read_run(second, split)
    shared = sorted(runs[0].videos.keys() & runs[1].videos.keys())
    if differing := [video for video in shared if runs[0].videos[video] != runs[1].videos[video]]:
        raise TellframeError(f"The runs give {differing[0]} different labels or sources: they are not of one data set.")
    labels = np.array([runs[0].videos[video][0] for video in shared])
    groups = [runs[0].videos[video][1] for video in shared]
    if len(set(groups)) < 2 or len(set(labels)) < 2:
        raise TellframeError(
            f"The runs share {len(shared)} scored videos, and a paired test needs reals and fakes from several "
            "source videos. Evaluate both checkpoints on one data set."
        )
    from tellframe.analysis.metrics import paired_test  # late, so that --help does not wait for torch

    scores = [np.array([run.logits[video] for video in shared]) for run in runs]
    left_out = len(runs[0].videos | runs[1].videos) - len(shared)
    counts = {"videos": len(shared), "sources": len(set(groups)), "left_out": left_out}
    return counts | {"metrics": paired_test(scores, labels, groups, [run.threshold for run in runs])}


def main() -> None:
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
