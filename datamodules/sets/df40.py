"""DF40 (Yan et al., 2024). Its folders are read, because the paths in its JSON files seldom match them."""

import logging
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.errors import DatasetError, check_choice
from tellframe.datamodules.index import FrameFolder, Video
from tellframe.datamodules.progress import listing_progress
from tellframe.datamodules.sets.bench_folders import ffpp_splits
from tellframe.datamodules.sets.celebdf import TEST_LIST, read_test_list
from tellframe.datamodules.sets.deepfakebench import json_entries
from tellframe.datamodules.sets.frame_lists import with_pairs_together
from tellframe.datamodules.sets.lineage import CELEB_DF, FFPP, lineage
from tellframe.datamodules.video.finding import BESIDE_FRAMES
from tellframe.datamodules.video.numbering import pictures_among

log = logging.getLogger(__name__)

_DOMAINS = {"ff": "ff", "cdf": "cdf", "cdfv2": "cdf"}
_CORPORA = {"ff": FFPP, "cdf": CELEB_DF}
_INSIDE_A_METHOD = {*_DOMAINS, "frames"}
# The insides of the reals' folders, and DeepfakeBench's other sets, which often lie beside DF40.
_NO_METHOD = re.compile(
    r"\w+_sequences|(Celeb|YouTube)-(real|synthesis|DF-v1)|DFDCP?|UADFV|DeeperForensics.*|ff|cdf|frames"
)
_STILLS = {"vqgan", "stylegan2", "stylegan3", "styleganxl", "sd2.1", "ddim", "ddpm", "rddm", "pixart", "dit", "sit"}
_STILLS |= {"midjourney", "whichisreal", "whichfaceisreal", "collabdiff", "e4e", "stargan", "starganv2", "styleclip"}
_OWN_VIDEOS = {"deepfacelab", "heygen"}
_REALS = {"ff": ["original_sequences/youtube/c23"], "cdf": ["Celeb-real", "YouTube-real"]}
_SIDE_FOLDERS = (*BESIDE_FRAMES, "__MACOSX")
_DEPTH = 4  # of a method's folder below the root


def _children(folder: Path) -> list[Path]:
    return [child for child in sorted(folder.glob("[!.]*/")) if child.name not in _SIDE_FOLDERS]


def _homes(folder: Path, depth: int = _DEPTH) -> Iterator[tuple[str, Path]]:
    """Each method's name and folder. A folder of reals is called by its domain."""
    children = _children(folder)
    names = {child.name.lower() for child in children}
    if "original_sequences" in names:
        yield "ff", folder
    if "celeb-real" in names:
        yield "cdf", folder
    name = folder.name.lower()
    # A root with real/ and fake/ in it may only sort the downloads.
    brings_reals = "fake" in names and (depth < _DEPTH or name.removesuffix("_new") in _OWN_VIDEOS)
    if name not in ("real", "reals") and (names & _INSIDE_A_METHOD or brings_reals or name in _STILLS):
        yield folder.name.removesuffix("_new"), folder
    elif depth:
        for child in children:
            if not _NO_METHOD.fullmatch(child.name):
                yield from _homes(child, depth - 1)


def _picture_folders(home: Path) -> Iterator[tuple[Path, list[str]]]:
    for parent, folders, names in os.walk(home, followlinks=True):
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _SIDE_FOLDERS)
        if pictures := pictures_among(names):
            yield Path(parent), sorted(pictures)


