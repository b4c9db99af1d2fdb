"""KoDF (Kwon et al., 2021)."""

import logging
from dataclasses import dataclass, field

from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.errors import DatasetError, check_choice
from tellframe.datamodules.index import Video
from tellframe.datamodules.sets.listing import Files

log = logging.getLogger(__name__)

METHODS = ("dfl", "dffs", "fsgan", "fo", "audio-driven")


@dataclass(kw_only=True, eq=False)
class KoDF(VideoDataModule):
    """The reals, and the fakes of `methods`. It has no official split."""

    title = "KoDF"

    methods: list[str] = field(default_factory=lambda: list(METHODS))

    def list_videos(self) -> list[Video]:
        """The videos that are on disk. A group is a person."""
        for method in self.methods:
            check_choice("data.methods", method, METHODS)
        if not any((self.root / folder).is_dir() for folder in ("original_videos", "synthesized_videos")):
            raise DatasetError(
                f"No original_videos/ or synthesized_videos/ in {self.root}. Set data.root to the folder with them."
            )
        videos = []
        for name, path in Files(self.root).paths.items():
            top, second, *_ = *name.split("/"), ""
            method = second if top == "synthesized_videos" else ""
            if method and method not in METHODS:
                raise DatasetError(f"{path} should be below one of synthesized_videos/{{{','.join(METHODS)}}}/.")
            if top == "original_videos" or method in self.methods:
                person = path.stem.partition("_")[0]
                videos.append(Video(name, path, int(bool(method)), person, method=method, people=(person,)))
        log.warning("KoDF's real videos are longer than its fakes, so length gives the label away.")
        return videos
