"""Tests whether one kind of video measures higher than another."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.stats import ttest_ind

from tellframe.analysis.metrics import mean_interval


class Finding(NamedTuple):
    """Two means in the measure's own unit, and their difference with its 95% interval."""

    higher: float  # the mean of the side that is claimed to be higher
    lower: float
    difference: float
    difference_low: float
    difference_high: float
    sources: int
    agreeing: int | None  # sources in which the claim holds; None where the sides share too few to be paired

    @property
    def verdict(self) -> str:
        """`holds` or `reversed` where the interval leaves out zero, and otherwise `undecided`."""
        return "holds" if self.difference_low > 0 else "reversed" if self.difference_high < 0 else "undecided"


def by_source(values: Iterable[tuple[str, float]]) -> dict[str, float]:
    """One mean for each source video, because the fakes made from it are not independent."""
    gathered = defaultdict(list)
    for source, value in values:
        gathered[source].append(value)
    return {source: float(np.mean(found)) for source, found in gathered.items()}


def exceeds(higher: dict[str, float], lower: dict[str, float]) -> Finding | None:
    """A 95% interval for the difference: paired where the sides share sources, else Welch's. None if too few."""
    shared = sorted(higher.keys() & lower.keys())
    if len(shared) > 1:
        above, below = (np.array([side[source] for source in shared]) for side in (higher, lower))
        difference, low, high = mean_interval(above - below)
        assert low is not None and high is not None
        agreeing = int((above > below).sum())
        return Finding(float(above.mean()), float(below.mean()), difference, low, high, len(shared), agreeing)
    if min(len(higher), len(lower)) < 2:
        return None
    above, below = (np.array(list(side.values())) for side in (higher, lower))
    low, high = ttest_ind(above, below, equal_var=False).confidence_interval()
    means = float(above.mean()), float(below.mean())
    return Finding(*means, means[0] - means[1], float(low), float(high), len(higher | lower), None)
