"""Strokes to 3D attention maps (Deepfake Caricatures' supplement, section 3.2). static/paint.js draws the same."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Brush(NamedTuple):
    """How far paint spreads. The page is given these numbers, so that it shows what is exported."""

    sigma: float = 20 / 360  # as a share of the clip's side, for size 1
    sigma_frames: int = 6
    reach_frames: int = 18  # where the paint has faded to a hundredth
    side_px: int = 64  # of a map


BRUSH = Brush()


class Stroke(NamedTuple):
    """A line through (N, 2) `points`, each x and y in the clip's unit square, with a brush of `size` on one frame."""

    frame: int
    size: float
    points: np.ndarray


def _footprint(stroke: Stroke) -> np.ndarray:
    """(side, side): a Gaussian of the distance to the line, and so 1 on it however many points it has."""
    centres = (np.arange(BRUSH.side_px, dtype=np.float32) + 0.5) / BRUSH.side_px
    points = stroke.points.astype(np.float32)
    step_x, step_y = np.diff(points, axis=0, append=points[-1:]).T[..., None, None]  # (N, 1, 1), one for each segment
    x, y = centres - points[:, 0, None, None], centres[:, None] - points[:, 1, None, None]
    along = ((x * step_x + y * step_y) / np.maximum(step_x**2 + step_y**2, 1e-12)).clip(0, 1)  # (N, side, side)
    squared = ((x - along * step_x) ** 2 + (y - along * step_y) ** 2).min(axis=0)
    return np.exp(-0.5 * squared / (BRUSH.sigma * stroke.size) ** 2)


def _fade(stroke: Stroke, length: int) -> np.ndarray:
    gaps = abs(np.arange(length, dtype=np.float32) - stroke.frame)
    return np.exp(-0.5 * (gaps / BRUSH.sigma_frames) ** 2) * (gaps <= BRUSH.reach_frames)


def paint(strokes: Sequence[Stroke], length: int) -> np.ndarray:
    """One painter's (length, side, side) paint in 0..1. Each place takes its strongest stroke, not their sum."""
    volume = np.zeros((length, BRUSH.side_px, BRUSH.side_px), np.float32)
    for stroke in strokes:
        near = np.flatnonzero(fade := _fade(stroke, length))
        volume[near] = np.maximum(volume[near], fade[near, None, None] * _footprint(stroke))
    return volume


class Maps(NamedTuple):
    """A clip's paint, from all its painters."""

    frames: np.ndarray  # (N,) those of the clip within reach of a stroke
    maps: np.ndarray  # (N, side, side), each summing to 1
    weights: np.ndarray  # (N,) 1 on a painted frame, and less with the distance to the nearest
    outlines: np.ndarray  # (painters, side, side) where each painted, at any time


def attention_maps(painters: Sequence[Sequence[Stroke]], length: int) -> Maps:
    """The sum of each painter's `paint` over a clip of `length` frames."""
    total, outlines = np.zeros((length, BRUSH.side_px, BRUSH.side_px), np.float32), []
    for strokes in painters:
        total += (volume := paint(strokes, length))
        outlines.append(volume.max(axis=0))
    weights = np.max([_fade(stroke, length) for strokes in painters for stroke in strokes], axis=0)
    maps = total[frames := np.flatnonzero(weights)]
    maps[maps < 1e-5 * maps.max(axis=(1, 2), keepdims=True)] = 0  # zeros compress
    return Maps(frames, maps / maps.sum(axis=(1, 2), keepdims=True), weights[frames], np.array(outlines))


def agreement(outlines: np.ndarray) -> np.ndarray:
    """(painters,) Pearson's correlation of each outline with the sum of the others. NaN for a lone painter."""
    own = outlines.reshape(len(outlines), -1).astype(float)
    own -= own.mean(axis=1, keepdims=True)
    others = own.sum(axis=0) - own
    with np.errstate(invalid="ignore"):
        return (own * others).sum(axis=1) / np.linalg.norm(own, axis=1) / np.linalg.norm(others, axis=1)
