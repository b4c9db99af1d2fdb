"""The information measures of ADA-FInfer's section 4, in bits."""

from typing import NamedTuple

import numpy as np
from scipy.stats import entropy

MOVED = 8  # grey levels by which a pixel must change to count as moving; the paper gives no value


class PairEntropy(NamedTuple):
    """Of two frames, summed over their colour channels."""

    first: float
    second: float
    joint: float  # Eqs. 17 and 18

    @property
    def mutual(self) -> float:
        """Eq. 20."""
        return self.first + self.second - self.joint

    @property
    def conditional(self) -> float:
        """Of the first frame given the second (Eqs. 28 and 29)."""
        return self.joint - self.second


def _bits(counts: np.ndarray) -> float:
    return float(entropy(counts[counts > 0], base=2))


def pair_entropy(first: np.ndarray, second: np.ndarray) -> PairEntropy:
    """From how often each level of one (C, H, W) uint8 frame meets each level of the other at the same pixel."""
    total = np.zeros(3)
    for before, after in zip(first, second, strict=True):
        meetings = np.bincount((before.astype(np.intp) * 256 + after).ravel(), minlength=256**2).reshape(256, 256)
        total += _bits(meetings.sum(axis=1)), _bits(meetings.sum(axis=0)), _bits(meetings)
    return PairEntropy(*total.tolist())


def temporal_entropy(frames: np.ndarray) -> float:
    """Eqs. 26 and 27: how evenly the moving pixels of (T, C, H, W) uint8 frames spread over time."""
    moving = (np.abs(np.diff(frames.mean(axis=1, dtype=np.float32), axis=0)) > MOVED).sum(axis=(1, 2))
    return _bits(moving) if moving.any() else 0.0
