"""The DFDC preview data set (Dolhansky et al., 2019)."""

from dataclasses import dataclass

from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.index import Video
from tellframe.datamodules.sets.listing import Files, expecting, read_json

_LABELS = {"real": 0, "fake": 1}
_SPLITS = {"train": "train", "test": "test"}


@dataclass(kw_only=True, eq=False)
class DFDCPreview(VideoDataModule):
    """The 2019 preview, with its official train and test sets."""

    title = "DFDC preview"
    rows_for_missing = False

    def list_videos(self) -> list[Video]:
        """Every entry of dataset.json. A group is the filmed person."""
        file, videos = self.root / "dataset.json", []
        with expecting(file, "a JSON object that gives each path a label, a set and a target_id"):
            files = Files(self.root)
            for name, facts in read_json(file).items():
                label, split = _LABELS[facts["label"]], _SPLITS[facts["set"]]
                # The file names no source video, so the filmed person stands for it.
                person = str(facts["target_id"] or name.split("/")[1])
                people = (person, str(facts["swapped_id"])) if facts.get("swapped_id") else (person,)
                method = name.partition("/")[0] if label else ""
                videos.append(files.video(name, label, person, split, method=method, people=people))
        return videos
