"""Videos sorted into `real/` and `fake/`, either at the root or below `train/`, `val/` and `test/`."""

from dataclasses import dataclass
from pathlib import Path

from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.errors import DatasetError
from tellframe.datamodules.index import SPLITS, Video
from tellframe.datamodules.video.finding import scan_folder


def _named(parent: Path, *names: str) -> list[Path]:
    return sorted(path for path in parent.glob("*") if path.name.lower() in names and path.is_dir())


@dataclass(kw_only=True, eq=False)
class Folder(VideoDataModule):
    """A user's own videos, labelled by the folder that they are in."""

    title = "folder"

    photos: bool = False  # whether each photograph counts too, as a video of one frame

    def list_videos(self) -> list[Video]:
        """Videos are told by their content, and what is passed over is logged."""
        parents = [(None, self.root), *((path.name.lower(), path) for path in _named(self.root, *SPLITS))]
        folders = [(split, folder) for split, parent in parents for folder in _named(parent, "real", "fake")]
        if not folders:
            raise DatasetError(f"No real/ or fake/ in {self.root}. Set data.root to the folder that holds them.")
        return [
            # A real and a fake of one name are taken to share their source, and stay in one split.
            Video(
                path.relative_to(self.root).as_posix(),
                path,
                int(folder.name.lower() == "fake"),
                path.relative_to(folder).with_suffix("").as_posix(),
                split,
            )
            for split, folder in folders
            for path in scan_folder(folder, self.photos)
        ]
