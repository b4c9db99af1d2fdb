"""Map targets: where in a face crop the forgery is, as (T, 1, MAP_PX, MAP_PX) in 0..1."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from tellframe.datamodules.batch import MAP_PX
from tellframe.datamodules.errors import DatasetError
from tellframe.datamodules.faces.crops import read_crops
from tellframe.datamodules.faces.store import Stored
from tellframe.datamodules.filters import gaussian_blur
from tellframe.datamodules.frame import affine, sample

MAP_SOURCES = ("annotations", "mask", "difference")
ANNOTATION_FORMAT = 1
_NOISE_LEVELS = 1.5  # a difference this close to that of the crop's rim is left by compression


def annotation_file(folder: Path, video_name: str) -> Path:
    return folder / f"{video_name}.npz"


def excess_difference(fake: Tensor, original: Tensor) -> Tensor:
    """In grey levels: how much more two (T, 3, H, W) clips differ at each place than they do at the rim."""
    difference = (fake.float() - original.float()).abs().mean(dim=1, keepdim=True)
    difference = gaussian_blur(F.adaptive_avg_pool2d(difference, MAP_PX), 2.0)
    rim = torch.cat([difference[..., :4, :].flatten(1), difference[..., [0, 1, -2, -1]].flatten(1)], dim=1)
    return (difference - rim.median(dim=1).values[:, None, None, None] - _NOISE_LEVELS).clamp(min=0)


def _annotated(file: Path, stored: Stored, number: int, rows: Sequence[int], size: int) -> Tensor:
    with np.load(file) as saved:
        if saved.get("format") != ANNOTATION_FORMAT or "maps" not in saved or saved["maps"].ndim != 3:
            raise DatasetError(f"{file} must hold `format` = {ANNOTATION_FORMAT} and `maps` (frames, height, width).")
        volume = saved["maps"]
    entry, maps = stored.entry, np.zeros((len(rows), 1, MAP_PX, MAP_PX), np.float32)
    track = entry.track(number)
    to_volume = affine(volume.shape[2] / entry.width, volume.shape[1] / entry.height)
    for i, row in enumerate(rows):
        if track.frames[row] < len(volume) and (painted := volume[track.frames[row]].astype(np.float32)).any():
            matrix = to_volume @ track.matrices[row] @ affine(size / MAP_PX, size / MAP_PX)
            maps[i, 0] = sample(painted / painted.max(), matrix, (MAP_PX, MAP_PX))
    return torch.from_numpy(maps)


def map_target(
    sources: Sequence[str], annotation: Path | None, stored: Stored, number: int, rows: range, frames: Tensor
) -> Tensor:
    """The map from the first of `sources` that these rows of a fake's track have, or zeros."""
    for source in sources:
        if source == "annotations" and annotation and annotation.is_file():
            return _annotated(annotation, stored, number, rows, frames.shape[-1])
        if source == "mask" and stored.mask and rows[-1] < stored.mask.rows[number]:
            grey = read_crops(stored.mask.video(number), rows).amax(dim=1, keepdim=True)
            return F.adaptive_avg_pool2d((grey > 32).float(), MAP_PX)
        if source == "difference" and stored.original and rows[-1] < stored.original.rows[number]:
            excess = excess_difference(frames, read_crops(stored.original.video(number), rows))
            return excess / excess.amax(dim=(-2, -1), keepdim=True).clamp(min=1e-6)
    return torch.zeros(len(rows), 1, MAP_PX, MAP_PX)