@dataclass(kw_only=True, eq=False)
class DF40(VideoDataModule):
    """The `methods` that are there, or those named. The reals of the domains `ff` and `cdf` are in `real_dir`."""

    title = "DF40"

    methods: list[str] | None = None
    domain: str | None = None
    real_dir: Path | None = None

    def _name(self, path: Path) -> str:
        return path.as_posix().removeprefix(f"{self.root.as_posix()}/")

    def _of_method(self, method: str, home: Path) -> Iterator[Video]:
        for folder, pictures in _picture_folders(home):
            inside = [part.lower() for part in folder.relative_to(home).parts]
            own = "real" in inside or "fake" in inside  # the nine methods that bring their own reals
            tested = next((_DOMAINS[part] for part in inside if part in _DOMAINS), None)
            domain, label = method if own else tested or "ff", int("real" not in inside)
            if not own and tested and self.domain not in (None, tested):
                continue
            video = Video(
                self._name(folder),
                folder,
                label,
                split="test" if own or tested else "train",
                method=method if label else "",
                made_of=FrameFolder(folder, cropped=True),
                columns={"domain": domain},
                **lineage(f"{method}/{folder.name}" if own else folder.name, _CORPORA.get(domain, self.title)),
            )
            if method.lower() in _OWN_VIDEOS or ("frames" in inside and method.lower() not in _STILLS):
                yield video
                continue
            for name in pictures:
                still, group = FrameFolder(folder, True, names=(name,)), f"{video.group}/{name}" if own else video.group
                yield replace(video, name=f"{video.name}/{name}", path=folder / name, group=group, made_of=still)

    def _tested_reals(self, domain: str, home: Path, fakes: list[Video]) -> set[str]:
        """By the official lists, else by a JSON file of DF40's, else those that the tested fakes are made from."""
        if domain == "cdf" and (home / TEST_LIST).is_file():
            return {name.rpartition("/")[2] for name in read_test_list(home)}
        if domain == "ff" and any((home / name).is_file() for name in ("test.json", "splits/test.json")):
            return {id_ for id_, split in ffpp_splits(home).items() if split == "test"}
        for place in (self.root, self.root / "preprocessing", self.root.parent):
            for file in sorted(place.glob(f"dataset_json/[!.]*_{domain}.json")):
                entries = json_entries(file, "c23")
                if names := {name for label, split, name, _ in entries if not label and split == "test"}:
                    return names
        if domain == "cdf":
            return {video.name for video in self._real_folders(domain, home)}
        return {person for fake in fakes if fake.split == "test" for person in fake.people}

    def _real_folders(self, domain: str, home: Path) -> list[Path]:
        return [video for parent in _REALS[domain] for video in _children(home / parent / "frames")]

    def _reals(self, domain: str, home: Path, fakes: list[Video]) -> Iterator[Video]:
        tested, needed = self._tested_reals(domain, home, fakes), {fake.split for fake in fakes}
        forged_for_test = {fake.group for fake in fakes if fake.split == "test"}
        top = self.root if home.is_relative_to(self.root) else home.parent  # no name holds a path of this machine
        for folder in self._real_folders(domain, home):
            split = "test" if folder.name in tested else "train"
            if split in needed and (split == "test" or folder.name not in forged_for_test):
                yield Video(
                    folder.relative_to(top).as_posix(),
                    folder,
                    0,
                    split=split,
                    made_of=FrameFolder(folder, cropped=True),
                    columns={"domain": domain},
                    **lineage(folder.name, _CORPORA[domain]),
                )

    def list_videos(self) -> list[Video]:
        """A still is a video of one frame. Nothing that is trained on has the source of a tested video."""
        check_choice("data.domain", self.domain, (*_CORPORA, None))
        homes = list(_homes(self.root))
        found = {name.lower(): name for name, _ in homes if name not in _CORPORA}
        if not found:
            raise DatasetError(
                f"No folders like simswap/ff/frames or simswap/frames in {self.root}. Set data.root to their parent."
            )
        wanted = [self.methods] if isinstance(self.methods, str) else self.methods or list(found)
        for method in wanted:
            check_choice("data.methods", found.get(method.lower(), method), found.values())
        chosen = ((name, home) for name, home in homes if name.lower() in {method.lower() for method in wanted})
        videos = list(listing_progress((video for pair in chosen for video in self._of_method(*pair)), self.title))
        real_dir = Path(self.real_dir).expanduser().absolute() if self.real_dir else self.root
        real_homes = dict(_homes(real_dir) if self.real_dir else homes)
        for domain, corpus in _CORPORA.items():
            if fakes := [video for video in videos if video.columns["domain"] == domain]:
                if not (reals := list(self._reals(domain, real_homes[domain], fakes)) if domain in real_homes else []):
                    raise DatasetError(
                        f"DF40's {domain} fakes need the frames of {corpus}'s reals, a separate download, and "
                        f"there is no {_REALS[domain][0]}/frames with them below {real_dir}. Set data.real_dir, or "
                        "leave those fakes out with data.domain or data.methods."
                    )
                videos += reals
        tested = {source for v in videos if v.split == "test" for source in (v.group, *v.people)}
        kept = [v for v in videos if v.split == "test" or tested.isdisjoint((v.group, *v.people))]
        if len(kept) < len(videos):
            log.warning(f"{len(videos) - len(kept)} training videos of DF40 have a tested source, and are left out.")
        return with_pairs_together(kept)
