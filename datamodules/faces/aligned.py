"""Crops of a second video along the tracks of a first: a fake's original, or its mask."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from tellframe.datamodules.faces.crops import CropWriter, read_crops
from tellframe.datamodules.faces.entry import StoreEntry, track_folder
from tellframe.datamodules.faces.lossless import LosslessWriter, is_lossless
from tellframe.datamodules.faces.settings import FaceSettings
from tellframe.datamodules.video.frame import Frame, affine
from tellframe.datamodules.video.planes import size_guesses


def _register(frame: Frame, entry: StoreEntry) -> np.ndarray:
    """The matrix from the entry's frame to `frame`."""
    guesses = size_guesses((entry.width, entry.height), frame)
    track, row = next((t, row) for t in entry.tracks for row in np.flatnonzero(t.frames == frame.index))
    wanted = read_crops(track.folder, [int(row)])[0].permute(1, 2, 0).numpy().astype(np.float32)
    errors = [np.abs(frame.crop(g @ track.matrices[row], wanted.shape[:2]) - wanted).mean() for g in guesses]
    return guesses[int(np.argmin(errors))]


def crop_along(
    frames: Iterable[Frame], entry: StoreEntry, folder: Path, settings: FaceSettings, is_mask: bool
) -> list[int]:
    """Write crops for each track of `entry`. Returns how many rows of each the video was long enough for."""
    tracks, rows_at = entry.tracks, defaultdict(list)
    for number, track in enumerate(tracks):
        for row, index in enumerate(track.frames):
            rows_at[index].append((number, row))
    writers: dict[int, CropWriter | LosslessWriter] = {}
    rows, register = [0] * entry.track_count, None
    for frame in frames:
        for number, row in rows_at.pop(frame.index, []):
            if register is None:
                stretch = affine(frame.width / entry.width, frame.height / entry.height)
                register = stretch if is_mask else _register(frame, entry)
            if row == 0:  # kept as the fake is, or the codec would tell them apart
                path, lossless = track_folder(folder, number), is_lossless(tracks[number].folder)
                writers[number] = LosslessWriter(path) if lossless else CropWriter(path, settings)
            matrices = tracks[number].matrices
            writers[number].write(frame.crop(register @ matrices[row], (settings.size,) * 2, cubic=True))
            rows[number] += 1
            if rows[number] == len(matrices):
                writers.pop(number).close()
        if not rows_at:
            break
    for writer in writers.values():
        writer.close()
    return rows
