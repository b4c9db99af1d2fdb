"""Rebuilds faces with the autoencoder of a diffusion model. Generated video has its traces, and no seam."""

import warnings
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
import torch
import torch.nn.functional as F

from tellframe.datamodules.hardware import fastest_precision

AUTOENCODER = "stabilityai/sd-vae-ft-mse"
_SIDES = (0.375, 0.5, 0.625, 0.75, 1.0, 1.25)  # of the stored crop; the smaller a face, the more of it is invented
_STYLES = ("plain", "twice", "smoothed", "noisy")


class Rebuilding(NamedTuple):
    """One way of passing a clip through the autoencoder."""

    side: int
    style: str  # a generator's latents are not an encoder's: they are smoother, or a little off

    @classmethod
    def draw(cls, stored_side: int, rng: np.random.Generator) -> Self:
        """At random, for crops of `stored_side` pixels."""
        return cls(8 * round(stored_side * rng.choice(_SIDES) / 8), str(rng.choice(_STYLES)))


@cache
def _autoencoder(device: str) -> Any:
    from diffusers import AutoencoderKL  # seconds to import, and seldom needed

    with torch.random.fork_rng(devices=[]), warnings.catch_warnings(action="ignore", category=UserWarning):
        model: Any = AutoencoderKL.from_pretrained(AUTOENCODER, low_cpu_mem_usage=False)
    dtype = torch.bfloat16 if fastest_precision(device) == "bf16-mixed" else torch.float32
    return torch.nn.Module.to(model.eval(), device, dtype).to(memory_format=torch.channels_last)


@torch.inference_mode()
def rebuild(frames: np.ndarray, style: str, seeds: list[int], device: str) -> np.ndarray:
    """(N, H, W, 3) uint8 in and out. Frames with one seed get the same noise, so that a clip does not flicker."""
    model = _autoencoder(device)
    images = given = (torch.from_numpy(frames).to(device).permute(0, 3, 1, 2) / 127.5 - 1).to(model.dtype)
    for _ in range(2 if style == "twice" else 1):
        latents = model.encode(images).latent_dist.mean
        if style == "smoothed":
            latents = latents.lerp(F.avg_pool2d(latents, 3, 1, 1, count_include_pad=False), 0.15)
        if style == "noisy":
            noise = np.stack([np.random.default_rng(seed).normal(0, 0.7, latents.shape[1:]) for seed in seeds])
            latents = latents + torch.from_numpy(noise).to(latents)
        images = model.decode(latents).sample.clamp(-1, 1)
    # A change of colour or contrast would give the rebuilt one away, and teach nothing about generators.
    drift = F.interpolate((given - images).float(), scale_factor=1 / 8, mode="bilinear", antialias=True)
    images = images + F.interpolate(drift, images.shape[-2:], mode="bicubic")
    return ((images + 1) * 127.5).round().clamp(0, 255).byte().permute(0, 2, 3, 1).cpu().numpy()
