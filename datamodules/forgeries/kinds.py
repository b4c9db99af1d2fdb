"""Each kind of training forgery. All is drawn once for a clip: only a slow drift differs between its frames."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from tellframe.datamodules.forgeries import pixels
from tellframe.datamodules.forgeries.regions import on_face, region_mask


class Face(NamedTuple):
    """A clip of one face."""

    frames: np.ndarray  # (T, H, W, 3) uint8
    landmarks: np.ndarray  # (T, 5, 2) in pixels


class Forged(NamedTuple):
    """A pair that differs only by the forgery."""

    real: np.ndarray
    fake: np.ndarray
    mask: np.ndarray  # (T, H, W) float32 in 0..1


@dataclass
class Material:
    """What a forgery is made from."""

    face: Face
    rng: np.random.Generator
    donor: Callable[[], Face]  # one frame of another person in a like pose; each call gives a new one
    rebuilt: np.ndarray | None = None  # the frames after an autoencoder, at the size at which it worked

    @property
    def scale(self) -> float:
        """Sizes in pixels are written for a crop of 256."""
        return self.face.frames.shape[1] / 256

    def softened(self, clip: np.ndarray, least: float, most: float) -> np.ndarray:
        """As if made at a lower resolution."""
        factor = max(self.rng.uniform(least, most) * self.scale, 1)
        return pixels.soften(clip, factor, int(self.rng.choice([cv2.INTER_LINEAR, cv2.INTER_CUBIC])))

    def lookalike(self) -> np.ndarray:
        """A donor's face, laid over this one and given its light."""
        donor, frames = self.donor(), self.face.frames
        points = np.pad(self.face.landmarks, ((0, 0), (0, 0), (0, 1)), constant_values=1)
        placed = pixels.warp(donor.frames, (np.linalg.pinv(points) @ donor.landmarks).mT)
        sigma = self.rng.uniform(8, 36) * self.scale
        ours, theirs = (pixels.blur(clip, sigma) for clip in (frames, placed))
        relit = zip(placed, np.maximum(theirs, 4), ours, strict=True)
        return np.stack([cv2.multiply(a, cv2.divide(c, b, dtype=cv2.CV_32F), dtype=cv2.CV_8U) for a, b, c in relit])


def _tinted(clip: np.ndarray, rng: np.random.Generator, strength: float) -> np.ndarray:
    gain = 1 + strength * (rng.uniform(-0.1, 0.1) + rng.uniform(-0.05, 0.05, 3))
    return pixels.recolour(clip, gain, strength * (rng.uniform(-10, 10) + rng.uniform(-8, 8, 3)))


def _self_blend(made: Material) -> np.ndarray:
    """Shiohara and Yamasaki (2022): the face itself, a little moved, tinted and resampled."""
    frames, rng, side = made.face.frames, made.rng, made.face.frames.shape[1]
    how = rng.random()
    if how < 0.55:
        frames = made.softened(frames, 1.5, 4)
    elif how < 0.85:
        frames = pixels.sharpen(frames, rng.uniform(0.4, 1.5), made.scale * rng.uniform(1, 2))
    zoom, shift = rng.uniform(0.95, 1.05, 2), rng.uniform(-0.025, 0.025, 2)
    drift = 0.003 * np.sin(np.arange(len(frames))[:, None] * rng.uniform(0.1, 0.5, 2) + rng.uniform(0, 2 * np.pi, 2))
    offsets = side * ((1 - zoom) / 2 + shift + drift)
    matrices = np.concatenate([np.tile(np.diag(zoom), (len(frames), 1, 1)), offsets[..., None]], axis=2)
    return _tinted(pixels.warp(frames, matrices), rng, rng.uniform(0.2, 1))


def _swap(made: Material) -> np.ndarray:
    """Another person's face."""
    face = made.lookalike()
    return made.softened(face, 1.2, 3) if made.rng.random() < 0.4 else face


