"""Deepfake-Eval-2024 (Chandra et al., 2025): videos that were found online."""

import logging
import unicodedata
from collections import Counter
from dataclasses import dataclass

from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.errors import DatasetError
from tellframe.datamodules.index import Video
from tellframe.datamodules.sets.frame_lists import in_one_split_each
from tellframe.datamodules.sets.listing import Files
from tellframe.datamodules.sets.sheet import in_row, read_sheet

log = logging.getLogger(__name__)

_LISTS = ("video-metadata-publish-with-links.csv", "video-metadata-publish.csv")
_COLUMNS = {"Filename": (), "Video Ground Truth": (), "Finetuning Set": ()}
_LABELS = {"real": 0, "fake": 1}
_SPLITS = {"train": "train", "test": "test", "": None}


def _spelling(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


@dataclass(kw_only=True, eq=False)
class DeepfakeEval2024(VideoDataModule):
    """Its videos, by the label of their picture, in its split for fine-tuning."""

    title = "Deepfake-Eval-2024"

    def list_videos(self) -> list[Video]:
        """The rows that are labelled real or fake. Nothing is known of their sources."""
        file = next((self.root / name for name in _LISTS if (self.root / name).is_file()), None)
        if file is None:
            raise DatasetError(f"No {' or '.join(_LISTS)} in {self.root}. Set data.root to the folder that holds it.")
        sheet, files = read_sheet(file, _COLUMNS, ("Filename", "Video Ground Truth")), Files(self.root, "video-data")
        on_disk = {_spelling(name): name for name in files.paths}
        videos, unlabelled = [], Counter[str]()
        for number, row in sheet:
            label, split = row["Video Ground Truth"].lower(), row["Finetuning Set"].lower()
            if label not in _LABELS:
                unlabelled[label or "nothing"] += 1
                continue
            with in_row(file, number):
                if split not in _SPLITS:
                    raise ValueError(f"the Finetuning Set {split!r} is neither train nor test")
            name = f"video-data/{row['Filename']}"
            name = files.find(name) or on_disk.get(_spelling(name), name)
            videos.append(files.video(name, _LABELS[label], name, _SPLITS[split], columns=sheet.others(number)))
        if unlabelled:
            counts = ", ".join(f"{count} {label}" for label, count in unlabelled.most_common())
            log.warning(f"Left out of {self.title}, as neither real nor fake: {counts}.")
        return in_one_split_each(videos, self.title, self.held_out)
