"""AUC, AP, EER and accuracy, with intervals from resampling source videos."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.sparse import coo_array
from scipy.special import stdtrit
from torchmetrics.functional.classification import (
    binary_accuracy,
    binary_auroc,
    binary_average_precision,
    binary_roc,
)

NAMES = ("auc", "ap", "eer", "accuracy")
_RESAMPLES = 2000
_BINS = 1024  # an interval is computed on this many score levels, so that a million frames take a second


def _equal_error(false_alarms: np.ndarray, hits: np.ndarray) -> float:
    """Where a ROC curve that starts at (0, 0) has as many false alarms as misses."""
    return float(np.interp(1, false_alarms + hits, false_alarms))


def measure(scores: np.ndarray, labels: np.ndarray, threshold: float) -> dict[str, float | None]:
    """A metric that is undefined, as AUC is with one class, is None."""
    results: dict[str, float | None] = dict.fromkeys(NAMES)
    if not len(scores):
        return results
    target = torch.from_numpy(labels).long()
    results["accuracy"] = binary_accuracy(torch.from_numpy(scores > threshold), target).item()
    if 0 < labels.sum() < len(labels):
        # torchmetrics puts scores outside 0..1 through a sigmoid, where large ones all become 1. Ranks are safe.
        ranks = torch.from_numpy(np.unique(scores, return_inverse=True)[1] / len(scores))
        results["auc"] = binary_auroc(ranks, target).item()
        results["ap"] = binary_average_precision(ranks, target).item()
        results["eer"] = _equal_error(*(curve.numpy() for curve in binary_roc(ranks, target)[:2]))
    return results


def bootstrap(
    scores: np.ndarray, labels: np.ndarray, groups: Sequence[str] | np.ndarray, threshold: float
) -> dict[str, np.ndarray]:
    """Each metric on resamples of whole groups: a real and its fakes, or a video's frames, are not independent.

    The resamples depend only on the groups, so two detectors scored on the same videos are paired.
    """
    group = np.unique(groups, return_inverse=True)[1]
    levels = np.unique(scores)
    edges = np.unique([*levels[:: -(-len(levels) // _BINS)], threshold])
    level = len(edges) - np.searchsorted(edges, scores)  # 0 is the highest
    called_fake = len(edges) - int(np.searchsorted(edges, threshold))  # this many levels are above the threshold
    count, width = group.max() + 1, len(edges) + 1
    table = coo_array((np.ones(len(scores)), (labels * width + level, group)), (2 * width, count)).tocsr()

    rng, samples = np.random.default_rng(0), []
    for _ in range(_RESAMPLES):
        reals, fakes = (table @ np.bincount(rng.integers(count, size=count), minlength=count)).reshape(2, width)
        false_alarms, hits = (np.concatenate([[0], counts.cumsum()]) for counts in (reals, fakes))
        right = hits[called_fake] + false_alarms[-1] - false_alarms[called_fake]
        ranking = [np.nan] * 3
        if false_alarms[-1] and hits[-1]:
            x, y = false_alarms / false_alarms[-1], hits / hits[-1]
            precision = hits[1:] / np.maximum(hits + false_alarms, 1)[1:]
            ranking = [np.trapezoid(y, x), precision @ np.diff(y), _equal_error(x, y)]
        samples.append([*ranking, right / (hits[-1] + false_alarms[-1])])
    return dict(zip(NAMES, np.transpose(samples), strict=True))


def measure_with_intervals(
    scores: np.ndarray, labels: np.ndarray, groups: Sequence[str] | np.ndarray, threshold: float
) -> dict[str, float | None]:
    """`measure`, with the ends of each 95% interval as `<name>_low` and `<name>_high`."""
    results = measure(scores, labels, threshold)
    samples = bootstrap(scores, labels, groups, threshold) if len(np.unique(groups)) > 1 else {}
    for name in NAMES:
        known = name in samples and results[name] is not None
        ends = np.nanquantile(samples[name], [0.025, 0.975]).tolist() if known else [None, None]
        results[f"{name}_low"], results[f"{name}_high"] = ends
    return results


def mean_interval(values: np.ndarray) -> tuple[float, float | None, float | None]:
    """A mean and the ends of its 95% Student interval, which one value does not have."""
    mean = float(np.mean(values))
    if len(values) < 2:
        return mean, None, None
    half = float(stdtrit(len(values) - 1, 0.975) * np.std(values, ddof=1) / np.sqrt(len(values)))
    return mean, mean - half, mean + half
