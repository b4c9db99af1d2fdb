"""The generated data set, read through the Celeb-DF index."""

import logging
from dataclasses import dataclass

from platformdirs import user_cache_path

from tellframe.datamodules.index import Video
from tellframe.datamodules.sets.celebdf import CelebDF
from tellframe.datamodules.sets.drawn.dataset import generate

log = logging.getLogger(__name__)


@dataclass(kw_only=True, eq=False)
class Demo(CelebDF):
    """Drawn people, kept in the user's cache folder unless `root` is set."""

    title = "generated demo data"
    generated = True

    def __post_init__(self) -> None:
        self.root = self.root or user_cache_path("tellframe") / "demo"
        super().__post_init__()

    def list_videos(self) -> list[Video]:
        """Draws the videos first, if they are not there yet."""
        log.warning("The demo checks the pipeline on drawn faces. It is no detector for real footage.")
        generate(self.root)
        return super().list_videos()
