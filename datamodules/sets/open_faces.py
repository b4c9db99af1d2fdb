"""Openly licensed real faces, on which the shipped detector is trained. docs/model-card.md says how to lay them out."""

import csv
from dataclasses import dataclass

from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.index import PHOTO_SUFFIXES, Video
from tellframe.datamodules.sets.listing import expecting
from tellframe.datamodules.video.finding import find_videos

# Named one by one: a copy that has been through a spreadsheet has dates in place of the children's ages.
_ADULTS = frozenset({"20-29", "30-39", "40-49", "50-59", "60-69", "more than 70"})
_LEAST_BYTES = 6000  # the smaller of FairFace's JPEGs are blurred enlargements of tiny faces


@dataclass(kw_only=True, eq=False)
class OpenFaces(VideoDataModule):
    """FairFace's adults, whose validation photographs are tested on, and whatever real faces lie in other folders."""

    title = "open faces"

    fairface_photos: int | None = None

    def _fairface(self, part: str, split: str) -> list[Video]:
        labels, videos = self.root / "fairface" / f"fairface_label_{part}.csv", []
        with expecting(labels, "FairFace's labels"), labels.open(encoding="utf-8-sig") as file:
            for row in csv.DictReader(file):
                path = self.root / (name := f"fairface/{row['file']}")
                if row["age"] in _ADULTS and path.is_file() and path.stat().st_size >= _LEAST_BYTES:
                    videos.append(Video(name, path, 0, name, split))
        return videos

    def list_videos(self) -> list[Video]:
        """All are real."""
        videos = self._fairface("train", "train")[: self.fairface_photos] + self._fairface("val", "test")
        for folder in sorted(path for path in self.root.glob("[!.]*/") if path.name != "fairface"):
            for path in find_videos(folder, photos=True):
                # Several videos of a corpus show one person, so its videos are one group.
                group = path.stem if path.suffix.lower() in PHOTO_SUFFIXES else folder.name
                videos.append(Video(path.relative_to(self.root).as_posix(), path, 0, group, "train"))
        return videos
