"""How well one property of the files, which says nothing about forgery, predicts the label."""

from typing import NamedTuple

import numpy as np

from tellframe.analysis.metrics import measure_with_intervals

_FOLDS, _BINS = 5, 16
_FEWEST = 5  # videos of each class; with fewer, a perfect AUC comes about by chance
_MATTERS = 0.6


class Shortcut(NamedTuple):
    """A rule in words, and the video AUC that it reaches, with a 95% interval."""

    rule: str
    auc: float
    low: float | None
    high: float | None
    found: bool  # it is large enough to matter, and its interval leaves out 0.5


def _learnt(values: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each video, how far fakes outweigh reals among the videos of other sources that share its value."""
    value, fold = np.unique(values, return_inverse=True)[1], np.unique(groups, return_inverse=True)[1] % _FOLDS
    scores = np.zeros(len(values))
    for held_out in range(_FOLDS):
        reals, fakes = (value[(fold != held_out) & (labels == label)] for label in (0, 1))
        if len(reals) and len(fakes):
            real, fake = (np.bincount(seen, minlength=len(values)) / len(seen) for seen in (reals, fakes))
            scores[fold == held_out] = ((fake - real) / (fake + real + 1 / len(values)))[value[fold == held_out]]
    return scores


def _judge(rule: str, scores: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> Shortcut:
    measured = measure_with_intervals(scores.astype(float), labels, groups, 0.0)
    auc, low = measured["auc"], measured["auc_low"]
    assert auc is not None
    found = np.bincount(labels).min() >= _FEWEST and auc >= _MATTERS and low is not None and low > 0.5
    return Shortcut(rule, auc, low, measured["auc_high"], bool(found))


def best_rule(values: np.ndarray, labels: np.ndarray, groups: np.ndarray, exact: np.ndarray | None = None) -> Shortcut:
    """The best of: larger in fakes, smaller in fakes, and certain values in fakes. `labels` must hold both classes.

    The last is learnt, so it is cross-validated by source. It tells apart the values of `exact`, or else bins.
    """
    if np.ptp(values) == 0 and (exact is None or len(set(exact)) == 1):
        return Shortcut("the same in all", 0.5, 0.5, 0.5, False)
    if exact is None:
        edges = np.quantile(values, np.linspace(0, 1, _BINS + 1), method="nearest")
        exact = np.searchsorted(edges, values) + np.searchsorted(edges, values, "right")  # a common value gets a bin
    larger = _judge("larger in fakes", values, labels, groups)
    ordered = larger if larger.auc >= 0.5 else _judge("smaller in fakes", -values, labels, groups)
    learnt = _judge("certain values in fakes", _learnt(exact, labels, groups), labels, groups)
    return max(ordered, learnt, key=lambda rule: (rule.found, rule.auc))
