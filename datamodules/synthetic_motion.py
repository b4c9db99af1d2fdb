"""Generated frame pairs with known motion, and the frame that magnifying the motion should give."""

from collections.abc import Sequence
from typing import NamedTuple, override

import cv2
import numpy as np
import torch
from lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

# Scenes move at a finer resolution than the frames, so interpolation leaves no trace of the motion.
OVERSAMPLING = 2
MOTION_RANGE_PX = (0.05, 4.0)
MAX_MAGNIFIED_PX = 6.0


class MotionSample(NamedTuple):
    """Two frames, and what a magnifier should make of the second."""

    previous: Tensor  # (3, H, W), uint8 RGB
    current: Tensor
    target: Tensor  # `current`, with alpha times its displacement from `previous`, free of noise
    alpha: Tensor  # ()


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _smooth_noise(rng: np.random.Generator, side: int, cells: int, channels: int) -> np.ndarray:
    coarse = rng.standard_normal((cells, cells, channels), dtype=np.float32)
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC).reshape(side, side, channels)


def _clouds(rng: np.random.Generator, side: int) -> np.ndarray:
    falloff = rng.uniform(0.2, 1.2)
    return np.sum([_smooth_noise(rng, side, cells, 3) * cells**-falloff for cells in (4, 9, 19, 41, 83)], 0)


def _dead_leaves(rng: np.random.Generator, side: int) -> np.ndarray:
    image = np.zeros((side, side, 3), np.float32)
    for _ in range(round(_log_uniform(rng, 15, 200))):
        radius = _log_uniform(rng, 3, side / 4)
        corners = rng.uniform(0, side, 2) + rng.normal(0, radius, (rng.integers(3, 12), 2))
        cv2.fillConvexPoly(image, cv2.convexHull(corners.astype(np.int32)), rng.normal(size=3).tolist())
    return image + rng.uniform(0, 0.5) * _smooth_noise(rng, side, int(rng.integers(4, 60)), 1)


def _shaded_blobs(rng: np.random.Generator, side: int) -> np.ndarray:
    blobs = np.tanh(_log_uniform(rng, 0.5, 10) * _smooth_noise(rng, side, int(rng.integers(5, 20)), 3))
    return blobs + _smooth_noise(rng, side, 4, 1)


def _texture(rng: np.random.Generator, side: int) -> np.ndarray:
    image = (_clouds, _dead_leaves, _shaded_blobs)[rng.integers(3)](rng, side)
    # As in photographs, most of the detail is in brightness.
    saturation = rng.uniform(0, 0.4)
    image = cv2.transform(image, saturation * np.eye(3) + (1 - saturation) / 3)
    image = (image - image.mean()) / (image.std() + 1e-6) * _log_uniform(rng, 0.04, 0.25)
    colour = rng.uniform(0.2, 0.8) + rng.normal(0, 0.08, 3)
    return (image + colour.astype(np.float32)).clip(0, 1)


def _velocity(rng: np.random.Generator, speed_px: float, size: int) -> np.ndarray:
    """An affine velocity, (2, 3), about the frame's centre: mostly a shift, with some turn and stretch."""
    angle = rng.uniform(0, 2 * np.pi)
    shift = speed_px * OVERSAMPLING * np.array([np.cos(angle), np.sin(angle)])
    return np.column_stack([rng.normal(0, 0.4 * speed_px / size, (2, 2)), shift])


def _move(layer: np.ndarray, displacement: np.ndarray, size: int) -> np.ndarray:
    side = size * OVERSAMPLING
    to_layer = np.eye(2, 3) - displacement
    to_layer[:, 2] += len(layer) / 2 - to_layer[:, :2] @ np.full(2, side / 2)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(layer, to_layer, (side, side), flags=flags, borderMode=cv2.BORDER_REFLECT)


