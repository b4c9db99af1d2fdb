"""What the readers of a user's own videos share."""

import math
from dataclasses import dataclass
from pathlib import Path

from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.errors import TellframeError, check_choice
from tellframe.datamodules.index import FrameFolder
from tellframe.datamodules.sets.lineage import BY_FILE_NAME


@dataclass(kw_only=True, eq=False)
class OwnVideos(VideoDataModule):
    """Any of them may be a folder of numbered pictures, in place of a file."""

    corpus = BY_FILE_NAME

    cropped: bool | None = None  # whether those pictures are face crops already; None tells it from each folder
    fps: float = 25.0  # of the videos that they were taken from

    def _apply_options(self) -> None:
        super()._apply_options()
        check_choice("data.cropped", self.cropped, (True, False, None))
        if not (isinstance(self.fps, int | float) and 0 < self.fps < math.inf):
            raise TellframeError(f"data.fps must be a number above 0, not {self.fps!r}.")

    def frames_at(self, path: Path) -> FrameFolder | None:
        """What a reader opens, if `path` is a folder."""
        return FrameFolder(path, self.cropped, self.fps) if path.is_dir() else None
