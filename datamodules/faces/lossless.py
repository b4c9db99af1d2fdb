"""Crops of frame folders, kept without loss. Each is packed alone, and unpacks several times as fast as a PNG."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

_CROPS, _OFFSETS = "crops.zst", "offsets.npy"
_BAND = 8  # rows. Each but the first is kept as its difference from the one above. A crop's side is a multiple of it


def is_lossless(folder: Path) -> bool:
    """Whether a track's crops are kept in this way."""
    return (folder / _OFFSETS).exists()


class LosslessWriter:
    """Makes `folder`, and fills it with one track's crops."""

    def __init__(self, folder: Path) -> None:
        from compression import zstd  # late, because a Python can be built without it

        folder.mkdir()
        self._folder, self._compress = folder, zstd.compress
        self._file, self._offsets = (folder / _CROPS).open("wb"), [0]

    def write(self, rgb: np.ndarray) -> None:
        """Add the next row: (size, size, 3) uint8."""
        bands = rgb.reshape(-1, _BAND, rgb[0].size)
        steps = bands.copy()
        steps[:, 1:] -= bands[:, :-1]
        self._offsets.append(self._offsets[-1] + self._file.write(self._compress(steps.data, level=1)))

    def close(self) -> None:
        """Write where each crop starts."""
        self._file.close()
        np.save(self._folder / _OFFSETS, self._offsets)


def read_lossless(folder: Path, rows: Sequence[int]) -> np.ndarray:
    """(T, H, W, 3) uint8 RGB."""
    from compression import zstd

    offsets, unpacked = np.load(folder / _OFFSETS), bytearray()
    with (folder / _CROPS).open("rb", buffering=0) as file:
        for row in rows:
            file.seek(offsets[row])
            unpacked += zstd.decompress(file.read(offsets[row + 1] - offsets[row]))
    side = math.isqrt(len(unpacked) // len(rows) // 3)
    bands = np.frombuffer(unpacked, np.uint8).reshape(-1, _BAND, 3 * side)
    for line in range(1, _BAND):
        bands[:, line] += bands[:, line - 1]
    return bands.reshape(len(rows), side, side, 3)
