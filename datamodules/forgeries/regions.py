"""The parts of a face that a forgery replaces. Landmarks are (T, 5, 2): eyes, nose and mouth corners, in pixels."""

import cv2
import numpy as np

from tellframe.datamodules.forgeries.pixels import resize

# Centre (0 at the eyes, 1 at the mouth), half-width and half-height, in lengths of the eye-to-mouth line.
REGIONS = {
    "face": (0.45, 0.95, 1.1),
    "inner_face": (0.5, 0.75, 0.85),
    "lower_face": (1.05, 0.9, 0.62),
    "mouth": (0.98, 0.62, 0.42),
    "eyes": (0.0, 0.9, 0.35),
}
_GRID = 96  # masks are smooth, so they are drawn at this size and enlarged


def face_axes(landmarks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The point between the eyes, and the step from it to the mouth, as (T,) complex numbers."""
    points = (landmarks[..., 0] + 1j * landmarks[..., 1]).astype(np.complex64)
    eyes = points[:, :2].mean(axis=1)
    return eyes, points[:, 3:].mean(axis=1) - eyes + 1e-3


def on_face(landmarks: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    """How far down and across the face each point of a coarse grid lies, in the units of `REGIONS`."""
    eyes, down = (axis[:, None, None] for axis in face_axes(landmarks))
    steps = (np.arange(_GRID, dtype=np.float32) + 0.5) * side / _GRID
    place = (steps + 1j * steps[:, None] - eyes) / down
    return place.real, place.imag


def region_mask(region: str, landmarks: np.ndarray, side: int, rng: np.random.Generator) -> np.ndarray:
    """(T, side, side) in 0..1: one deformed, feathered oval or box, which moves with the face."""
    centre, half_width, half_height = REGIONS[region]
    down, across = on_face(landmarks, side)
    down = (down - centre - rng.uniform(-0.1, 0.1)) / (half_height * rng.uniform(0.8, 1.2))
    across = across / (half_width * rng.uniform(0.8, 1.2))
    if rng.random() < 0.2:
        inside = 0.9 - np.maximum(abs(down), abs(across))
    else:
        angle = np.arctan2(down, across)
        ripples = sum(rng.normal(0, 0.04) * np.cos(k * angle + rng.uniform(0, 2 * np.pi)) for k in (2, 3, 4, 5))
        inside = 1 + ripples - np.hypot(down, across)
    inside = (inside / rng.uniform(0.04, 0.5) + 0.5).clip(0, 1)
    return resize((inside * inside * (3 - 2 * inside)).astype(np.float32), side, cv2.INTER_LINEAR)


def pose(landmarks: np.ndarray) -> np.ndarray:
    """(T, 5) complex: each landmark's place on the face. Faces that are turned alike lie close."""
    eyes, down = face_axes(landmarks)
    return (landmarks[..., 0] + 1j * landmarks[..., 1] - eyes[:, None]) / down[:, None]
