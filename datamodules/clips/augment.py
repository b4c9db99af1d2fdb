"""Turns a loader's uint8 clips into a detector's input, on the device."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from kornia.enhance import jpeg_codec_differentiable
from torch import Tensor

from tellframe.datamodules.clips.batch import MAP_PX, ClipBatch
from tellframe.datamodules.clips.recipe import Recipe
from tellframe.datamodules.clips.self_blend import self_blend
from tellframe.datamodules.filters import gaussian_blur, rescale, warp


@dataclass(frozen=True)
class Augment:
    """Each is drawn once a clip, whatever its label: a draw for each frame would add a flicker."""

    flip: bool = False
    shift: float = 0.0  # at most this share of the stored crop's side
    zoom: float = 0.0  # at most this share, in or out
    rotate_deg: float = 0.0
    degrade: float = 0.0  # the chance of each of: low light, blur, rescaling, compression

    def _move(self, frames: Tensor, maps: Tensor, recipe: Recipe, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        frames = recipe.scale(frames, recipe.size)
        side = frames.shape[-1]
        zoom = recipe.size / side * (1 + self.zoom * rng.uniform(-1, 1))
        turn = zoom * np.exp(1j * np.radians(self.rotate_deg) * rng.uniform(-1, 1))
        mirror = -1 if rng.random() < 0.5 and self.flip else 1
        x, y = 2 / side * np.round(self.shift * side * rng.uniform(-1, 1, 2))
        matrix = np.array([[mirror * turn.real, -turn.imag, x], [mirror * turn.imag, turn.real, y]])
        mode = "bicubic" if self.zoom or self.rotate_deg else "nearest"  # whole-pixel moves keep every trace
        return warp(frames, matrix, recipe.size, mode).clamp(0, 1), warp(maps, matrix, MAP_PX, "bilinear")

    def _degrade(self, frames: Tensor, rng: np.random.Generator) -> Tensor:
        dim, blur, shrink, compress = rng.random(4) < self.degrade
        scale = frames.shape[-1] / 224
        if dim:
            gain = frames.new_tensor(rng.uniform(0.3, 1.1) * rng.uniform(0.85, 1.15, (3, 1, 1)))
            generator = torch.Generator(frames.device).manual_seed(int(rng.integers(2**31)))
            noise = torch.randn(frames[:, :1].shape, generator=generator, device=frames.device)
            frames = (gain * frames ** rng.uniform(0.8, 1.4) + rng.uniform(0, 0.02) * noise).clamp(0, 1)
        if blur:
            frames = gaussian_blur(frames, rng.uniform(0.5, 2.5) * scale)
        if shrink:
            frames = rescale(frames, rng.uniform(1.2, 3.5) * scale)
        if compress:
            frames = jpeg_codec_differentiable(frames.clamp(0, 1), frames.new_tensor([rng.uniform(25, 90)]))
        return frames.clamp(0, 1)

    def __call__(self, batch: ClipBatch, recipe: Recipe) -> ClipBatch:
        clips, all_maps = [], []
        for frames, maps, landmarks, seed, blend in zip(
            batch.frames, batch.maps, batch.landmarks, batch.seeds, batch.self_blend, strict=True
        ):
            rng = np.random.default_rng(seed)
            frames = frames / 255
            if blend:
                frames, mask = self_blend(frames, landmarks, seed)
                maps = F.adaptive_avg_pool2d(mask, MAP_PX)
            if self.flip or self.shift or self.zoom or self.rotate_deg:
                frames, maps = self._move(frames, maps, recipe, rng)
            else:
                frames, maps = recipe.view(frames), recipe.view(maps, MAP_PX)
            clips.append(self._degrade(frames, rng) if self.degrade else frames)
            all_maps.append(maps)
        return batch._replace(frames=torch.stack(clips), maps=torch.stack(all_maps))
