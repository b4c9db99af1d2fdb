"""What the store holds for one video: `entry.json`, and for each track a folder with its crops and arrays."""

import json
from dataclasses import asdict, dataclass, fields
from functools import lru_cache
from pathlib import Path
from typing import Self

import numpy as np

from tellframe.datamodules.errors import TellframeError

STORE_FORMAT = 1


def track_folder(parent: Path, number: int) -> Path:
    """Where an entry, or a folder of crops aligned with it, keeps a track. Numbers start at 0."""
    return parent / f"track{number}"


@dataclass(frozen=True)
class Track:
    """One person in one shot. Row i of each array belongs to crop i."""

    folder: Path
    frames: np.ndarray  # (N,) frame numbers in the source video; those where the face is hidden are absent
    times_s: np.ndarray  # (N,)
    points: np.ndarray  # (N, 7, 2) box corners and landmarks, in pixels of the frame
    matrices: np.ndarray  # (N, 3, 3) from points of the crop to points of the frame
    motion: np.ndarray  # (N,) RMS flow into each frame
    sharpness: np.ndarray  # (N,)
    stretches: np.ndarray  # (M, 2) first row and row past the last of each unbroken run

    def save(self) -> None:
        """Write the arrays beside the crops."""
        np.savez(self.folder / "track.npz", **{f.name: getattr(self, f.name) for f in fields(self)[1:]})


def _load_track(folder: Path, _changed_ns: int) -> Track:
    with np.load(folder / "track.npz") as arrays:
        return Track(folder, **arrays)


# Scoring asks for a track again for each chunk of it, and the arrays of an hour's track take 20 MB. Those of a
# photograph take 2 kB, and loading them for every draw would cost as much as decoding it.
_load_long, _load_short = lru_cache(maxsize=2)(_load_track), lru_cache(maxsize=2**15)(_load_track)
_SHORT_BYTES = 4096


@dataclass(frozen=True)
class StoreEntry:
    """One video's outcome. `frames`, `length_s` and the size in pixels are of the whole video, as a player shows it."""

    folder: Path
    status: str = "ok"
    reason: str = ""  # why the status is not "ok"
    damage: str = ""  # set when part of the video could not be read
    frames: int = 0
    length_s: float = 0.0
    width: int = 0
    height: int = 0
    track_count: int = 0
    gaps: int = 0  # in a folder of frames: how many do not follow the one before

    def track(self, number: int) -> Track:
        """Load one track's arrays. Its crops stay on disk, for `read_crops`."""
        folder = track_folder(self.folder, number)
        file = (folder / "track.npz").stat()
        return (_load_short if file.st_size < _SHORT_BYTES else _load_long)(folder, file.st_ctime_ns)

    @property
    def tracks(self) -> list[Track]:
        """Every track, loaded afresh."""
        return [self.track(number) for number in range(self.track_count)]

    def why_unscored(self, frame_count: int) -> tuple[str, str]:
        """The status and reason, if no track is scored. `frame_count` is the frames that a decision needs."""
        if self.status != "ok":
            return self.status, self.reason
        needed = f"the {frame_count} frames in a row that this detector needs"
        if self.gaps:
            return "gaps", f"the frames have gaps, so they are not a clip: no face is seen in {needed}"
        return "too_brief", f"no face stays in view for {needed}"

    def save(self) -> None:
        """Write `entry.json`. The tracks save themselves."""
        facts = {name: value for name, value in asdict(self).items() if name != "folder"}
        if not self.gaps:  # earlier releases can then share the store
            del facts["gaps"]
        (self.folder / "entry.json").write_text(json.dumps({"format": STORE_FORMAT, **facts}))

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Raises TellframeError if a later release wrote `folder`."""
        facts = json.loads((folder / "entry.json").read_text())
        if facts.pop("format") > STORE_FORMAT:
            raise TellframeError(f"{folder} was written by a newer tellframe. Upgrade, or set another data.cache.")
        return cls(folder, **facts)
