"""Strokes to 3D attention maps (Deepfake Caricatures' supplement, section 3.2)."""

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from tellframe.datamodules.clips.batch import MAP_PX
from tellframe.datamodules.clips.maps import annotation_file, save_annotation
from tellframe.datamodules.errors import TellframeError
from tellframe.files import replacing
from tellframe.lab.database import Database

SIGMA = 20 / 360  # as a share of the clip's side, for brush 1
SIGMA_FRAMES = 6
_REACH_FRAMES = 4 * SIGMA_FRAMES


def attention_maps(strokes: Iterable[tuple[int, float, np.ndarray]], length: int) -> tuple[np.ndarray, np.ndarray]:
    """The frames within reach of a (frame, brush, points) stroke, and for each a map that sums to 1."""
    volume, centres = np.zeros((length, MAP_PX, MAP_PX), np.float32), (np.arange(MAP_PX) + 0.5) / MAP_PX
    for frame, brush, points in strokes:
        across, down = np.exp(-0.5 * ((centres - points.T[..., None]) / (SIGMA * brush)) ** 2) / brush  # (N, MAP_PX)
        near = np.arange(max(frame - _REACH_FRAMES, 0), min(frame + _REACH_FRAMES + 1, length))
        volume[near] += np.exp(-0.5 * ((near - frame) / SIGMA_FRAMES) ** 2)[:, None, None] * (down.T @ across)
    volume[volume < 1e-5 * volume.max(axis=(1, 2), keepdims=True)] = 0  # zeros compress
    painted = np.flatnonzero(volume.any(axis=(1, 2)))
    return painted, volume[painted] / volume[painted].sum(axis=(1, 2), keepdims=True)


def export(database: Database, out: Path) -> int:
    """Write a file for each painted video, chosen or not, and return how many."""
    written = 0
    for (name,) in database.run("SELECT DISTINCT clip FROM strokes"):
        (clip,) = database.run("SELECT * FROM clips WHERE id = ?", name)
        rows = database.run("SELECT frame, brush, points FROM strokes WHERE clip = ? AND NOT undone", name)
        file = annotation_file(out, clip["video"])
        if not rows:
            file.unlink(missing_ok=True)  # an earlier export may hold strokes that have since been undone
            continue
        painted, maps = attention_maps(((f, brush, np.array(json.loads(p))) for f, brush, p in rows), clip["length"])
        frames, matrices = (np.array(json.loads(clip[column]))[painted] for column in ("frames", "matrices"))
        with replacing(file) as draft:
            save_annotation(draft, frames, matrices, maps)
        written += 1
    if not written:
        raise TellframeError(f"Nothing is painted in {database.folder} yet.")
    return written