def _decoder(made: Material) -> np.ndarray:
    """What a small decoder draws: a face partway to the average, with no pores, at a low resolution."""
    rng, side = made.rng, made.face.frames.shape[1]
    own, small = rng.uniform(0.35, 0.85), round(rng.uniform(64, 160) * made.scale)
    others = np.mean([pixels.resize(made.lookalike(), small) for _ in range(2)], axis=0, dtype=np.float32)
    face = pixels.to_bytes(own * pixels.resize(made.face.frames, small) + (1 - own) * others)
    levels = rng.uniform(8, 30)
    face = pixels.each(face, lambda frame: cv2.bilateralFilter(frame, 5, levels, 2))
    face = pixels.sharpen(face, rng.uniform(0, 1.5), 1.0) if rng.random() < 0.5 else face
    return _tinted(pixels.resize(face, side), rng, rng.uniform(0, 0.4))


def _mouth(made: Material) -> np.ndarray:
    """A lip-sync: another person's mouth, or this one pulled open or shut."""
    rng, (frames, landmarks) = made.rng, made.face
    if rng.random() < 0.5:
        return _swap(made) if rng.random() < 0.5 else _decoder(made)
    side = frames.shape[1]
    down, across = on_face(landmarks, side)
    reach = np.exp(-((down - 1) ** 2) / 0.12 - across**2 / 0.3) * side / 3
    pulls = (rng.uniform(-0.3, 0.3) * across * reach, rng.choice([-1, 1]) * rng.uniform(0.2, 0.6) * (down - 1) * reach)
    grid = np.stack(np.meshgrid(*[np.arange(side, dtype=np.float32)] * 2), axis=-1)
    maps = grid + pixels.resize(np.stack(pulls, axis=-1).astype(np.float32), side, cv2.INTER_LINEAR)
    moved = [
        cv2.remap(frame, where, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
        for frame, where in zip(frames, maps, strict=True)
    ]
    return _tinted(made.softened(np.stack(moved), 1.5, 3.5), rng, rng.uniform(0, 0.3))


def _rebuilt(made: Material) -> np.ndarray:
    assert made.rebuilt is not None
    return pixels.resize(made.rebuilt, made.face.frames.shape[1])


class Kind(NamedTuple):
    """How the forged picture is made, and the odds of each region that it may fill. With none, it fills the frame."""

    make: Callable[[Material], np.ndarray]
    regions: dict[str, float]

    @property
    def rebuilt(self) -> bool:
        """Whether it needs the autoencoder."""
        return self.make is _rebuilt


KINDS = {
    "self_blend": Kind(_self_blend, {"face": 0.5, "inner_face": 0.2, "lower_face": 0.1, "mouth": 0.1, "eyes": 0.1}),
    "swap": Kind(_swap, {"face": 0.45, "inner_face": 0.45, "eyes": 0.1}),
    "decoder": Kind(_decoder, {"face": 0.55, "inner_face": 0.45}),
    "mouth": Kind(_mouth, {"lower_face": 0.5, "mouth": 0.5}),
    "rebuilt_face": Kind(_rebuilt, {"face": 0.35, "inner_face": 0.2, "lower_face": 0.35, "mouth": 0.1}),
    "rebuilt_frame": Kind(_rebuilt, {}),
}


def forge(name: str, made: Material) -> Forged:
    """A forgery of the kind `name`, beside the real clip that it should be told from."""
    kind, rng, (real, landmarks) = KINDS[name], made.rng, made.face
    side, forged = real.shape[1], kind.make(made)
    # The real one is often the softer of the two, or "soft" alone would mean fake.
    if made.rebuilt is not None and (not kind.regions or rng.random() < 0.5):
        real = pixels.resize(pixels.resize(real, made.rebuilt.shape[1]), side)
    if rng.random() < 0.25:
        real = made.softened(real, 1.3, 2.5)
    if not kind.regions:
        return Forged(real, forged, np.ones(real.shape[:3], np.float32))
    mask = region_mask(str(rng.choice(list(kind.regions), p=list(kind.regions.values()))), landmarks, side, rng)
    strength = min(rng.uniform(0.5, 1.5), 1.0) if name == "self_blend" else 1.0
    return Forged(real, pixels.blend(real, forged, strength * mask), mask)