def _record(rng: np.random.Generator, image: np.ndarray, noise: float, quality: int | None) -> np.ndarray:
    """What a camera and a codec make of a frame."""
    noisy = image * (1 + rng.normal(0, noise)) + noise * rng.standard_normal(image.shape, dtype=np.float32)
    frame = _to_bytes(noisy)
    if quality is None:
        return frame
    _, encoded = cv2.imencode(".jpg", frame[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))[..., ::-1]


def _to_bytes(image: np.ndarray) -> np.ndarray:
    return (image.clip(0, 1) * 255).round().astype(np.uint8)


def make_sample(rng: np.random.Generator, size: int, max_alpha: float) -> MotionSample:
    """A textured background, half of the time behind a cut-out that moves in its own way."""
    side = (size + 2 * int(MAX_MAGNIFIED_PX + 2)) * OVERSAMPLING
    speed_px = _log_uniform(rng, *MOTION_RANGE_PX)
    highest_alpha = min(max_alpha, 1 + MAX_MAGNIFIED_PX / speed_px)
    alpha = rng.uniform((1 + highest_alpha) / 2, highest_alpha)
    times = (-1, 0, alpha - 1)

    background, velocity = _texture(rng, side), _velocity(rng, speed_px, size)
    scenes = [_move(background, time * velocity, size) for time in times]
    if rng.random() < 0.5:
        mask = (20 * _smooth_noise(rng, side, 3, 1)).clip(0, 1)
        cutout = np.dstack([_texture(rng, side), mask])
        velocity = rng.random() * velocity + _velocity(rng, rng.uniform(0, 0.5) * speed_px, size)
        layers = [_move(cutout, time * velocity, size) for time in times]
        scenes = [s + top[..., 3:] * (top[..., :3] - s) for s, top in zip(scenes, layers, strict=True)]

    blur_px = _log_uniform(rng, 0.3, 2.0)
    previous, current, target = (
        cv2.GaussianBlur(cv2.resize(scene, (size, size), interpolation=cv2.INTER_AREA), (0, 0), blur_px)
        for scene in scenes
    )
    noise = _log_uniform(rng, 0.0005, 0.008)
    quality = int(rng.integers(60, 96)) if rng.random() < 0.3 else None
    frames = [
        _record(rng, previous, noise, quality),
        _record(rng, current, noise, quality),
        _to_bytes(target),
    ]
    tensors = torch.from_numpy(np.stack(frames)).permute(0, 3, 1, 2)  # (3 frames, 3, H, W)
    return MotionSample(tensors[0], tensors[1], tensors[2], torch.tensor(alpha, dtype=torch.float32))


class MotionDataset(Dataset[MotionSample]):
    """Samples are drawn on first use and kept: drawing one costs more than training on it."""

    def __init__(self, length: int, size: int, max_alpha: float, seed: Sequence[int]) -> None:
        self.size, self.max_alpha, self.seed = size, max_alpha, seed
        self.samples: list[MotionSample | None] = [None] * length

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> MotionSample:
        sample = self.samples[index]
        if sample is None:
            rng = np.random.default_rng([*self.seed, index])
            sample = self.samples[index] = make_sample(rng, self.size, self.max_alpha)
        return sample


class SyntheticMotionDataModule(LightningDataModule):
    """Trains the magnifier on `MotionSample`s of `size` px a side, magnified up to `max_alpha` times."""

    def __init__(
        self,
        train_samples: int = 6144,
        val_samples: int = 128,
        size: int = 64,
        max_alpha: float = 12.0,
        batch_size: int = 16,
        seed: int = 0,
    ) -> None:
        super().__init__()
        if max_alpha <= 1:
            raise ValueError(f"max_alpha must be above 1, not {max_alpha}.")
        self.batch_size = batch_size
        self.train_set = MotionDataset(train_samples, size, max_alpha, (seed, 0))
        self.val_set = MotionDataset(val_samples, size, max_alpha, (seed, 1))

    @override
    def train_dataloader(self) -> DataLoader[MotionSample]:
        return DataLoader(self.train_set, self.batch_size, shuffle=True)

    @override
    def val_dataloader(self) -> DataLoader[MotionSample]:
        return DataLoader(self.val_set, self.batch_size)
