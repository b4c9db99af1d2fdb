"""Turns logits into probabilities and decisions, from validation videos alone."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit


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
    slope: float
    offset: float
    threshold: float  # on the video logit; above it is fake
    frame_threshold: float
    # How the threshold did on the videos of split `measured_on`.
    measured_on: str = ""
    reals: int = 0
    false_alarms: int = 0
    fakes: int = 0
    misses: int = 0

    def probability(self, logit: float | np.ndarray) -> np.ndarray:
        """Of being fake, were reals and fakes equally common."""
        return expit(self.slope * logit + self.offset)

    def measured(self, split: str, logits: np.ndarray, labels: np.ndarray) -> Self:
        called, fake = logits > self.threshold, labels == 1
        counts = {"reals": ~fake, "false_alarms": called & ~fake, "fakes": fake, "misses": ~called & fake}
        return replace(self, measured_on=split, **{name: int(which.sum()) for name, which in counts.items()})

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
        thresholds = max(best_threshold(logits, labels), even_odds), best_threshold(frame_logits, frame_labels)
        return cls(slope / spread, offset - slope * centre / spread, *thresholds).measured("val", logits, labels)
