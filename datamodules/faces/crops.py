"""A track's crops in the store: a folder of short closed-GOP H.264 4:4:4 videos, in which decord seeks exactly."""

from collections.abc import Sequence
from contextlib import closing
from itertools import groupby
from pathlib import Path

import numpy as np
import torch

from tellframe.datamodules.faces.lossless import is_lossless, read_lossless
from tellframe.datamodules.faces.settings import FaceSettings
from tellframe.datamodules.video.writer import VideoWriter
from tellframe.files import scratch_folder

import decord  # isort: skip  (after torch: the other order can crash CUDA's start-up)

_KEY_FRAME_EVERY = 16
PART_FRAMES = 256  # decord scans all of a file that it opens, so one file a track would slow every read of a long one


def part_file(folder: Path, part: int) -> Path:
    """The video that holds `PART_FRAMES` rows, from row `part * PART_FRAMES` on."""
    return folder / f"{part}.mp4"


class CropWriter:
    """Makes `folder`, and fills it with one track's crops."""

    def __init__(self, folder: Path, settings: FaceSettings) -> None:
        folder.mkdir()
        self._folder, self._settings, self._count = folder, settings, 0
        self._video = self._open(0)

    def _open(self, part: int) -> VideoWriter:
        return VideoWriter(
            part_file(self._folder, part),
            self._settings.size,
            self._settings.size,
            fps=30,  # nominal: the true times are in the track
            pix_fmt="yuv444p",
            preset="ultrafast",
            qp=str(self._settings.qp),
            g=str(_KEY_FRAME_EVERY),
            # Key frames of a different quality would add a flicker that the source does not have.
            **{"x264-params": "ipratio=1"},
        )

    def write(self, rgb: np.ndarray) -> None:
        """Add the next row: (size, size, 3) uint8."""
        if self._count and self._count % PART_FRAMES == 0:
            self._video.close()
            self._video = self._open(self._count // PART_FRAMES)
        self._video.write(rgb)
        self._count += 1

    def close(self) -> None:
        """Finish the last file."""
        self._video.close()


def first_part(folder: Path, rows: int) -> bytes:
    """An MP4 of the start of a track that has at least that many `rows`."""
    if not is_lossless(folder):
        return part_file(folder, 0).read_bytes()
    crops = read_lossless(folder, range(min(rows, PART_FRAMES)))
    with scratch_folder() as scratch:
        with closing(CropWriter(scratch / "crops", FaceSettings(size=crops.shape[1]))) as writer:
            for crop in crops:
                writer.write(crop)
        return first_part(scratch / "crops", rows)


def read_crops(folder: Path, rows: Sequence[int]) -> torch.Tensor:
    """(T, 3, H, W) uint8 RGB. A reader lives for one call: one that crosses a fork hangs."""
    if is_lossless(folder):
        return torch.from_numpy(read_lossless(folder, rows)).permute(0, 3, 1, 2)
    parts = []
    for part, inside in groupby(rows, key=lambda row: row // PART_FRAMES):
        reader = decord.VideoReader(str(part_file(folder, part)), num_threads=1)
        parts.append(reader.get_batch([row % PART_FRAMES for row in inside]).asnumpy())
    return torch.from_numpy(np.concatenate(parts)).permute(0, 3, 1, 2)
