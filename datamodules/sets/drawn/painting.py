"""Smooth, soft-edged shapes on a transparent sheet."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

_SUPERSAMPLE = 3


def ellipse(x: float, y: float, rx: float, ry: float) -> np.ndarray:
    """A (48, 2) outline around (x, y), with the radii `rx` and `ry`."""
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    return np.stack([x + rx * np.cos(angles), y + ry * np.sin(angles)], axis=1)


def rounded(corners: ArrayLike) -> np.ndarray:
    """A closed outline with its corners cut off until it is smooth (Chaikin's algorithm)."""
    points = np.asarray(corners, float)
    for _ in range(3):
        step = np.roll(points, -1, axis=0) - points
        points = np.stack([points + step / 4, points + 3 * step / 4], axis=1).reshape(-1, 2)
    return points


def symmetric(half: ArrayLike) -> np.ndarray:
    """A smooth outline from the corners of its right half, listed from top to bottom."""
    points = np.asarray(half, float)
    return rounded(np.concatenate([points, points[::-1] * (-1, 1)]))


def crescent(x: float, y: float, rx: float, top: float, bottom: float) -> np.ndarray:
    """The shape between two arcs with the same ends. Their middles lie `top` and `bottom` below `y`."""
    along = np.linspace(-1, 1, 17)
    upper, lower = (np.stack([x + rx * along, y + sag * (1 - along**2)], axis=1) for sag in (top, bottom))
    return np.concatenate([upper, lower[::-1]])


@dataclass
class Sheet:
    """Takes outlines in its own units: one is `scale` pixels long, and (0, 0) is at the pixel `origin`."""

    pixels: np.ndarray  # (H, W, 4), float32 RGBA from 0 to 255, premultiplied
    scale: float
    origin: tuple[float, float] = (0, 0)

    def copy(self) -> Self:
        """A sheet that can be painted on without changing this one."""
        return type(self)(self.pixels.copy(), self.scale, self.origin)

    def fill(
        self,
        outline: np.ndarray,
        colour: ArrayLike,
        *,
        opacity: float = 1,
        blur: float = 0,
        within: np.ndarray | None = None,
    ) -> None:
        """Paints a shape. With `within`, only the part inside that second outline."""
        points = outline * self.scale + self.origin
        sigma = blur * self.scale
        size = self.pixels.shape[1::-1]
        low = np.clip(points.min(axis=0) - 3 * sigma - 1, 0, size).astype(int)
        high = np.clip(points.max(axis=0) + 3 * sigma + 2, 0, size).astype(int)
        if (high <= low).any():
            return
        cover = _rasterise(points - low, high - low)
        if blur:
            cover = cv2.GaussianBlur(cover, (0, 0), sigma)
        if within is not None:
            cover *= _rasterise(within * self.scale + self.origin - low, high - low)
        cover *= opacity
        region = self.pixels[low[1] : high[1], low[0] : high[0]]
        paint = cv2.repeat(np.append(colour, 255).astype(np.float32)[None, None], *cover.shape)
        region += (paint - region) * cv2.merge([cover] * 4)


def _rasterise(points: np.ndarray, size: np.ndarray) -> np.ndarray:
    fine = np.zeros(size[::-1] * _SUPERSAMPLE, np.uint8)
    cv2.fillPoly(fine, [np.floor(points * _SUPERSAMPLE).astype(np.int32)], (255,))
    return cv2.resize(fine, size.tolist(), interpolation=cv2.INTER_AREA).astype(np.float32) / 255
