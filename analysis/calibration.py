"""Turns logits into probabilities and decisions, from validation videos alone."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

_FALSE_ALARMS = 0.02  # the share of real validation videos that may be called fake
_CLEARED_FAKES = 0.10  # and that of fakes that may be called real
_LEAST_MARGIN = 0.4  # in log-odds: a p_fake from 0.4 to 0.6 is never a verdict
_POOR_MARGIN = 1.0  # in log-odds: how far both thresholds move outward for the poorest face that is judged
QUALITIES = ("good", "poor")  # a face is large and sharp, or else small or soft
_POOR_FROM = 0.25


def quality_of(poorness: float) -> str:
    """Which of `QUALITIES` a face has. `poorness` is from 0 to 1."""
    return QUALITIES[int(poorness >= _POOR_FROM)]


class Errors(NamedTuple):
    """How the thresholds of a verdict did on some videos."""

    reals: int
    false_alarms: int
    fakes: int
    misses: int
    cleared_fakes: int


def _count(logits: np.ndarray, labels: np.ndarray, low: Any, high: Any) -> Errors:
    fake, called = labels == 1, logits > high
    return Errors(*(int(x.sum()) for x in (~fake, called & ~fake, fake, ~called & fake, fake & (logits <= low))))


def best_threshold(logits: np.ndarray, labels: np.ndarray) -> float:
    """The cut with the highest balanced accuracy, halfway between two neighbouring scores."""
    levels, place = np.unique(logits, return_inverse=True)
    if len(levels) == 1:
        return float(levels[0])
    reals, fakes = (np.bincount(place[labels == label], minlength=len(levels)) for label in (0, 1))
    gain = (reals.cumsum() / reals.sum() - fakes.cumsum() / fakes.sum())[:-1]
    best = np.flatnonzero(gain >= gain.max() - 1e-12)
    return float(levels[best[len(best) // 2] :][:2].mean())


@dataclass(frozen=True)
class Calibration:
    """The line from logits to log-odds, and the cuts on the logit."""

    slope: float
    offset: float
    threshold: float  # the one cut on the video logit that accuracy is measured at
    frame_threshold: float
    # How the thresholds of a verdict did on the videos of split `measured_on`.
    measured_on: str = ""
    reals: int = 0
    false_alarms: int = 0
    fakes: int = 0
    misses: int = 0  # fakes that were not called fake
    cleared_fakes: int | None = None  # those of them that were called real; None for all
    # How far the thresholds of a verdict lie below and above `threshold`. Between them, it is inconclusive.
    below: float = 0.0
    above: float = 0.0
    # On validation, the `Errors` for each of `QUALITIES`, each face at its own thresholds. Empty if not measured.
    by_quality: tuple[tuple[int, ...], ...] = ()
    # Fitted and measured on one frame of each validation video, for photographs. None if not measured.
    single_frames: Calibration | None = None

    def __post_init__(self) -> None:
        """Takes these two as a checkpoint holds them."""
        object.__setattr__(self, "by_quality", tuple(map(tuple, self.by_quality)))
        if isinstance(self.single_frames, dict):
            object.__setattr__(self, "single_frames", Calibration(**self.single_frames))

    def for_photographs(self) -> Calibration:
        """That of single frames or, if there is none, the videos' line with no record of errors at all."""
        return self.single_frames or Calibration(self.slope, self.offset, self.threshold, self.frame_threshold)

    def band(self, poorness: float = 0.0) -> tuple[float, float]:
        """The logits up to which a face is real, and above which it is fake. `poorness` is from 0 to 1."""
        wider = poorness * _POOR_MARGIN / self.slope
        return self.threshold - self.below - wider, self.threshold + self.above + wider

    def probability(self, logit: float | np.ndarray) -> np.ndarray:
        """Of being fake, were reals and fakes equally common."""
        return expit(self.slope * logit + self.offset)

    def measured(self, split: str, logits: np.ndarray, labels: np.ndarray) -> Self:
        """With the errors that its thresholds make on these videos."""
        return replace(self, measured_on=split, **_count(logits, labels, *self.band())._asdict())

    def measured_by_quality(self, logits: np.ndarray, labels: np.ndarray, poorness: np.ndarray) -> Self:
        """With the errors that it makes on faces of each quality."""
        columns = np.array([logits, labels, *np.transpose([self.band(level) for level in poorness])])
        qualities = np.array([quality_of(level) for level in poorness])
        return replace(self, by_quality=tuple(_count(*columns[:, qualities == name]) for name in QUALITIES))

    @classmethod
    def fit(cls, logits: np.ndarray, labels: np.ndarray, frame_logits: np.ndarray, frame_labels: np.ndarray) -> Self:
        """Platt scaling. Its softened targets keep a few well-separated videos from claiming certainty."""
        counts = np.bincount(labels)
        targets = np.where(labels, 1 - 1 / (counts[1] + 2), 1 / (counts[0] + 2))
        centre, spread = float(logits.mean()), float(logits.std()) or 1.0

        def loss(line: np.ndarray) -> float:
            z = line[0] * (logits - centre) / spread + line[1]
            return -float(((targets * log_expit(z) + (1 - targets) * log_expit(-z)) / counts[labels]).sum())

        # The slope stays positive, so that probabilities rank videos as the logits do.
        slope, offset = minimize(loss, [1.0, 0.0], bounds=[(0.05, 10), (-10, 10)]).x.tolist()
        # On a small set the best cut can lie below even odds, where a face with no evidence either way (a blurred
        # one, say) would be called fake.
        even_odds = centre - offset * spread / slope
        threshold, least = max(best_threshold(logits, labels), even_odds), _LEAST_MARGIN * spread / slope
        high = max(float(np.quantile(logits[labels == 0], 1 - _FALSE_ALARMS, method="higher")), even_odds + least)
        low = min(float(np.quantile(logits[labels == 1], _CLEARED_FAKES, method="lower")) - 1e-6, even_odds - least)
        line = slope / spread, offset - slope * centre / spread
        cuts = threshold, best_threshold(frame_logits, frame_labels)
        fitted = cls(*line, *cuts, below=threshold - low, above=max(high + 1e-6 - threshold, 0.0))
        return fitted.measured("val", logits, labels)
