"""Batched Lucas-Kanade flow (ADA-FInfer, Eqs. 1 to 4), on whichever device holds the frames."""

import torch
from torch import Tensor

from tellframe.datamodules.filters import gaussian_blur
from tellframe.datamodules.hardware import full_precision

FLOW_PX = 64  # motion is measured on crops of this size, where most of it is under a pixel
FLOW_BATCH = 32  # frames that fit a CPU's cache
_WINDOW_SIGMA = 2.5
_MOTION_STEP = 4  # the window makes the field so smooth that these points give its mean square
_REGULARISER = 1e-4  # keeps the solution near zero where the picture is flat


def lucas_kanade(grey: Tensor, step: int = 1) -> Tensor:
    """Flow in pixels between neighbours of (..., T, H, W) frames in 0..1. Returns (..., T - 1, 2, H, W), x first.

    With a `step`, it is solved at one point in each square of that side, from all the pixels around it.
    """
    smoothed = gaussian_blur(grey, 1.0)
    before, after = smoothed[..., :-1, :, :], smoothed[..., 1:, :, :]
    dy, dx = torch.gradient((before + after) / 2, dim=(-2, -1))
    dt = after - before
    xx, xy, yy, xt, yt = (
        gaussian_blur(a * b, _WINDOW_SIGMA, step) for a, b in ((dx, dx), (dx, dy), (dy, dy), (dx, dt), (dy, dt))
    )
    xx, yy = xx + _REGULARISER, yy + _REGULARISER
    return torch.stack([xy * yt - yy * xt, xy * xt - xx * yt], dim=-3) / (xx * yy - xy * xy).unsqueeze(-3)


def motion(grey: Tensor) -> Tensor:
    """The root mean square length of the flow into each frame after the first: (..., T, H, W) -> (..., T - 1)."""
    parts = (grey[..., start : start + FLOW_BATCH + 1, :, :] for start in range(0, grey.shape[-3] - 1, FLOW_BATCH))
    with full_precision(grey.device.type):
        squares = [lucas_kanade(part, _MOTION_STEP).square().sum(dim=-3).mean(dim=(-2, -1)) for part in parts]
    return torch.cat(squares, dim=-1).sqrt()
