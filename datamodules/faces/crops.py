"""The crop videos of the store: closed-GOP H.264 4:4:4, in which decord seeks exactly."""

from collections.abc import Sequence
from pathlib import Path

import torch

from tellframe.datamodules.faces.settings import FaceSettings
from tellframe.datamodules.writer import VideoWriter

import decord  # isort: skip  (after torch: the other order can crash CUDA's start-up)

_KEY_FRAME_EVERY = 16


def open_crops(path: Path, settings: FaceSettings) -> VideoWriter:
    return VideoWriter(
        path,
        settings.size,
        settings.size,
        fps=30,  # nominal: the true times are in the track
        pix_fmt="yuv444p",
        preset="ultrafast",
        qp=str(settings.qp),
        g=str(_KEY_FRAME_EVERY),
        # Key frames of a different quality would add a flicker that the source does not have.
        **{"x264-params": "ipratio=1"},
    )


def read_crops(path: Path, rows: Sequence[int]) -> torch.Tensor:
    """(T, 3, H, W) uint8 RGB. The reader lives for one call: one that crosses a fork hangs."""
    reader = decord.VideoReader(str(path), num_threads=1)
    return torch.from_numpy(reader.get_batch(list(rows)).asnumpy()).permute(0, 3, 1, 2)
