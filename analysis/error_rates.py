"""How often a threshold was wrong, and whether that is better than guessing."""

from dataclasses import dataclass
from functools import cache

from scipy.stats import binomtest, fisher_exact

from tellframe.analysis.calibration import QUALITIES, Calibration, Errors


@dataclass(frozen=True)
class Rate:
    """A count of errors."""

    errors: int
    videos: int
    rate: float | None  # None if there were no videos
    low: float  # the ends of the exact 95% interval, which takes the videos as independent
    high: float


@dataclass(frozen=True)
class Threshold:
    """The two thresholds for a large, sharp face, and how often they were wrong."""

    p_fake: float  # a score above it is called fake
    # "test" or "benchmark"; "val" or "calibration", which flatter it; or "self_blend", with no real fakes
    measured_on: str
    false_alarms: Rate
    misses: Rate
    beats_chance: bool  # fakes were flagged more often than reals, by Fisher's one-sided test at 5%
    real_p_fake: float  # a score up to it is called real, and one between the two is inconclusive
    cleared_fakes: Rate  # the misses that were called real


@dataclass(frozen=True)
class AtQuality:
    """How often verdicts were wrong on validation faces of the quality that this file's has."""

    quality: str  # "good" for a large, sharp face; "poor" for a small or soft one
    false_alarms: Rate  # each counts no videos if the checkpoint has no such record
    misses: Rate
    cleared_fakes: Rate


def _rate(errors: int, videos: int) -> Rate:
    if not videos:
        return Rate(0, 0, None, 0.0, 1.0)
    low, high = binomtest(errors, videos).proportion_ci()
    return Rate(errors, videos, errors / videos, float(low), float(high))


@cache
def describe_threshold(fit: Calibration) -> Threshold:
    """A calibration as users are told it."""
    low, high = fit.band()
    flagged = [[fit.fakes - fit.misses, fit.misses], [fit.false_alarms, fit.reals - fit.false_alarms]]
    return Threshold(
        float(fit.probability(high)),
        fit.measured_on,
        _rate(fit.false_alarms, fit.reals),
        _rate(fit.misses, fit.fakes),
        bool(round(fisher_exact(flagged, alternative="greater").pvalue, 9) <= 0.05),
        float(fit.probability(low)),
        _rate(fit.misses if fit.cleared_fakes is None else fit.cleared_fakes, fit.fakes),
    )


@cache
def describe_quality(fit: Calibration, quality: str) -> AtQuality:
    """A calibration's errors on faces of one of `QUALITIES`."""
    made = Errors(*fit.by_quality[QUALITIES.index(quality)]) if fit.by_quality else Errors(0, 0, 0, 0, 0)
    of_fakes = (_rate(errors, made.fakes) for errors in (made.misses, made.cleared_fakes))
    return AtQuality(quality, _rate(made.false_alarms, made.reals), *of_fakes)
