"""What a data set lists, and how it is split where its authors have not done so."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

SPLITS = ("train", "val", "test")
PHOTO_SUFFIXES = frozenset({".avif", ".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})
_STAMP_ERROR_S = 1e-3  # some containers round time stamps to milliseconds

Segments = tuple[tuple[float, float], ...]


class Splice(NamedTuple):
    """The frames of `fake` within `ranges`, and those of `original` elsewhere."""

    fake: Path
    original: Path
    ranges: tuple[tuple[int, int], ...]  # first frame, counted from 0, and frame past the last


class ImageSequence(NamedTuple):
    """Face crops with numbered names, in one folder of a tar file."""

    archive: Path
    folder: str
    start: int  # where in the uncompressed archive its first image's header begins
    images: int
    size_bytes: int


class Photo(NamedTuple):
    """A photograph, which counts as a video of one frame."""

    path: Path


class FrameFolder(NamedTuple):
    """Numbered pictures, which count as a video."""

    folder: Path
    cropped: bool | None = None  # whether they are face crops already; None tells it from the pictures
    fps: float = 25.0  # numbers in a second
    names: tuple[str, ...] = ()  # the only pictures that count, where a list names them


VideoInput = Path | Splice | ImageSequence | Photo | FrameFolder


@dataclass(frozen=True)
class Video:
    """One video as its data set lists it. Nothing has been opened yet."""

    name: str  # unique in the data set: its path below the root
    path: Path
    label: int  # 1 = fake
    group: str  # the source video, shared by a real and the fakes made from it
    split: str | None = None  # None where the data set names none
    method: str = ""  # the forgery method
    original: Path | None = None  # the real video that a fake matches frame by frame
    mask: Path | None = None  # a video that is white where this one is forged
    present: bool = True  # False for one that is listed and was not downloaded
    segments: Segments | None = None  # the forged stretches in seconds; None where the whole video has its label
    people: tuple[str, ...] = ()  # whose face or body it shows, where the data set says
    made_of: Splice | ImageSequence | FrameFolder | None = None  # where it is not simply the file at `path`
    dataset: str = ""  # the name of its data set, which the data module fills in
    corpus: str | None = None  # where `group` is a name; by default its data module's
    columns: Mapping[str, str] = field(default_factory=dict, compare=False)  # what else its list says, by heading

    @property
    def footage(self) -> VideoInput:
        """What a reader opens to get its frames."""
        return self.made_of or (Photo(self.path) if self.path.suffix.lower() in PHOTO_SUFFIXES else self.path)


def forged_at(video: Video, times_s: ArrayLike) -> np.ndarray:
    """Whether the frame shown at each time is forged. A segment holds its start and not its end."""
    times = np.asarray(times_s, dtype=float) + _STAMP_ERROR_S
    forged = np.full(times.shape, bool(video.label) and video.segments is None)
    for start_s, end_s in video.segments or ():
        forged |= (start_s <= times) & (times < end_s)
    return forged


def carve(videos: list[Video], source: str | None, target: str, share: float) -> list[Video]:
    """Move whole groups from split `source` to `target`, until it has `share` of each class.

    The order comes from the groups' names, so the split depends neither on the seed nor on the file system.
    """
    groups: dict[str, Counter[int]] = defaultdict(Counter)
    total: Counter[int] = Counter()
    for video in videos:
        if video.split == source and video.present:
            groups[video.group][video.label] += 1
            total[video.label] += 1
    taken: Counter[int] = Counter()
    moved = set()
    for group in sorted(groups, key=lambda name: hashlib.sha256(ascii((target, name)).encode()).digest()):
        counts = groups[group]
        wanted = any(taken[label] < share * total[label] for label in counts)
        if wanted and all(taken[label] + count < total[label] for label, count in counts.items()):
            taken += counts
            moved.add(group)
    return [replace(v, split=target) if v.split == source and v.group in moved else v for v in videos]


def complete_splits(videos: list[Video], share: float) -> list[Video]:
    """Fill in what training needs and the data set does not name: a test split, then a validation split."""
    of_group = {video.group: split for split in SPLITS for video in videos if video.split == split}
    videos = [replace(v, split=of_group[v.group]) if not v.split and v.group in of_group else v for v in videos]
    named = {video.split for video in videos}
    if "test" not in named:
        videos = carve(videos, None if None in named else "train", "test", share)
    videos = [replace(video, split="train") if video.split is None else video for video in videos]
    return videos if "val" in named else carve(videos, "train", "val", share)


def without_later_originals(videos: list[Video]) -> list[Video]:
    """Celeb-DF trains on fakes of some of its test videos. Pairing them would bring those into training."""
    stage = {video.path: SPLITS.index(video.split or "train") for video in videos}
    return [replace(v, original=None) if v.original and stage.get(v.original, 0) > stage[v.path] else v for v in videos]
