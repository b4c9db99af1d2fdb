"""AV-Deepfake1M and its "++" release (Cai et al., 2024 and 2025): a few words of each fake are changed."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.errors import DatasetError
from tellframe.datamodules.index import Video, carve
from tellframe.datamodules.progress import listing_progress
from tellframe.datamodules.sets.listing import expecting, periods, read_json

log = logging.getLogger(__name__)

_SPLITS = {"train": "train", "val": "test"}  # its own test videos have no labels
_LABELS = {"real": 0, "audio_modified": 0, "visual_modified": 1, "both_modified": 1}
_SPEAKER = re.compile(r"(?:vox_celeb_2/|lrs3/|silent_videos/)?([^/]+)")


@dataclass(kw_only=True, eq=False)
class AVDeepfake1M(VideoDataModule):
    """Partly forged videos. Only the picture decides the label, and the official validation videos are tested."""

    title = "AV-Deepfake1M"
    rows_for_missing = False
    walks_root = False

    def _part(self, part: str) -> Iterator[Video]:
        file = self.root / f"{part}_metadata.json"
        folder = f"{part}/{part}" if (self.root / part / part).is_dir() else part  # as its archives unpack
        with expecting(file, "a JSON list with file, modify_type and visual_fake_segments"):
            for facts in listing_progress(read_json(file), file.name):
                name, label = f"{folder}/{facts['file']}", _LABELS[facts["modify_type"]]
                # No `original` is passed: the new words change the length, so the frames do not match.
                yield Video(
                    name,
                    path := self.root / name,
                    label,
                    facts["file"].rpartition("/")[0] or name,
                    _SPLITS[part],
                    facts.get("video_model") or "" if label else "",
                    present=path.is_file(),
                    segments=periods(facts["visual_fake_segments"]) if label else None,
                    people=tuple(_SPEAKER.findall(facts["file"])[:1]),
                    dataset=self.title,
                    corpus=self.title,
                    columns={"modify_type": facts["modify_type"]},
                )

    def list_videos(self) -> list[Video]:
        """A group is a real clip and its fakes."""
        if not (parts := [part for part in _SPLITS if (self.root / f"{part}_metadata.json").is_file()]):
            raise DatasetError(
                f"No train_metadata.json or val_metadata.json in {self.root}. Set data.root to the folder that holds "
                "them. The test videos have no labels: score those with `tellframe detect`."
            )
        listed = [video for part in parts if (self.root / part).is_dir() for video in self._part(part)]
        tested = {video.group for video in listed if video.split == "test"}
        videos = [video for video in listed if video.split == "test" or video.group not in tested]
        if len(videos) < len(listed):
            log.warning(
                f"{len(listed) - len(videos)} training videos have the source of a tested one, and are left out."
            )
        return videos

    @cached_property
    def _asked(self) -> list[Video]:
        """Validation takes whole speakers."""
        videos = [video for video in self.listed if video.present]
        speakers = carve([replace(video, group=video.people[0]) for video in videos], "train", "val", self.held_out)
        return [replace(v, split="val") if s.split == "val" else v for v, s in zip(videos, speakers, strict=True)]
