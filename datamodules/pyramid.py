"""The Gaussian-Laplacian pyramid (ADA-FInfer, Eqs. 5 and 6)."""

from collections.abc import Sequence

import torch
from kornia.geometry.transform import pyrdown, pyrup
from torch import Tensor

from tellframe.blueprint import Rebuildable
from tellframe.datamodules.hardware import full_precision


def _round_trip(size: int, level: int) -> Tensor:
    """The (size, size) matrix of kornia's way down `level` levels and back up, along one axis.

    That trip is linear and separable, so kornia's answer to each single bright row gives the whole of it,
    and two matrix products then do the work of kornia's many passes over memory.
    """
    rows = torch.eye(size)[:, None, :, None].expand(size, 1, size, 4 * 2**level)
    for step in [pyrdown] * level + [pyrup] * level:
        rows = step(rows)
    return rows[:, 0, :, 0].T


class LaplacianPyramid(Rebuildable):
    """Stacks the chosen bands along the channels, each at full size. Band 0 is the finest; none is raw input."""

    trips: Tensor

    def __init__(self, size: int, bands: Sequence[int] = (0,)) -> None:
        super().__init__()
        if not all(0 <= band <= 3 for band in bands):
            raise ValueError(f"pyramid bands go from 0 to 3, not {list(bands)}")
        self.bands = list(bands)
        self.channels = 3 * max(len(bands), 1)
        trips = [_round_trip(size, level) for level in range(max(bands, default=-1) + 2)]
        self.register_buffer("trips", torch.stack(trips), persistent=False)

    def forward(self, frames: Tensor) -> Tensor:
        """(N, 3, size, size) -> (N, 3 for each band, size, size), in float32 whatever the autocast."""
        if not self.bands:
            return frames
        # A band is a small difference of large numbers, which half precision would round away.
        with full_precision(frames.device.type):
            frames = frames.float().contiguous()
            levels = {level for band in self.bands for level in (band, band + 1)}
            gaussian = {n: self.trips[n] @ (frames @ self.trips[n].T) if n else frames for n in levels}
            bands = [gaussian[band] - gaussian[band + 1] for band in self.bands]
            return torch.cat(bands, dim=1) if len(bands) > 1 else bands[0]  # (N, channels, H, W)
