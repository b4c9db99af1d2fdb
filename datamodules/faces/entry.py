"""What the store holds for one video: `entry.json`, and for each track a video of crops and its arrays."""

import json
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from tellframe.datamodules.errors import TellframeError

STORE_FORMAT = 1


@dataclass(frozen=True)
class Track:
    """One person in one shot. Row i of each array belongs to frame i of the crop video."""

    video: Path
    frames: np.ndarray  # (N,) frame numbers in the source video; those where the face is hidden are absent
    times_s: np.ndarray  # (N,)
    points: np.ndarray  # (N, 7, 2) box corners and landmarks, in pixels of the frame
    matrices: np.ndarray  # (N, 3, 3) from points of the crop to points of the frame
    motion: np.ndarray  # (N,) RMS flow into each frame
    sharpness: np.ndarray  # (N,)
    stretches: np.ndarray  # (M, 2) first row and row past the last of each unbroken run

    def save(self) -> None:
        np.savez(self.video.with_suffix(".npz"), **{f.name: getattr(self, f.name) for f in fields(self)[1:]})

    @classmethod
    def load(cls, video: Path) -> Self:
        with np.load(video.with_suffix(".npz")) as arrays:
            return cls(video, **arrays)


@dataclass(frozen=True)
class Entry:
    folder: Path
    status: str = "ok"
    reason: str = ""  # why the status is not "ok"
    damage: str = ""  # set when part of the video could not be read
    frames: int = 0
    length_s: float = 0.0
    width: int = 0
    height: int = 0
    track_count: int = 0

    def track(self, number: int) -> Track:
        return Track.load(self.folder / f"track{number}.mp4")

    @cached_property
    def tracks(self) -> list[Track]:
        return [self.track(number) for number in range(self.track_count)]

    def save(self) -> None:
        facts = {name: value for name, value in asdict(self).items() if name != "folder"}
        (self.folder / "entry.json").write_text(json.dumps({"format": STORE_FORMAT, **facts}))

    @classmethod
    def load(cls, folder: Path) -> Self:
        facts = json.loads((folder / "entry.json").read_text())
        if facts.pop("format") > STORE_FORMAT:
            raise TellframeError(f"{folder} was written by a newer tellframe. Upgrade, or set another data.cache.")
        return cls(folder, **facts)
