"""AUC, AP, EER, accuracy and true-positive rates at few false alarms, with intervals from resampling source videos."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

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

_FALSE_ALARMS = {"tpr_at_1pct": 0.01, "tpr_at_5pct": 0.05}
NAMES = ("auc", "ap", "eer", "accuracy", *_FALSE_ALARMS)
_RESAMPLES = 2000
_BINS = 1024  # an interval is computed on this many score levels, so that a million frames take a second
_CELLS = 2**18  # resamples are handled in blocks of about this many numbers


def _on_curves(false_alarms: np.ndarray, hits: np.ndarray) -> dict[str, np.ndarray]:
    """What is read off (curves, points) ROC curves, each from (0, 0) to (1, 1).

    A true-positive rate is that of the best threshold that stays within the false alarms, with no interpolation.
    """
    both = false_alarms + hits
    around = (both >= 1).argmax(axis=1)[:, None] + [-1, 0]  # the points on either side of equal errors
    (x0, x1), (sum0, sum1) = (np.take_along_axis(curve, around, axis=1).T for curve in (false_alarms, both))
    rates = {name: (hits * (false_alarms <= most + 1e-8)).max(axis=1) for name, most in _FALSE_ALARMS.items()}
    return {"eer": x0 + (x1 - x0) * (1 - sum0) / (sum1 - sum0)} | rates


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
        curves = (curve.double().numpy()[None] for curve in binary_roc(ranks, target)[:2])
        results |= {name: value.item() for name, value in _on_curves(*curves).items()}
    return results


def _resampled_blocks(groups: int, block: int) -> Iterator[np.ndarray]:
    rng = np.random.default_rng(0)
    for start in range(0, _RESAMPLES, block):
        drawn = rng.integers(groups, size=(min(block, _RESAMPLES - start), groups))
        drawn += groups * np.arange(len(drawn))[:, None]
        yield np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)


def resampled_counts(groups: int) -> Iterator[np.ndarray]:
    """How often each group is drawn in each resample. They are the same on every call."""
    return (counts for block in _resampled_blocks(groups, max(_CELLS // groups, 1)) for counts in block)


def interval(samples: np.ndarray) -> list[float] | list[None]:
    """The ends of the middle 95% of the resamples on which a metric is defined."""
    return [None, None] if np.isnan(samples).all() else np.nanquantile(samples, [0.025, 0.975]).tolist()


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
    count, width = int(group.max()) + 1, len(edges) + 1
    table = coo_array((np.ones(len(scores)), (labels * width + level, group)), (2 * width, count)).tocsr()

    blocks = []
    for drawn in _resampled_blocks(count, max(_CELLS // max(count, width), 1)):
        counts = (table @ drawn.T).T.reshape(-1, 2, width).cumsum(axis=2)
        false_alarms, hits = np.pad(counts, ((0, 0), (0, 0), (1, 0))).swapaxes(0, 1)  # each (resamples, width + 1)
        reals, fakes = false_alarms[:, -1], hits[:, -1]
        with np.errstate(invalid="ignore", divide="ignore"):  # a resample may hold one class
            x, y = false_alarms / reals[:, None], hits / fakes[:, None]
            precision = (hits / np.maximum(hits + false_alarms, 1))[:, 1:]
            ranking = {"auc": np.trapezoid(y, x), "ap": (precision * np.diff(y)).sum(axis=1)} | _on_curves(x, y)
        accuracy = (hits[:, called_fake] + reals - false_alarms[:, called_fake]) / (reals + fakes)
        blocks.append({k: np.where(reals * fakes, v, np.nan) for k, v in ranking.items()} | {"accuracy": accuracy})
    return {name: np.concatenate([block[name] for block in blocks]) for name in NAMES}


def measure_with_intervals(
    scores: np.ndarray, labels: np.ndarray, groups: Sequence[str] | np.ndarray, threshold: float
) -> dict[str, float | None]:
    """`measure`, with the ends of each 95% interval as `<name>_low` and `<name>_high`."""
    results = measure(scores, labels, threshold)
    samples = bootstrap(scores, labels, groups, threshold) if len(np.unique(groups)) > 1 else {}
    for name in NAMES:
        results[f"{name}_low"], results[f"{name}_high"] = interval(samples.get(name, np.zeros(0)))
    return results


def paired_test(
    scores: Sequence[np.ndarray], labels: np.ndarray, groups: Sequence[str] | np.ndarray, thresholds: Sequence[float]
) -> dict[str, dict[str, float | None]]:
    """For each metric: two detectors' values on the same videos, and the second less the first.

    The interval and the two-sided p come from resampling the same source videos for both.
    """
    both = list(zip(scores, thresholds, strict=True))
    values = [measure(found, labels, threshold) for found, threshold in both]
    samples = [bootstrap(found, labels, groups, threshold) for found, threshold in both]
    results: dict[str, dict[str, float | None]] = {}
    for name in NAMES:
        first, second = (value[name] for value in values)
        if first is not None and second is not None:
            gaps = (samples[1][name] - samples[0][name]).round(12)
            gaps = gaps[~np.isnan(gaps)]
            p = min(2 * (min((gaps <= 0).sum(), (gaps >= 0).sum()) + 1) / (len(gaps) + 1), 1)
            low, high = interval(gaps)
            results[name] = {"first": first, "second": second, "difference": second - first}
            results[name] |= {"low": low, "high": high, "p": float(p)}
    return results


def mean_interval(values: np.ndarray) -> tuple[float, float | None, float | None]:
    """A mean and the ends of its 95% Student interval, which one value does not have."""
    mean = float(np.mean(values))
    if len(values) < 2:
        return mean, None, None
    half = float(stdtrit(len(values) - 1, 0.975) * np.std(values, ddof=1) / np.sqrt(len(values)))
    return mean, mean - half, mean + half


class Estimate(NamedTuple):
    """A metric with the ends of its 95% interval, where it has one."""

    value: float
    low: float | None = None
    high: float | None = None


def average(parts: Sequence[Estimate]) -> Estimate:
    """The mean over conditions. They may share videos, so the ends are averaged too, which errs on the wide side."""
    ends = [None if None in column else float(np.mean(column)) for column in zip(*parts, strict=True)]
    return Estimate(float(np.mean([part.value for part in parts])), *ends[1:])


def over_seeds(runs: Sequence[Estimate], ceiling: float = np.inf) -> Estimate:
    """The mean of runs. Its interval adds, in quadrature, the spread over seeds and that over test videos."""
    mean, low, high = average(runs)
    if (seed_high := mean_interval(np.array([run.value for run in runs]))[2]) is None:
        return Estimate(mean, low, high)
    below, above = (float(np.hypot(seed_high - mean, 0 if end is None else end - mean)) for end in (low, high))
    return Estimate(mean, max(mean - below, 0), min(mean + above, ceiling))
