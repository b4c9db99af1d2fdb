"""What happens to footage on its way online. Every draw is the same for a real clip and its fake."""

import cv2
import numpy as np

from tellframe.datamodules.forgeries import pixels
from tellframe.datamodules.forgeries.kinds import Face
from tellframe.datamodules.forgeries.overlays import OVERLAYS, overlay
from tellframe.datamodules.video.codecs import compress

# How often each happens, as a multiple of `degrade`.
_ODDS = dict.fromkeys(OVERLAYS, 0.1) | {
    "beauty": 0.25,
    "colour": 1.0,
    "grey": 0.15,
    "low_light": 0.4,
    "blur": 0.2,
    "motion_blur": 0.3,
    "rescale": 1.0,
    "sharpen": 0.4,
    "noise": 0.4,
    "compress": 1.7,
}
# For each codec, its odds and its range of quality: a quantiser, from mild to that of a messenger.
_CODECS = {"h264": (0.8, 18, 36), "av1": (0.1, 20, 48), "jpeg": (0.1, 2, 14)}


def _relit(frames: np.ndarray, gain: np.ndarray, gamma: float) -> np.ndarray:
    table = pixels.to_bytes(255 * gain * np.linspace(0, 1, 256)[:, None, None] ** gamma)
    return pixels.each(frames, lambda frame: cv2.LUT(frame, table))


def _saturated(frames: np.ndarray, amount: float) -> np.ndarray:
    matrix = amount * np.eye(3) + (1 - amount) * np.array([0.299, 0.587, 0.114])
    return pixels.each(frames, lambda frame: cv2.transform(frame, matrix))


def _smeared(frames: np.ndarray, reach: complex) -> np.ndarray:
    half, along = int(abs(reach)) + 1, reach * np.linspace(-1, 1, 32)
    edges = np.arange(-half - 0.5, half + 1)
    kernel = np.histogram2d(along.imag, along.real, [edges, edges], density=True)[0]
    return pixels.each(frames, lambda frame: cv2.filter2D(frame, -1, kernel))


def _compressed(frames: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    codec = str(rng.choice(list(_CODECS), p=[odds for odds, _, _ in _CODECS.values()]))
    quantiser = int(rng.integers(*_CODECS[codec][1:]))
    # Most frames of a video are predicted from another, so a moved copy is often coded first.
    earlier = pixels.warp(frames[:1], np.eye(2, 3) + rng.normal(0, [0.01, 0.01, 1.5], (2, 3)))[: rng.integers(2)]
    return compress(np.concatenate([earlier, frames]), codec, quantiser)[len(earlier) :]


def wear(face: Face, degrade: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The worn frames, and the share of each pixel that is still in view, as (H, W)."""
    happens = {name for name, odds in _ODDS.items() if rng.random() < odds * degrade}
    frames, side = face.frames, face.frames.shape[1]
    scale, in_view = side / 256, np.ones((side, side), np.float32)
    if "beauty" in happens:
        levels = rng.uniform(8, 30)
        frames = pixels.each(frames, lambda frame: cv2.bilateralFilter(frame, 7, levels, 3 * scale))
    for name in filter(happens.__contains__, OVERLAYS):
        frames, cover = overlay(name, Face(frames, face.landmarks), rng)
        in_view *= 1 - cover
    if "colour" in happens:
        frames = _relit(frames, rng.uniform(0.85, 1.15) * rng.uniform(0.92, 1.08, 3), rng.uniform(0.75, 1.3))
        frames = _saturated(frames, rng.uniform(0.6, 1.3))
    if "grey" in happens:
        frames = _saturated(frames, 0)
    if "low_light" in happens:
        frames = _relit(frames, np.full(3, rng.uniform(0.3, 0.8)), rng.uniform(0.9, 1.4))
    if "blur" in happens:
        frames = pixels.blur(frames, rng.uniform(0.5, 2) * scale)
    if "motion_blur" in happens:
        frames = _smeared(frames, rng.uniform(1, 4) * scale * np.exp(1j * rng.uniform(0, np.pi)))
    if "rescale" in happens:  # a small face is compressed while it is small, and enlarged by the crop
        frames = pixels.resize(frames, max(8 * round(side / 3.5 ** rng.random() / 8), min(side, 64)))
    if "sharpen" in happens:
        frames = pixels.sharpen(frames, rng.uniform(0.3, 1.5), rng.uniform(0.7, 2))
    if "noise" in happens:
        frames = pixels.to_bytes(frames + rng.uniform(1, 7) * rng.standard_normal((*frames.shape[:3], 1), np.float32))
    if "compress" in happens:
        frames = _compressed(frames, rng)
    return pixels.resize(frames, side), in_view
