"""The Deepfake Detection Challenge data set (Dolhansky et al., 2020)."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.errors import DatasetError
from tellframe.datamodules.index import Video
from tellframe.datamodules.sets.listing import Files, expecting, read_json
from tellframe.datamodules.sets.sheet import in_row, label_in, read_sheet

_PARTS, _FIRST_VAL_PART, _FIRST_TEST_PART = 50, 35, 40
_OFFICIAL = {"validation": "val", "test": "test"}


def labels_in(folder: Path) -> Iterator[tuple[str, int, str | None]]:
    """Each video's file name, its label, and the file name of its original."""
    if (file := folder / "labels.csv").is_file():
        for number, row in read_sheet(file, {"filename": (), "label": ()}, ("filename", "label")):
            with in_row(file, number):
                label = label_in(row["label"])
            yield row["filename"], label, None
        return
    with expecting(file := folder / "metadata.json", "a JSON object that gives each file a label or is_fake"):
        for name, facts in read_json(file).items():
            label = int(facts["is_fake"]) if "is_fake" in facts else label_in(facts["label"])
            yield name, label, facts.get("original")


def _part(folder: str) -> int | None:
    match = re.search(r"dfdc_train_part_(\d+)$", folder)
    return int(match[1]) if match else None


@dataclass(kw_only=True, eq=False)
class DFDC(VideoDataModule):
    """Any of the training parts, Kaggle's sample, and the official validation and test folders."""

    title = "DFDC"
    rows_for_missing = False
    full_size = 119_154

    def _splits(self, folders: list[str]) -> dict[str, str | None]:
        splits = {folder: _OFFICIAL.get((self.root / folder).name) for folder in folders}
        parts = {folder: part for folder in folders if (part := _part(folder)) is not None}
        # The split by parts is a custom and not the authors'. On a partial copy it would leave splits nearly empty.
        if "test" not in splits.values() and len(set(parts.values())) == _PARTS:
            for folder, part in parts.items():
                splits[folder] = "train" if part < _FIRST_VAL_PART else "val" if part < _FIRST_TEST_PART else "test"
        return splits

    def list_videos(self) -> list[Video]:
        """The labelled videos of each folder that was downloaded. A group is a real video and its fakes."""
        files = Files(self.root)
        folders = [
            folder
            for folder in sorted({name.rpartition("/")[0] for name in files.paths}, key=lambda f: (_part(f) is None, f))
            if _part(folder) is not None
            or any((self.root / folder / name).is_file() for name in ("metadata.json", "labels.csv"))
        ]
        if not folders:
            raise DatasetError(
                f"No videos beside a metadata.json or labels.csv in {self.root}. Set data.root to the folder that "
                "holds dfdc_train_part_0 and the other parts."
            )
        videos: dict[str, Video] = {}
        for folder, split in self._splits(folders).items():
            prefix, official = f"{folder}/" if folder else "", (self.root / folder).name in _OFFICIAL
            for name, label, source in labels_in(self.root / folder):
                key = prefix + name if official else name
                if key not in videos or not videos[key].present:  # Kaggle's sample repeats videos of the parts
                    original = files.path(prefix + source) if source else None
                    videos[key] = files.video(prefix + name, label, source or name, split, original=original)
        return list(videos.values())
