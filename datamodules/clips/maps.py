"""Map targets: where in a face crop the forgery is, as (T, 1, MAP_PX, MAP_PX) in 0..1."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from tellframe.datamodules.clips.batch import MAP_PX
from tellframe.datamodules.errors import DatasetError
from tellframe.datamodules.faces.crops import read_crops
from tellframe.datamodules.faces.store import StoredVideo
from tellframe.datamodules.filters import gaussian_blur
from tellframe.datamodules.video.frame import affine, sample

MAP_SOURCES = ("annotations", "mask", "difference")
ANNOTATION_FORMAT = 2
_RIM_PX = 16
_NOISE_LEVELS = 1.5  # a difference this close to that of the crop's rim is left by compression


def annotation_file(folder: Path, video_name: str) -> Path:
    """Always below `folder`, though a manifest may name a video that lies outside its root."""
    return folder.joinpath(*("%2E%2E" if part == ".." else part for part in f"{video_name}.npz".split("/")))


def save_annotation(
    file: Path, frames: np.ndarray, matrices: np.ndarray, maps: np.ndarray, weights: np.ndarray
) -> None:
    """`maps[i]` belongs to the video's frame `frames[i]`, and `matrices[i]` takes its unit square to the frame's.

    `weights[i]`, from 0 to 1, is how much the frame counts: it becomes the peak of the frame's target.
    Each map is an array of its own, so that a training clip reads only its frames.
    """
    arrays: dict[str, Any] = {f"map{i}": one for i, one in enumerate(maps)}
    with file.open("wb") as opened:
        np.savez_compressed(
            opened, format=ANNOTATION_FORMAT, frames=frames, matrices=matrices, weights=weights, **arrays
        )


def excess_difference(fake: Tensor, original: Tensor) -> Tensor:
    """In grey levels: how much more two (T, 3, H, W) clips differ at each place than they do at the rim."""
    difference = (fake.float() - original.float()).abs().mean(dim=1, keepdim=True)
    difference = gaussian_blur(F.adaptive_avg_pool2d(difference, MAP_PX), 2.0)
    rim = torch.cat([difference[..., :4, :].flatten(1), difference[..., [0, 1, -2, -1]].flatten(1)], dim=1)
    return (difference - rim.median(dim=1).values[:, None, None, None] - _NOISE_LEVELS).clamp(min=0)


def _annotated(file: Path, stored: StoredVideo, number: int, rows: Sequence[int], size: int) -> Tensor:
    entry, maps = stored.entry, np.zeros((len(rows), 1, MAP_PX, MAP_PX), np.float32)
    track = entry.track(number)
    to_unit = affine(1 / entry.width, 1 / entry.height) @ track.matrices[list(rows)] @ affine(*[size / MAP_PX] * 2)
    try:
        with np.load(file) as saved:
            if saved["format"] not in (1, ANNOTATION_FORMAT):
                raise ValueError(f"its format is {saved['format']}, and this release reads up to {ANNOTATION_FORMAT}")
            places, matrices = {frame: i for i, frame in enumerate(saved["frames"].tolist())}, saved["matrices"]
            weights = np.ones(len(matrices)) if saved["format"] == 1 else saved["weights"]
            for i, row in enumerate(rows):
                if (place := places.get(track.frames[row])) is not None and (painted := saved[f"map{place}"]).any():
                    height, width = painted.shape
                    # A rim of zeros, or a wider crop than the painted one would repeat the map's edge.
                    padded = np.pad(painted.astype(np.float32) / painted.max(), _RIM_PX)
                    matrix = affine(width, height, _RIM_PX, _RIM_PX) @ np.linalg.inv(matrices[place]) @ to_unit[i]
                    maps[i, 0] = weights[place] * sample(padded, matrix, (MAP_PX, MAP_PX))
    except (BadZipFile, EOFError, LookupError, ValueError) as error:
        raise DatasetError(f"{file} is not a map that `tellframe annotate export` writes: {error}") from None
    return torch.from_numpy(maps)


def map_target(
    sources: Sequence[str],
    annotation: Path | None,
    stored: StoredVideo,
    number: int,
    rows: Sequence[int],
    frames: Tensor,
) -> Tensor:
    """The map from the first of `sources` that these rows of a fake's track have, or zeros."""
    for source in sources:
        if source == "annotations" and annotation and annotation.is_file():
            return _annotated(annotation, stored, number, rows, frames.shape[-1])
        if source == "mask" and stored.mask and rows[-1] < stored.mask.rows[number]:
            grey = read_crops(stored.mask.crops(number), rows).amax(dim=1, keepdim=True)
            return F.adaptive_avg_pool2d((grey > 32).float(), MAP_PX)
        if source == "difference" and stored.original and rows[-1] < stored.original.rows[number]:
            excess = excess_difference(frames, read_crops(stored.original.crops(number), rows))
            return excess / excess.amax(dim=(-2, -1), keepdim=True).clamp(min=1e-6)
    return torch.zeros(len(rows), 1, MAP_PX, MAP_PX)
