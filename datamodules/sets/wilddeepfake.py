"""WildDeepfake (Zi et al., 2020): face crops inside tar files."""

import json
import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.errors import DatasetError, VideoError
from tellframe.datamodules.faces.keys import file_stamp
from tellframe.datamodules.index import ImageSequence, Video
from tellframe.datamodules.video.archives import list_sequences

log = logging.getLogger(__name__)

_FOLDERS = {
    f"{kind}_{split}": (label, split) for split in ("train", "test") for label, kind in enumerate(("real", "fake"))
}
_LISTING_FORMAT = 1


@dataclass(kw_only=True, eq=False)
class WildDeepfake(VideoDataModule):
    """Each sequence of crops counts as a video, read straight from its archive."""

    title = "WildDeepfake"
    full_size = 7314

    def _sequences(self, archive: Path) -> list[ImageSequence]:
        """A tar file has no table of contents, so what one pass finds is kept beside the store."""
        memo = self.store.root / f"listings-v{_LISTING_FORMAT}" / f"{file_stamp(archive)}.json"
        with suppress(FileNotFoundError, ValueError):  # one that a kill cut short is made again
            return [ImageSequence(archive, *fields) for fields in json.loads(memo.read_bytes())]
        sequences = list_sequences(archive)
        if not sequences:
            raise DatasetError(f"{archive} should hold images named like 1/real/20/300.png, and holds none.")
        memo.parent.mkdir(parents=True, exist_ok=True)
        memo.write_text(json.dumps([sequence[1:] for sequence in sequences]))
        return sequences

    def list_videos(self) -> list[Video]:
        """The first call reads every archive through. A group is an archive."""
        found = (path for folder in _FOLDERS for path in sorted((self.root / folder).glob("[!.]*")))
        archives = [path for path in found if path.name.lower().endswith((".tar.gz", ".tar", ".tgz"))]
        if not archives:
            raise DatasetError(f"No tar files in {self.root}/{{{','.join(_FOLDERS)}}}. Set data.root to their parent.")
        videos = []
        for archive in tqdm(archives, "Listing archives", unit="file", delay=1):
            (label, split), name = _FOLDERS[archive.parent.name], f"{archive.parent.name}/{archive.name}"
            try:
                videos += [
                    Video(f"{name}/{sequence.folder}", archive, label, name, split, made_of=sequence)
                    for sequence in self._sequences(archive)
                ]
            except VideoError as error:
                log.warning(f"{name}: {error}")
                videos.append(Video(name, archive, label, name, split))  # its row will say that it is unreadable
        return videos
