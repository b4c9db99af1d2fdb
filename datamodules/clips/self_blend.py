"""Makes a fake from a real clip, by blending an altered copy of the face back into it (Shiohara et al., 2022)."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from tellframe.datamodules.filters import gaussian_blur, rescale, to_device_of, warp

# Centre (0 at the eyes, 1 at the mouth), half-width and half-height, in lengths of the eye-to-mouth line.
_REGIONS = {"face": (0.45, 0.95, 1.1), "mouth": (0.95, 0.65, 0.45), "eyes": (0.0, 0.9, 0.35)}
_REGION_ODDS = (0.7, 0.2, 0.1)


def _mask(landmarks: Tensor, size: int, region: str, rng: np.random.Generator) -> Tensor:
    """(T, 1, size, size): one deformed, feathered oval, which moves with the face."""
    points = torch.view_as_complex(landmarks.float().contiguous())[..., None, None]  # (T, 5, 1, 1)
    eyes, mouth = points[:, :2].mean(dim=1), points[:, 3:].mean(dim=1)
    axis = (torch.arange(size, device=landmarks.device) + 0.5) * 2 / size - 1
    on_face = (axis + 1j * axis[:, None] - eyes) / (mouth - eyes + 1e-6)  # real part down, imaginary across
    centre, half_width, half_height = _REGIONS[region]
    down = (on_face.real - centre - rng.uniform(-0.1, 0.1)) / (half_height * rng.uniform(0.75, 1.15))
    across = on_face.imag / (half_width * rng.uniform(0.75, 1.15))
    angle = torch.atan2(down, across)
    edge = 1 + sum(rng.normal(0, 0.04) * torch.cos(k * angle + rng.uniform(0, 2 * np.pi)) for k in (2, 3, 4, 5))
    inside = ((edge - torch.hypot(down, across)) / rng.uniform(0.06, 0.4) + 0.5).clamp(0, 1)
    return (inside * inside * (3 - 2 * inside))[:, None]


def self_blend(frames: Tensor, landmarks: Tensor, seed: int, region: str | None = None) -> tuple[Tensor, Tensor]:
    """Forge (T, 3, H, W) floats in 0..1. Returns them and the (T, 1, H, W) mask.

    Everything is drawn once for the clip. Only a slow drift and a faint flicker differ between frames.
    """
    rng = np.random.default_rng([seed, 1])
    count, size = len(frames), frames.shape[-1]
    mask = _mask(landmarks, size // 2, region or str(rng.choice(list(_REGIONS), p=_REGION_ODDS)), rng)
    mask = F.interpolate(mask, size, mode="bilinear")

    gain = rng.uniform(0.9, 1.1) * rng.uniform(0.95, 1.05, (3, 1, 1))
    offset = rng.uniform(-0.04, 0.04) + rng.uniform(-0.03, 0.03, (3, 1, 1))
    if rng.random() < 0.65:
        altered = rescale(frames, rng.uniform(1.5, 4) * size / 256)
    else:
        altered = frames + rng.uniform(0.3, 1.2) * (frames - gaussian_blur(frames, size / 256))
    zoom, shift = rng.uniform(0.95, 1.05, 2), rng.uniform(-0.05, 0.05, 2)
    drift = 0.006 * np.sin(np.arange(count)[:, None] * rng.uniform(0.1, 0.5, 2) + rng.uniform(0, 2 * np.pi, 2))
    matrices = np.concatenate([np.tile(np.diag(zoom), (count, 1, 1)), (shift + drift)[..., None]], axis=2)
    # Now and then the altered copy is the surroundings, so that "softer" or "tinted" alone does not mean fake.
    inner, outer = (altered, frames) if rng.random() < 0.75 else (frames, altered)
    strength = min(rng.uniform(0.4, 1.5), 1.0)
    flicker = rng.normal(1, 0.005, (count, 1, 1, 1))

    inner = warp(inner, matrices, size, "bicubic") * to_device_of(frames, gain * flicker) + to_device_of(frames, offset)
    return torch.lerp(outer, inner, strength * mask).clamp(0, 1), mask
