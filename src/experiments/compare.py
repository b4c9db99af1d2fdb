"""A paired test of two runs on the videos that both scored."""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tellframe.analysis.tables import read_csv
from tellframe.datamodules.errors import TellframeError


class Run(NamedTuple):
    """The videos that a run scored in one split, by name."""

    logits: dict[str, float]
    videos: dict[str, tuple[int, str]]  # label and source video
    threshold: float  # on the logit


def read_run(folder: Path, split: str) -> Run:
    """From the predictions and metrics.json that `train` or `evaluate` left in `folder`."""
    file = folder / ("predictions.csv" if split == "test" else f"{split}_predictions.csv")
    if not (file.is_file() and (folder / "metrics.json").is_file()):
        raise TellframeError(f"{folder} is not a finished run: it needs {file.name} and metrics.json.")
    try:
        cut = json.loads((folder / "metrics.json").read_bytes())[f"{split}/threshold"]
        rows = [row for row in read_csv(file) if row["p_fake"]]
        logits = {row["video"]: float(row["logit"]) for row in rows}
        called_real = [logits[row["video"]] for row in rows if float(row["p_fake"]) <= cut]
        videos = {row["video"]: (int(row["label"]), row["group"]) for row in rows}
        if odd := [video for video in videos if videos[video][0] not in (0, 1) or not math.isfinite(logits[video])]:
            raise ValueError(f"the label or the logit of {odd[0]}")
    except (KeyError, ValueError, TypeError) as error:
        raise TellframeError(f"The results in {folder} are not as tellframe wrote them: {error!r}.") from None
    return Run(logits, videos, max(called_real, default=-np.inf))


def compare(first: Path, second: Path, split: str = "test") -> dict[str, Any]:
    """Counts of videos, and under "metrics" each one's two values, their difference, its 95% interval and p."""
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
