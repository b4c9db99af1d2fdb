"""How well reported stretches match the forged ones."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tellframe.analysis.metrics import interval, resampled_counts

AP_AT = {"ap50": 0.5, "ap75": 0.75}


class Located(NamedTuple):
    """One video. Stretches are ranges of frames."""

    group: str
    forged: np.ndarray  # (frames,) bool
    reported: list[tuple[range, float]]  # each with its score


def stretches(forged: np.ndarray) -> list[range]:
    """(frames,) bool -> the frame numbers of each unbroken span that is true."""
    edges = np.flatnonzero(np.diff(forged, prepend=False, append=False))
    return [range(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]


def _overlap(a: range, b: range) -> float:
    shared = len(range(max(a.start, b.start), min(a.stop, b.stop)))
    return shared / (len(a) + len(b) - shared)


def _matches(video: Located, needed: float) -> list[bool]:
    """Whether each reported stretch is a hit. A forged stretch goes to the most confident report that fits it."""
    left, hits = stretches(video.forged), [False] * len(video.reported)
    for number in sorted(range(len(hits)), key=lambda n: -video.reported[n][1]):
        overlaps = [_overlap(video.reported[number][0], stretch) for stretch in left]
        if overlaps and max(overlaps) >= needed:
            hits[number] = True
            del left[int(np.argmax(overlaps))]
    return hits


def _tally(video: Located) -> list[int]:
    called = np.zeros_like(video.forged)
    for frames, _ in video.reported:
        called[frames.start : frames.stop] = True
    forged = video.forged
    return [len(forged), forged.sum(), (called & forged).sum(), (called != forged).sum(), len(stretches(forged))]


def measure_localisation(videos: Sequence[Located], intervals: bool = True) -> dict[str, float | None]:
    """Each measure over all frames of `videos`, with a 95% interval from resampling source videos.

    `paper_iou` is right / (right + 2 wrong), as in ADA-FInfer's Table 3. Real frames count as right, so
    `always_real_iou` gives what answering "real" scores. `overlap` is the intersection over union of forged frames.
    """
    group = np.unique([video.group for video in videos], return_inverse=True)[1]
    tallies = np.array([_tally(video) for video in videos], float)
    scores = np.array([score for video in videos for _, score in video.reported])
    owner = np.repeat(np.arange(len(videos)), [len(video.reported) for video in videos])
    level = np.unique(-scores, return_inverse=True)[1]  # reports with one score count together, in no order
    hits = {name: np.array([hit for v in videos for hit in _matches(v, at)]) for name, at in AP_AT.items()}

    def measures(weights: np.ndarray) -> dict[str, float]:
        frames, forged, found, wrong, true_stretches = weights @ tallies
        results = {
            "paper_iou": (frames - wrong) / (frames + wrong),
            "always_real_iou": (frames - forged) / (frames + forged),
            "overlap": found / (found + wrong) if forged else np.nan,
        }
        reports = np.bincount(level, weights[owner]).cumsum()
        for name, hit in hits.items():
            gained = np.bincount(level, weights[owner] * hit)
            # Interpolated precision, as in ActivityNet and LAV-DF.
            precision = np.maximum.accumulate((gained.cumsum() / np.maximum(reports, 1))[::-1])[::-1]
            results[name] = precision @ gained / true_stretches if forged else np.nan
        return results

    groups = int(group.max()) + 1
    samples = [measures(counts[group]) for counts in resampled_counts(groups)] if intervals and groups > 1 else []
    results: dict[str, float | None] = {}
    for name, value in measures(np.ones(len(videos))).items():
        results[name] = None if np.isnan(value) else float(value)
        results[f"{name}_low"], results[f"{name}_high"] = interval(np.array([sample[name] for sample in samples]))
    return results
