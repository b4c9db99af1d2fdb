"""Small operations on clips: (T, H, W, C) arrays, from 0 to 255."""

from collections.abc import Callable

import cv2
import numpy as np


def each(clip: np.ndarray, change: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Apply `change` to every frame."""
    return np.stack([change(frame) for frame in clip])


def to_bytes(clip: np.ndarray) -> np.ndarray:
    """Round to uint8."""
    return (clip + 0.5).clip(0, 255).astype(np.uint8)


def resize(clip: np.ndarray, side: int, enlarging: int = cv2.INTER_CUBIC) -> np.ndarray:
    """To a square of `side` pixels, without aliasing."""
    how = cv2.INTER_AREA if side < clip.shape[1] else enlarging
    return (
        clip if side == clip.shape[1] else each(clip, lambda frame: cv2.resize(frame, (side, side), interpolation=how))
    )


def soften(clip: np.ndarray, factor: float, enlarging: int = cv2.INTER_CUBIC) -> np.ndarray:
    """Shrink by `factor` and enlarge again."""
    return resize(resize(clip, round(clip.shape[1] / factor)), clip.shape[1], enlarging)


def blur(clip: np.ndarray, sigma: float) -> np.ndarray:
    """Gaussian blur. A wide one is computed on a smaller picture."""
    side = clip.shape[1]
    small = resize(clip, max(side // max(int(sigma / 2), 1), 1))
    blurred = each(small, lambda frame: cv2.GaussianBlur(frame, (0, 0), sigma * small.shape[1] / side))
    return resize(blurred, side, cv2.INTER_LINEAR)


def sharpen(clip: np.ndarray, amount: float, sigma: float) -> np.ndarray:
    """An unsharp mask."""
    return each(
        clip, lambda frame: cv2.addWeighted(frame, 1 + amount, cv2.GaussianBlur(frame, (0, 0), sigma), -amount, 0)
    )


def recolour(clip: np.ndarray, gain: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """Scale and shift each of the three channels."""
    matrix = np.column_stack([np.diag(gain), offset])
    return each(clip, lambda frame: cv2.transform(frame, matrix))


def warp(clip: np.ndarray, matrices: np.ndarray, how: int = cv2.INTER_CUBIC) -> np.ndarray:
    """`matrices`, (2, 3) or (T, 2, 3), map output pixels to input pixels. A clip of one frame serves for all."""
    count, side = max(len(clip), len(matrices := matrices.reshape(-1, 2, 3))), clip.shape[1]
    pairs = zip(np.broadcast_to(clip, (count, *clip.shape[1:])), np.broadcast_to(matrices, (count, 2, 3)), strict=True)
    flags, border = how | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
    return np.stack([cv2.warpAffine(frame, m, (side, side), flags=flags, borderMode=border) for frame, m in pairs])


def blend(outside: np.ndarray, inside: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`inside` where the (T, H, W) float32 `weights` are 1, and `outside` where they are 0."""
    return np.stack([cv2.blendLinear(a, b, 1 - w, w) for a, b, w in zip(outside, inside, weights, strict=True)])
