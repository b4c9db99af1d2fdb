"""Videos sorted into `real/` and `fake/`, either at the root or below `train/`, `val/` and `test/`."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tellframe.datamodules.errors import DatasetError
from tellframe.datamodules.index import SPLITS, Video
from tellframe.datamodules.sets.own import OwnVideos
from tellframe.datamodules.video.finding import SUFFIXES, scan_folder


def _named(parent: Path, *names: str) -> list[Path]:
    return sorted(path for path in parent.glob("*") if path.name.lower() in names and path.is_dir())


@dataclass(kw_only=True, eq=False)
class Folder(OwnVideos):
    """A user's own videos, labelled by the folder that they are in."""

    title = "folder"

    photos: bool = False  # whether each photograph counts, as a video of one frame; then no folder is a video

    def _videos_in(self, folder: Path, split: str | None) -> Iterator[Video]:
        label = int(folder.name.lower() == "fake")
        for path in scan_folder(folder, self.photos, frames=None if self.photos else lambda found: found != folder):
            inside, frames = path.relative_to(folder), self.frames_at(path)
            # A real and a fake of one name are taken to share their source, and stay in one split.
            group = inside if frames and inside.suffix.lower() not in SUFFIXES else inside.with_suffix("")
            yield Video(path.relative_to(self.root).as_posix(), path, label, group.as_posix(), split, made_of=frames)

    def list_videos(self) -> list[Video]:
        """Videos are told by their content, and what is passed over is logged."""
        parents = [(None, self.root), *((path.name.lower(), path) for path in _named(self.root, *SPLITS))]
        folders = [(split, folder) for split, parent in parents for folder in _named(parent, "real", "fake")]
        if not folders:
            raise DatasetError(f"No real/ or fake/ in {self.root}. Set data.root to the folder that holds them.")
        return [video for split, folder in folders for video in self._videos_in(folder, split)]
