"""Any videos, listed with their labels in a CSV file."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from tellframe.datamodules.index import Video
from tellframe.datamodules.sets.manifest_rows import read_manifest
from tellframe.datamodules.sets.own import OwnVideos


@dataclass(kw_only=True, eq=False)
class Manifest(OwnVideos):
    """Relative paths in the file `manifest` start at `root`, which is by default the file's folder."""

    title = "manifest"
    walks_root = False

    manifest: Path = field(kw_only=False)
    root: Path = None  # type: ignore[assignment]  # by default the folder of the manifest

    def __post_init__(self) -> None:
        self.manifest = Path(str(self.manifest)).expanduser().absolute()
        self.root = self.root or self.manifest.parent
        super().__post_init__()

    def list_videos(self) -> list[Video]:
        """In the order of the rows. A row that cannot be understood is an error that names it."""
        return [replace(v, made_of=self.frames_at(v.path)) for v in read_manifest(self.manifest, self.root)]
