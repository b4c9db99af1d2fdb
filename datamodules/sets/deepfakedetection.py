"""DeepFakeDetection (Google and Jigsaw, 2019), which ships inside FaceForensics++."""

import re
from dataclasses import dataclass

from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.errors import DatasetError, check_choice
from tellframe.datamodules.index import Video
from tellframe.datamodules.sets.ffpp import QUALITIES
from tellframe.datamodules.sets.listing import Files

_METHOD = "DeepFakeDetection"
_FAKE = re.compile(r"(\d+)_(\d+)__(.+)__[^_]+")


@dataclass(kw_only=True, eq=False)
class DeepFakeDetection(VideoDataModule):
    """Paid actors and their face swaps, at one `quality`. It has no official split."""

    title = _METHOD

    quality: str = "c23"

    def list_videos(self) -> list[Video]:
        """The videos that are on disk. A group is one actor in one scene."""
        check_choice("data.quality", self.quality, QUALITIES)
        actors, forged = f"original_sequences/actors/{self.quality}/videos", f"manipulated_sequences/{_METHOD}"
        reals, masks = Files(self.root, actors), Files(self.root, f"{forged}/masks/videos")
        videos = [
            Video(name, path, 0, path.stem, people=(path.stem.partition("__")[0],))
            for name, path in reals.paths.items()
        ]
        for name, path in Files(self.root, f"{forged}/{self.quality}/videos").paths.items():
            if not (match := _FAKE.fullmatch(path.stem)):
                raise DatasetError(f"{path} should be named like 01_11__kitchen_pan__4OJNJLOO.mp4.")
            group = f"{match[1]}__{match[3]}"
            original, mask = reals.path(f"{actors}/{group}.mp4"), masks.path(f"{forged}/masks/videos/{path.name}")
            videos.append(Video(name, path, 1, group, None, _METHOD, original, mask, people=(match[1], match[2])))
        return videos
