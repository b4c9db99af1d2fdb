"""LAV-DF (Cai et al., 2022): a few words of each fake are replaced, in the picture, the sound or both."""

from dataclasses import dataclass

from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.index import Video
from tellframe.datamodules.sets.listing import Files, expecting, periods, read_json

_SPLITS = {"train": "train", "dev": "val", "test": "test"}


@dataclass(kw_only=True, eq=False)
class LAVDF(VideoDataModule):
    """Partly forged videos with official splits. Only the picture decides the label."""

    title = "LAV-DF"
    rows_for_missing = False

    def list_videos(self) -> list[Video]:
        """Every entry of metadata.min.json. A group is a real video and its fakes."""
        file, videos = self.root / "metadata.min.json", []
        with expecting(file, "a JSON list with file, split, original, modify_video and fake_periods"):
            files = Files(self.root)
            for facts in read_json(file):
                # Where only the sound is forged the picture is real, though periods are given.
                # No `original` is passed: the new words change the length, so the frames do not match.
                label, name = int(facts["modify_video"]), facts["file"]
                segments = periods(facts["fake_periods"]) if label else None
                split = _SPLITS[facts["split"]]
                videos.append(files.video(name, label, facts["original"] or name, split, segments=segments))
        return videos
