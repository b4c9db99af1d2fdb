"""A paired test of two runs, or of a run and another tool's scores, on the videos that both scored."""

import json
import math
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tellframe.analysis.tables import read_csv
from tellframe.datamodules.errors import TellframeError
from tellframe.experiments.outside_scores import match_names, read_scores


class Run(NamedTuple):
    """The videos that a run scored in one split, by name."""

    logits: dict[str, float]
    videos: dict[str, tuple[int, str]]  # label and source video
    threshold: float  # on the logit
    protocol: str | None  # None for another tool's scores
    rows: list[dict[str, str]]  # of its predictions, scored or not


def read_run(folder: Path, split: str) -> Run:
    """From the predictions and metrics.json that `train` or `evaluate` left in `folder`."""
    file = folder / ("predictions.csv" if split == "test" else f"{split}_predictions.csv")
    if not (file.is_file() and (folder / "metrics.json").is_file()):
        raise TellframeError(f"{folder} is not a finished run: it needs {file.name} and metrics.json.")
    try:
        metrics, every = json.loads((folder / "metrics.json").read_bytes()), read_csv(file)
        rows = [row for row in every if row["p_fake"]]
        logits = {row["video"]: float(row["logit"]) for row in rows}
        called_real = [logits[row["video"]] for row in rows if float(row["p_fake"]) <= metrics[f"{split}/threshold"]]
        videos = {row["video"]: (int(row["label"]), row["group"]) for row in rows}
        if odd := [video for video in videos if videos[video][0] not in (0, 1) or not math.isfinite(logits[video])]:
            raise ValueError(f"the label or the logit of {odd[0]}")
    except (KeyError, ValueError, TypeError) as error:
        raise TellframeError(f"The results in {folder} are not as tellframe wrote them: {error!r}.") from None
    return Run(logits, videos, max(called_real, default=-np.inf), metrics.get(f"{split}/protocol", "tellframe"), every)


def _as_run(file: Path, beside: Run) -> tuple[Run, list[str]]:
    """A table of scores with the labels and sources of the run `beside`, and its names that fit several videos."""
    table = read_scores(file)
    sets = defaultdict(list)
    for row in beside.rows:
        sets[row.get("dataset")].append(row["video"])
    meant = match_names(table, *sets.values())
    claims = Counter(videos[0] for videos in meant.values() if len(videos) == 1)
    ambiguous = {name for name, videos in meant.items() if videos and (videos[1:] or claims[videos[0]] > 1)}
    scores = {}
    for name, (p_fake, label) in table.items():
        if p_fake is None or name in ambiguous:
            continue
        scores[video := (meant[name] or [name])[0]] = p_fake
        if video in beside.videos and label not in (None, beside.videos[video][0]):
            raise TellframeError(f"{file} gives {name} another label than the run does. Here 1 is fake and 0 is real.")
    return Run(scores, beside.videos, 0.5, None, []), sorted(ambiguous)


def _read_both(paths: tuple[Path, Path], split: str) -> tuple[Run, Run, list[str]]:
    for path in paths:
        if not path.exists():
            raise TellframeError(f"There is no run or table of scores at {path}.")
    if not any(path.is_dir() for path in paths):
        raise TellframeError("One of the two must be a run's folder, which gives the labels and the source videos.")
    if all(path.is_dir() for path in paths):
        return read_run(paths[0], split), read_run(paths[1], split), []
    folder, file = paths if paths[0].is_dir() else paths[::-1]
    outside, ambiguous = _as_run(file, run := read_run(folder, split))
    return (run, outside, ambiguous) if folder == paths[0] else (outside, run, ambiguous)


def compare(first: Path, second: Path, split: str = "test") -> dict[str, Any]:
    """Counts of videos, the names of those left out, and under "metrics" each one's paired test.

    Either path may be a table of another tool's scores, which are called fake above 0.5.
    """
    *runs, ambiguous = _read_both((first, second), split)
    shared = sorted(runs[0].logits.keys() & runs[1].logits.keys())
    if differing := [video for video in shared if runs[0].videos[video] != runs[1].videos[video]]:
        raise TellframeError(f"The runs give {differing[0]} different labels or sources: they are not of one data set.")
    labels = np.array([runs[0].videos[video][0] for video in shared])
    groups = [runs[0].videos[video][1] for video in shared]
    only = [sorted(run.logits.keys() - set(shared)) for run in runs]
    if len(set(groups)) < 2 or len(set(labels)) < 2:
        examples = [f" Only {path} has {names[0]}." for path, names in zip((first, second), only, strict=True) if names]
        examples += [f" {name} fits several videos: give its folders too." for name in ambiguous[:1]]
        raise TellframeError(
            f"The two share {len(shared)} scored videos, and a paired test needs reals and fakes from several "
            f"source videos. Score one data set with both.{''.join(examples)}"
        )
    from tellframe.analysis.metrics import paired_test  # late, so that --help does not wait for torch

    scores = [np.array([run.logits[video] for video in shared]) for run in runs]
    return {
        "videos": len(shared),
        "sources": len(set(groups)),
        "left_out": sum(map(len, only)),
        "only_first": only[0],
        "only_second": only[1],
        "ambiguous": ambiguous,
        "protocols": [run.protocol for run in runs],
        "metrics": paired_test(scores, labels, groups, [run.threshold for run in runs]),
    }
