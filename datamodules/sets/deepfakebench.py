"""DeepfakeBench's processed data (Yan et al., 2023): face crops of 32 frames a video, and JSON files that list them."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.errors import DatasetError, check_choice
from tellframe.datamodules.index import SPLITS, FrameFolder, Video
from tellframe.datamodules.progress import listing_progress
from tellframe.datamodules.sets.bench_folders import FFPP_PARTS, OTHERS, ffpp_rows
from tellframe.datamodules.sets.dfdc import labels_in
from tellframe.datamodules.sets.ffpp import QUALITIES
from tellframe.datamodules.sets.frame_lists import Parts, Relocator, by_folder, in_one_split_each
from tellframe.datamodules.sets.lineage import DFDC, FFPP, corpus_in, lineage
from tellframe.datamodules.sets.listing import choose_subset, expecting, read_json

log = logging.getLogger(__name__)

_METHOD = re.compile(r"/(?:manipulated_sequences|manipulated_videos|DF40|DF40_train)/([^/]+)/|/(method_[AB])/")
_LAYOUT = "DeepfakeBench's JSON, as in {set: {label: {split: {video: {label, frames}}}}}"


def _label(name: str) -> int:
    last = re.split("[-_ ]", name.lower())[-1]
    if last != "real" and not last.startswith("fake") and not name.startswith("FF-"):
        raise ValueError(f"the label {name!r} ends in neither real nor fake")
    return int(last != "real")


@cache
def _dfdc_sources(part: Path) -> dict[str, str]:
    """The original of each fake in a training part, which the JSON does not name."""
    listed = labels_in(part) if (part / "metadata.json").is_file() else ()
    return {name.removesuffix(".mp4"): source for name, _, source in listed if source}


def json_entries(file: Path, quality: str) -> Iterator[tuple[int, str, str, list[str]]]:
    """The label, split, name and frames of each video, as often as it is listed."""
    with expecting(file, _LAYOUT):
        for label, splits in (pair for labels in read_json(file).values() for pair in labels.items()):
            for split, videos in splits.items():
                if videos and set(videos) <= set(QUALITIES):
                    if quality not in videos:
                        raise DatasetError(
                            f"{file} has no {quality} videos. Set data.quality to {' or '.join(videos)}."
                        )
                    videos = videos[quality]
                for name, facts in videos.items():
                    if split != "val" or isinstance(facts, dict):  # DFDC's val has one video's fields in their place
                        yield _label(facts.get("label", label)), SPLITS[SPLITS.index(split)], name, facts["frames"]


@dataclass(kw_only=True, eq=False)
class DeepfakeBench(VideoDataModule):
    """One `subset`, by the name of its JSON file. Without that file, its folders are read."""

    title = "DeepfakeBench"
    walks_root = False

    subset: str | None = None
    json_dir: Path | None = None
    quality: str = "c23"

    @property
    def _places(self) -> list[Path]:
        """Where the sets' folders may be, whether the root is the checkout, `datasets`, `rgb` or a set's folder."""
        return [self.root / "datasets/rgb", self.root / "datasets", self.root / "rgb", self.root, self.root.parent]

    def _json_files(self) -> dict[str, Path]:
        if self.json_dir and not (chosen := Path(self.json_dir).expanduser()).is_dir():
            raise DatasetError(f"No folder at {chosen}. Set data.json_dir to the folder that holds the JSON files.")
        near = [self.root, *self.root.parents[:3]]
        usual = [folder / name for folder in near for name in ("dataset_json", "preprocessing/dataset_json")]
        folders = [chosen] if self.json_dir else [*usual, self.root / "datasets/dataset_json"]
        return {file.stem: file for folder in reversed(folders) for file in folder.glob("[!.]*.json")}

    def _folders(self) -> dict[str, Path]:
        homes = dict.fromkeys(FFPP_PARTS, FFPP) | {name: name for name in OTHERS}
        found = ((subset, place / home) for place in reversed(self._places) for subset, home in homes.items())
        return {subset: folder for subset, folder in found if folder.is_dir()}

    def _video(self, name: str, folder: Path, parts: Parts, label: int, split: str | None, frames: Parts = ()) -> Video:
        corpus, method = corpus_in(parts[-6:-1]) or self.title, _METHOD.search("/".join(("", *parts)))
        source = _dfdc_sources(folder.parent.parent).get(folder.name) if corpus == DFDC else None
        mask = folder.parents[2] / "c23/masks" / folder.name if label and "manipulated_sequences" in parts else None
        return Video(
            name,
            folder,
            label,
            split=split,
            method=method[1] or method[2] if label and method else "",
            mask=mask if mask and mask.is_dir() else None,
            present=folder.is_dir(),
            made_of=FrameFolder(folder, cropped=True, names=frames),
            **lineage(source or folder.name, corpus),
        )

    def _from_json(self, file: Path, quality: str) -> Iterator[Video]:
        relocate, frameless = Relocator(self.root, self._places), set()
        for label, split, name, frames in listing_progress(json_entries(file, quality), file.name):
            if not frames:
                frameless.add(name)
            for parts, names in by_folder(frames).items():
                yield self._video(*relocate(parts), parts, label, split, names)
        if frameless:
            log.warning(f"{file.name} lists no frames for {len(frameless)} videos, such as {min(frameless)}.")

    def _from_folders(self, home: Path, subset: str, quality: str) -> Iterator[Video]:
        rows = ffpp_rows(home, subset, quality) if subset in FFPP_PARTS else OTHERS[subset](home)
        for folder, label, split in listing_progress(rows, subset):
            name = folder.relative_to(self.root, walk_up=True).as_posix()
            yield self._video(name, folder, folder.relative_to(home.parent).parts, label, split)

    def list_videos(self) -> list[Video]:
        """Each video once, in one split."""
        check_choice("data.quality", self.quality, QUALITIES)
        files, folders = self._json_files(), self._folders()
        subset, quality = self.subset and str(self.subset), self.quality
        if subset and subset.endswith(".json"):
            subset = (file := Path(subset).expanduser()).stem
            files |= {subset: file} if file.is_file() else {}
        if not files and not folders:
            raise DatasetError(
                f"No dataset_json/ and no folder such as rgb/FaceForensics++ in {self.root}. Set data.root to the "
                "folder that holds rgb/, and data.json_dir to the folder of the JSON files."
            )
        if subset and subset not in files and subset.endswith("_c40"):
            subset, quality = subset.removesuffix("_c40"), "c40"
        if not subset and self.root.name in files | folders:
            subset = self.root.name
        usual = files or {name: folder for name, folder in folders.items() if name == folder.name}
        subset = choose_subset(subset, files | folders if subset else usual, self.root)
        self.title = f"{subset} (DeepfakeBench)"
        if subset in files:
            listed = list(self._from_json(files[subset], "c40" if subset.endswith("_c40") else quality))
        else:
            listed = list(self._from_folders(folders[subset], subset, quality))
        if listed and not any(video.present for video in listed):
            raise DatasetError(
                f"None of the folders that {files[subset]} lists is in {self.root}, such as {listed[0].name}. Set "
                "data.root to the folder that holds rgb/. For DF40, use data=df40."
            )
        if any("source_videos" in video.path.parts for video in listed):
            log.warning("These reals are DeeperForensics' actors in a studio, and not the footage that was forged.")
        return in_one_split_each(listed, self.title, self.held_out)
