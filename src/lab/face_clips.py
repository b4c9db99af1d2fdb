"""From a data set's settings to the face clips that people are shown."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.clips.people import forged_tracks, labelled_rows
from tellframe.datamodules.clips.selection import long_stretches
from tellframe.datamodules.faces.entry import StoreEntry, Track
from tellframe.datamodules.index import Video
from tellframe.datamodules.video.writer import VideoWriter
from tellframe.engine.configuration import build, compose
from tellframe.files import replacing

log = logging.getLogger(__name__)


class FaceClip(NamedTuple):
    """The longest unbroken view of a face in a video; in a fake, of a forged face."""

    video: Video
    entry: StoreEntry
    track: Track
    rows: range

    @property
    def times_s(self) -> np.ndarray:
        """(len(rows),) from the clip's first frame."""
        return self.track.times_s[self.rows] - self.track.times_s[self.rows[0]]


def open_data(settings: Sequence[str]) -> VideoDataModule:
    """The data set that `tellframe train` would read with these settings."""
    return build(compose("train", settings), "data")


def videos_of(data: VideoDataModule, split: str) -> list[Video]:
    """Those of a split, or of "all", whose files are there."""
    return [video for video in (data.listed if split == "all" else data.splits[split]) if video.present]


def find_face_clips(data: VideoDataModule, videos: list[Video]) -> Iterator[FaceClip]:
    """One for each video, storing its faces if need be. A video with none is logged and left out."""
    for video, stored in zip(videos, data.fill_store(videos, training=True), strict=True):
        entry = stored.entry
        found = [
            FaceClip(video, entry, track, rows)
            for track in map(entry.track, forged_tracks(stored, video) if video.label else range(entry.track_count))
            for rows in long_stretches(track, 2, labelled_rows(video, track))
        ]
        if found:
            yield max(found, key=lambda footage: len(footage.rows))
        else:
            log.warning(f"Left out {video.name}: {entry.reason or 'nothing tells which of its faces is forged'}")


def write_clip(path: Path, frames: Iterable[np.ndarray], size: int, fps: int) -> None:
    """H.264 4:2:0, which browsers play, fine enough to keep the artifacts."""
    with replacing(path) as draft, VideoWriter(draft, size, size, fps, crf="12", g="15", preset="veryfast") as writer:
        for frame in frames:
            writer.write(frame)
