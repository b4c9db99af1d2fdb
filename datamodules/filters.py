"""Small operations on (N, C, H, W) float images, on whichever device holds them."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor


def to_device_of(images: Tensor, values: np.ndarray) -> Tensor:
    """`values` on the device of `images`. `new_tensor` would wait for all the work queued there."""
    return torch.as_tensor(values, dtype=images.dtype).to(images.device, non_blocking=True)


def gaussian_blur(images: Tensor, sigma: float, step: int = 1) -> Tensor:
    """Two matrix products, which at the size of a face crop is far faster than a convolution.

    With a `step`, only the middle of each square of that side is computed.
    """

    def band(size: int) -> Tensor:
        at = torch.arange(size, device=images.device, dtype=images.dtype)
        distance = (at[::step, None] + (step - 1) / 2 - at).abs() / sigma
        return (-0.5 * distance**2).masked_fill(distance > 4, -torch.inf).softmax(dim=1)

    bands = {size: band(size) for size in set(images.shape[-2:])}
    return bands[images.shape[-2]] @ (images @ bands[images.shape[-1]].T)


def rescale(images: Tensor, factor: float) -> Tensor:
    """Shrink by `factor` and enlarge again."""
    small = F.interpolate(images, scale_factor=1 / max(factor, 1), mode="bilinear", antialias=True)
    return F.interpolate(small, images.shape[-2:], mode="bilinear")


def warp(images: Tensor, matrices: np.ndarray, size: int, mode: str) -> Tensor:
    """`matrices`, (2, 3) or (N, 2, 3), map output points to input points, both from -1 to 1."""
    theta = to_device_of(images, matrices).reshape(-1, 2, 3)
    grid = F.affine_grid(theta, [len(theta), 1, size, size], align_corners=False)
    return F.grid_sample(images, grid.expand(len(images), -1, -1, -1), mode, "border", align_corners=False)
