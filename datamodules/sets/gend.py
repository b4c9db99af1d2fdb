"""GenD's processed data (Yermakov et al., 2026): face crops, and text files that list them."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.errors import DatasetError
from tellframe.datamodules.index import SPLITS, FrameFolder, Video
from tellframe.datamodules.progress import listing_progress
from tellframe.datamodules.sets.frame_lists import Parts, Relocator, by_folder, in_one_split_each
from tellframe.datamodules.sets.lineage import corpus_in, lineage
from tellframe.datamodules.sets.listing import choose_subset, read_text
from tellframe.datamodules.video.numbering import pictures_among

_METHODS = {"DF": "Deepfakes", "F2F": "Face2Face", "FS": "FaceSwap", "NT": "NeuralTextures"}
_METHODS |= {"fake": "", "Celeb-synthesis": ""}


def _words(name: str) -> list[str]:
    return re.split(r"[^a-z0-9]+", name.lower())


def _split_of(file: Path) -> str | None:
    """As in test/DF.txt, my-val/real.txt and train-fake.txt."""
    words = _words(f"{file.stem} {file.parent.name}")
    return next((word for word in words if word in SPLITS), None)


def _lists_in(place: Path) -> list[Path]:
    if not place.exists():
        raise DatasetError(f"There is no {place}. data.lists takes text files of paths, or folders of them.")
    return sorted(place.rglob("[!.]*.txt")) if place.is_dir() else [place]


def _lists_frames(file: Path) -> bool:
    with suppress(DatasetError, OSError):
        return bool(pictures_among(line.strip().lstrip(".") for line in read_text(file).strip().splitlines()[:1]))
    return False


@dataclass(kw_only=True, eq=False)
class GenD(VideoDataModule):
    """The lists of one `subset` of config/datasets, or those in `lists`. Without any, its folders are read."""

    title = "GenD"
    walks_root = False

    subset: str | None = None
    lists: list[Path] = field(default_factory=list)

    def _video(self, name: str, folder: Path, parts: Parts, split: str | None, frames: Parts = ()) -> Video:
        """`parts` ends in the data set, the method or kind of real, and the video."""
        fake = "real" not in _words(source := parts[-2])
        return Video(
            name,
            folder,
            int(fake),
            split=split,
            method=_METHODS.get(source, source) if fake else "",
            present=folder.is_dir(),
            made_of=FrameFolder(folder, cropped=True, names=frames),
            **lineage(folder.name, corpus_in(parts[-3:-1]) or "".join(parts[-3:-2]) or self.title),
        )

    @property
    def _home(self) -> Path:
        """The checkout, even where the root is its `datasets` or a folder in that."""
        inside = (folder.parent for folder in (self.root, self.root.parent) if folder.name == "datasets")
        return self.root if (self.root / "datasets").is_dir() else next(inside, self.root)

    def _from_lists(self, files: Iterable[Path]) -> Iterator[Video]:
        return (video for file in files for video in self._from_list(file))

    def _from_list(self, file: Path) -> Iterator[Video]:
        relocate = Relocator(self.root, [self.root, self._home / "datasets", file.parent.absolute(), self.root.parent])
        for parts, frames in by_folder(filter(str.strip, read_text(file).splitlines())).items():
            if len(parts) < 2 or not pictures_among(frames):
                raise DatasetError(
                    f"{file} should list frames like datasets/FF/DF/000_003/000.png, and has "
                    f"{'/'.join([*parts, frames[0]])[:200]!r}."
                )
            yield self._video(*relocate(parts), parts, _split_of(file), frames)

    def _of_subset(self) -> Iterator[Video]:
        with_lists = {folder.name: folder for folder in self._home.glob("config/datasets/[!.]*/")}
        without = {folder.name: folder for folder in self._home.glob("datasets/[!.]*/")}
        if not with_lists and not without:
            raise DatasetError(
                f"No config/datasets/ or datasets/ in {self.root}. Set data.root to the folder that holds them, "
                "or name the text files in data.lists."
            )
        named = self.root.name if self.root in without.values() else None
        subset = choose_subset(self.subset or named, without | with_lists, self.root)
        self.title = f"{subset} (GenD)"
        if subset in with_lists:
            yield from self._from_lists(_lists_in(with_lists[subset]))
            return
        # Lists that are kept elsewhere still hold the splits.
        near = (file for depth in range(4) for file in sorted(self._home.glob("[!.]*/" * depth + "[!.]*.txt")))
        if listed := [v for v in self._from_lists(filter(_lists_frames, near)) if subset in v.path.parts]:
            yield from listed
            return
        for folder in sorted(without[subset].glob("[!.]*/[!.]*/")):
            yield self._video(folder.relative_to(self.root, walk_up=True).as_posix(), folder, folder.parts, None)

    def _listed(self) -> Iterator[Video]:
        given = [self.lists] if isinstance(self.lists, str | Path) else self.lists
        places = [path if (path := Path(name).expanduser()).exists() else self.root / path for name in given]
        return self._from_lists(file for place in places for file in _lists_in(place)) if places else self._of_subset()

    def list_videos(self) -> list[Video]:
        """Each video once, in the split that its list is named for. A folder with the word `real` holds the reals."""
        listed = list(listing_progress(self._listed(), "GenD"))
        return in_one_split_each(listed, self.title, self.held_out)
