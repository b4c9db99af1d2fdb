"""For other toolkits' lists, which name frames where they once were, and videos in several splits."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from tellframe.datamodules.errors import DatasetError
from tellframe.datamodules.index import SPLITS, Video, carve
from tellframe.datamodules.sets.lineage import FFPP

log = logging.getLogger(__name__)

Parts = tuple[str, ...]
_LEAST_PARTS = 2  # `frames` alone would fit every method's folder


def by_folder(paths: Iterable[str]) -> dict[Parts, tuple[str, ...]]:
    """The names of the listed files in each folder. Paths may be written as on Windows."""
    names = defaultdict(list)
    for path in paths:
        folder, _, name = path.strip().replace("\\", "/").rpartition("/")
        names[folder].append(name)
    return {tuple(part for part in folder.split("/") if part != "."): tuple(of) for folder, of in names.items()}


class Relocator:
    """Finds listed folders on this machine: by the longest end of their path that lies in one of `places`."""

    def __init__(self, root: Path, places: Sequence[Path]) -> None:
        self.root, self.places = root, [place for place in places if place.is_dir()]
        self._parents: dict[Parts, Path] = {}

    def _find(self, parts: Parts) -> Path:
        ends = (parts[start:] for start in range(max(len(parts) - _LEAST_PARTS, 0) + 1))
        tried = (place.joinpath(*end) for end in ends for place in self.places)
        return next((folder for folder in tried if folder.is_dir()), self.root / "/".join(parts))

    def __call__(self, parts: Parts) -> tuple[str, Path]:
        """A video's name, and its folder, which may not exist."""
        if parts[:-1] not in self._parents:
            self._parents[parts[:-1]] = self._find(parts[:-1])
        folder = self._parents[parts[:-1]].joinpath(*parts[-1:])
        return folder.as_posix().removeprefix(f"{self.root.as_posix()}/"), folder


def _split_of_each(videos: list[Video]) -> dict[str, str | None]:
    """For the videos of one class."""
    train, val, test = ({video.name for video in videos if video.split == split} for split in SPLITS)
    names = [video.name for video in videos]
    if train == test and (train or not val):  # the toolkit knows no split, and may have written every video under each
        return dict.fromkeys(names)
    val = set() if val - test == train - test else val
    return {name: "test" if name in test else "val" if name in val else "train" for name in names}


def with_pairs_together(videos: list[Video]) -> list[Video]:
    """FaceForensics++ swaps two people's faces both ways, so a split that is yet to be made must not part them."""
    unsettled = (None,) if any(video.split == "val" for video in videos) else (None, "train")
    loose = {video.name for video in videos if video.corpus == FFPP and video.split in unsettled}
    first = {person: min(v.people) for v in videos if v.name in loose and len(v.people) == 2 for person in v.people}
    return [replace(v, group=first.get(v.group, v.group)) if v.name in loose else v for v in videos]


def in_one_split_each(listed: list[Video], title: str, share: float) -> list[Video]:
    """Each video once. One that is tested is only tested, and a validation split that repeats another is dropped."""
    once: dict[str, Video] = {}
    for video in listed:
        if once.setdefault(video.name, video).label != video.label:
            raise DatasetError(f"The lists of {title} call {video.name} both real and fake.")
    splits = _split_of_each([v for v in listed if not v.label]) | _split_of_each([v for v in listed if v.label])
    if len({once[name].label for name, split in splits.items() if split == "val"}) < 2 and "train" in splits.values():
        splits = {name: "train" if split == "val" else split for name, split in splits.items()}
    if moved := len({v.name for v in listed if v.split != "test" and splits[v.name] == "test"}):
        log.warning(
            f"The lists of {title} put {moved} test videos in training or validation too. They are only tested."
        )
    videos = [replace(video, split=splits[name]) for name, video in sorted(once.items())]
    if not (of_group := {video.group: video.split for video in videos if video.split}):
        return with_pairs_together(videos)
    videos = [video if video.split else replace(video, split=of_group.get(video.group)) for video in videos]
    for split in ("test", "val"):  # where one class has splits and the other has none
        if split in of_group.values():
            videos = carve(videos, None, split, share)
    return with_pairs_together(videos)
