"""DeeperForensics-1.0 (Jiang et al., 2020). Its real class is FaceForensics++, and not its own source_videos."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.errors import DatasetError
from tellframe.datamodules.index import SPLITS, Video
from tellframe.datamodules.sets.lineage import FFPP
from tellframe.datamodules.sets.listing import Files, expecting, read_text

_REALS = "original_sequences/youtube/c23/videos"
_UNDISTORTED = "end_to_end"
_FAKE = re.compile(r"(\d{3})_([^\W_]+)(?:\.mp4)?", re.IGNORECASE)


@dataclass(kw_only=True, eq=False)
class DeeperForensics(VideoDataModule):
    """The fakes of each of `variants`, with their reals from FaceForensics++ in `ffpp_dir`."""

    title = "DeeperForensics-1.0"
    corpus = FFPP

    variants: list[str] = field(default_factory=lambda: [_UNDISTORTED])
    ffpp_dir: Path | None = None

    def _fakes_of(self, split: str) -> list[tuple[str, str]]:
        """The FaceForensics++ id and the actor of each."""
        file, fakes = self.root / "lists" / "splits" / f"{split}.txt", []
        with expecting(file, "a list of names like 000_M101.mp4"):
            for name in read_text(file).split():
                if not (match := _FAKE.fullmatch(name.rpartition("/")[2])):
                    raise ValueError(f"it has {name!r}")
                fakes.append((match[1], match[2]))
        return list(dict.fromkeys(fakes))

    def list_videos(self) -> list[Video]:
        """The fakes of the official lists, then their reals. A group is the FaceForensics++ video."""
        listed = [(split, *fake) for split in SPLITS for fake in self._fakes_of(split)]
        ffpp = Path(self.ffpp_dir or self.root).expanduser().absolute()
        reals = Files(ffpp, _REALS)
        if not reals.paths:
            raise DatasetError(
                f"No videos in {ffpp / _REALS}. The real class of {self.title} is FaceForensics++ at c23: "
                "set data.ffpp_dir to the folder that holds original_sequences."
            )
        videos = []
        for variant in self.variants:
            if not (fakes := Files(self.root, f"manipulated_videos/{variant}")).paths:
                raise DatasetError(f"No videos in {self.root}/manipulated_videos/{variant}. Check data.variants.")
            for split, target, actor in listed:
                name = f"manipulated_videos/{variant}/{target}_{actor}.mp4"
                # A distorted fake differs from its original everywhere, and not only where it is forged.
                original = reals.path(f"{_REALS}/{target}.mp4") if variant == _UNDISTORTED else None
                people = (target, actor)
                videos.append(fakes.video(name, 1, target, split, method=variant, original=original, people=people))
        splits = {video.group: video.split for video in videos}
        return videos + [reals.video(f"{_REALS}/{id_}.mp4", 0, id_, splits[id_], people=(id_,)) for id_ in splits]
