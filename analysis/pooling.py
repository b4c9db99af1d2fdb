"""From the logits of frames to those of people and videos."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_expit, logsumexp

WINDOW_S = 2.0  # the shortest forgery that counts in full
_FEW_TRACKS = 4
CLEAR = 0.5  # a track whose mean weight is lower is too blurred or too small to judge


@dataclass(frozen=True)
class Timeline:
    """The scored frames of one track."""

    track: int
    rows: np.ndarray
    frames: np.ndarray
    times_s: np.ndarray
    logits: np.ndarray
    weights: np.ndarray  # from the quality of each frame, above 0 and at most 1

    @property
    def clear(self) -> bool:
        """Whether the face is, on average, sharp and large enough to judge."""
        return bool(self.weights.mean() >= CLEAR)

    def running_mean(self, window_s: float) -> np.ndarray:
        """The weighted mean logit around each frame. Near an end, the window moves inward and keeps its length."""
        times = self.times_s
        starts = (times - window_s / 2).clip(times[0], max(times[-1] - window_s, times[0]))
        first, last = np.searchsorted(times, starts - 1e-6), np.searchsorted(times, starts + window_s + 1e-6)
        total, weight = (np.concatenate([[0], np.cumsum(x)]) for x in (self.logits * self.weights, self.weights))
        return (total[last] - total[first]) / (weight[last] - weight[first])


def deciding(timelines: list[Timeline]) -> list[Timeline]:
    """The tracks that a video's score rests on: the clear ones, or all if none is."""
    return [timeline for timeline in timelines if timeline.clear] or timelines


def _chance_peak(values: np.ndarray, draws: float) -> float:
    """How far the highest of that many draws is expected to stand above their mean.

    The spread is read from the lowest values, which a forgery in up to three quarters of them leaves alone.
    """
    low, quartile = np.quantile(values, [0.05, 0.25])
    return float((quartile - low) / 0.97 * np.sqrt(2 * np.log(max(draws, 1))))  # 0.97 sigma lie between them


def chance_allowance(timelines: list[Timeline]) -> float:
    """What chance adds to the highest 2 s window of a real video with this length and this many tracks."""
    timelines = deciding(timelines)
    curves = [timeline.running_mean(WINDOW_S) for timeline in timelines]
    levels = np.array([np.quantile(curve, 0.25) for curve in curves])
    windows = sum(t.times_s[-1] - t.times_s[0] for t in timelines) / WINDOW_S
    within = _chance_peak(np.concatenate([curve - level for curve, level in zip(curves, levels, strict=True)]), windows)
    # The gap between two or three people says nothing about chance, and would hide the forged one among them.
    return float(np.hypot(within, _chance_peak(levels, len(levels) / _FEW_TRACKS)))


def track_logits(timelines: list[Timeline]) -> list[float]:
    """Each track's highest window less the allowance for chance, but no lower than the evidence on average."""
    pooled, allowance = deciding(timelines), chance_allowance(timelines)
    overall = sum(t.logits @ t.weights for t in pooled) / sum(t.weights.sum() for t in pooled)
    means = [np.average(t.logits, weights=t.weights) for t in timelines]
    peaks = [t.running_mean(WINDOW_S).max() - allowance for t in timelines]
    return [float(max(peak, min(mean, overall))) for peak, mean in zip(peaks, means, strict=True)]


def video_logit(timelines: list[Timeline]) -> float:
    """The fake logit of the most suspicious deciding track. There must be a track."""
    return max(track_logits(deciding(timelines)))


def mean_probability_logit(timelines: list[Timeline]) -> float:
    """The logit of the mean probability of all scored frames, as most papers pool. Sure frames do not round to 1."""
    logits = np.concatenate([timeline.logits for timeline in timelines])
    return float(logsumexp(log_expit(logits)) - logsumexp(log_expit(-logits)))


def pooled_logit(timelines: list[Timeline], protocol: str) -> float:
    """A video's fake logit under the protocol `tellframe` or `frames32`."""
    return mean_probability_logit(timelines) if protocol == "frames32" else video_logit(timelines)


def frame_logits(timelines: list[Timeline], protocol: str = "tellframe") -> tuple[np.ndarray, np.ndarray]:
    """The times of a video's scored frames, and the logit of the most suspicious face in each."""
    timelines = timelines if protocol == "frames32" else deciding(timelines)
    times_s, place = np.unique(np.concatenate([t.times_s for t in timelines]), return_inverse=True)
    logits = np.full(len(times_s), -np.inf)
    np.maximum.at(logits, place, np.concatenate([t.logits for t in timelines]))
    return times_s, logits
