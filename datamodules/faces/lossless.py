"""Crops of frame folders, kept without loss. Each is packed alone, and unpacks several times as fast as a PNG."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tellframe.datamodules.index import FrameFolder
from tellframe.datamodules.video.numbering import frames_in

_PACKED, _PLAIN, _OFFSETS = "crops.zst", "crops.rgb", "offsets.npy"
_BAND = 8  # rows. Each but the first is kept as its difference from the one above. A crop's side is a multiple of it


def is_lossless(folder: Path) -> bool:
    """Whether a track's crops are kept in this way."""
    return (folder / _OFFSETS).exists()


def packs(footage: FrameFolder) -> bool:
    """Whether its crops are packed. A small JPEG decodes as fast as they unpack, so the store would gain nothing."""
    return not (footage.cropped and frames_in(footage)[0][1].lower().endswith((".jpg", ".jpeg")))


def _pack(rgb: np.ndarray) -> bytes:
    from compression import zstd  # late, because a Python can be built without it

    bands = rgb.reshape(-1, _BAND, rgb[0].size)
    steps = bands.copy()
    steps[:, 1:] -= bands[:, :-1]
    return zstd.compress(steps.data, level=1)


def _unpack(packed: list[bytes]) -> np.ndarray:
    from compression import zstd

    steps = bytearray().join(map(zstd.decompress, packed))
    bands = np.frombuffer(steps, np.uint8).reshape(-1, _BAND, 3 * math.isqrt(len(steps) // len(packed) // 3))
    for line in range(1, _BAND):
        bands[:, line] += bands[:, line - 1]
    return bands.ravel()


class LosslessWriter:
    """Makes `folder`, and fills it with one track's crops. Unless `packed`, they take twice the space and no time."""

    def __init__(self, folder: Path, packed: bool = True) -> None:
        folder.mkdir()
        self._folder, self._packed = folder, packed
        self._file, self._offsets = (folder / (_PACKED if packed else _PLAIN)).open("wb"), [0]

    def write(self, rgb: np.ndarray) -> None:
        """Add the next row: (size, size, 3) uint8."""
        self._offsets.append(self._offsets[-1] + self._file.write(_pack(rgb) if self._packed else rgb.tobytes()))

    def close(self) -> None:
        """Write where each crop starts."""
        self._file.close()
        np.save(self._folder / _OFFSETS, self._offsets)


def read_lossless(folder: Path, rows: Sequence[int]) -> np.ndarray:
    """(T, H, W, 3) uint8 RGB."""
    offsets, packed, parts = np.load(folder / _OFFSETS), (folder / _PACKED).exists(), []
    with (folder / (_PACKED if packed else _PLAIN)).open("rb", buffering=0) as file:
        for row in rows:
            file.seek(offsets[row])
            parts.append(file.read(offsets[row + 1] - offsets[row]))
    pixels = _unpack(parts) if packed else np.frombuffer(bytearray().join(parts), np.uint8)
    side = math.isqrt(len(pixels) // len(rows) // 3)
    return pixels.reshape(len(rows), side, side, 3)
