"""Boxes and crops. A face is (7, 2) points: its box's two corners, the eyes, the nose, the mouth's corners."""

import numpy as np
from scipy.ndimage import convolve1d

from tellframe.datamodules.faces.settings import FaceSettings

_OVERHANG = 0.2  # of the box's longer side


def box_side(points: np.ndarray) -> np.ndarray:
    """The longer side of each box in (..., 7, 2)."""
    return (points[..., 1, :] - points[..., 0, :]).max(axis=-1)


def box_iou(a: np.ndarray, b: np.ndarray) -> float:
    """Shared area over joint area, from 0 to 1. Each box is the first two of its (N, 2) points."""
    shared = (np.minimum(a[1], b[1]) - np.maximum(a[0], b[0])).clip(0).prod()
    return float(shared / ((a[1] - a[0]).prod() + (b[1] - b[0]).prod() - shared + 1e-9))


def pulled_in(points: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """(..., N, 2) points, cut off where they reach far past the (2, 2) corners of the picture.

    Past its edge, a crop repeats the last pixels. A box that is followed would grow into those streaks.
    """
    reach = _OVERHANG * box_side(points)[..., None, None]
    return points.clip(bounds[0] - reach, bounds[1] + reach)


def interpolate(known: dict[int, np.ndarray]) -> np.ndarray:
    """Points for every frame from the first known one to the last."""
    frames = sorted(known)
    columns = np.stack([known[frame].ravel() for frame in frames], axis=1)
    every = np.arange(frames[0], frames[-1] + 1)
    return np.stack([np.interp(every, frames, column) for column in columns], axis=1).reshape(len(every), -1, 2)


def smooth(points: np.ndarray, window: int) -> np.ndarray:
    """Hann smoothing along time. The odd padding keeps a moving face centred up to the ends."""
    half = window // 2
    kernel = np.hanning(2 * half + 3)[1:-1]
    padded = np.pad(points, ((half, half), (0, 0), (0, 0)), mode="reflect", reflect_type="odd")
    return convolve1d(padded, kernel / kernel.sum(), axis=0)[half : half + len(points)]


def crop_matrix(points: np.ndarray, settings: FaceSettings) -> np.ndarray:
    """The 3x3 matrix from points of the crop to points of the frame."""
    corner, opposite, left_eye, right_eye, _, mouth_left, mouth_right = (complex(*p) for p in points.tolist())
    step = complex(float(box_side(points)) * (1 + settings.margin) / (settings.size - settings.margin_px))
    if settings.align:
        # In profile the eyes nearly coincide, so the line from the eyes to the mouth has a say too.
        across = right_eye - left_eye - 0.5j * (mouth_left + mouth_right - left_eye - right_eye)
        step *= across / abs(across) if across else 1
    origin = (corner + opposite) / 2 - step * (1 + 1j) * settings.size / 2
    return np.array([[step.real, -step.imag, origin.real], [step.imag, step.real, origin.imag], [0, 0, 1]])
