"""Undercover Deepfakes (Saha et al., 2023): stretches of FaceForensics++ fakes inside their originals."""

import logging
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from tellframe.datamodules.errors import DatasetError, VideoError, check_choice
from tellframe.datamodules.index import Video
from tellframe.datamodules.sets.ffpp import METHODS, FaceForensics
from tellframe.datamodules.sets.sheet import in_row, read_sheet
from tellframe.datamodules.video.splice import spliced

log = logging.getLogger(__name__)

_LISTS = {
    "one_segment": "temporal_rand_one_segment_gt.csv",
    "two_segments": "temporal_rand_two_segments_gt.csv",
    "manual": "temporal_manual_gt.csv",
}
_RANGES = [(f"{name}_start", f"{name}_end") for name in ("fake", "fake1", "fake2")]
_COLUMNS = {"video_name": ("id",), "dataset": ()} | {column: () for pair in _RANGES for column in pair}
_MANUAL_METHODS = ("Face2Face", "NeuralTextures")  # the manual list names none


def _frame(cell: str) -> int:
    if not (match := re.fullmatch(r"(\d+)(?:[.,]00?)?", cell)):
        raise ValueError(f"{cell!r} is not the number of a frame")
    return int(match[1])


def _method(cell: str) -> str:
    if not (known := [method for method in METHODS if method.lower() == cell.lower()]):
        raise ValueError(f"the method {cell!r} is not one of {', '.join(METHODS)}")
    return known[0]


@dataclass(kw_only=True, eq=False)
class Undercover(FaceForensics):
    """`subset` picks one of the authors' three lists. Each video is spliced while it is read."""

    title = "Undercover Deepfakes"

    methods: list[str] = field(default_factory=lambda: list(METHODS))
    subset: str = "one_segment"
    list_dir: Path | None = None
    with_originals: bool = False

    def _ranges(self) -> dict[tuple[str, str], list[tuple[int, int]]]:
        """By method and name."""
        check_choice("data.subset", self.subset, _LISTS)
        file = Path(self.list_dir or self.root / "undercover").expanduser() / _LISTS[self.subset]
        if not file.is_file():
            raise DatasetError(f"There is no {file}. Set data.list_dir to the folder with Undercover's CSV files.")
        ranges = {}
        for number, row in read_sheet(file, _COLUMNS, ("video_name",)):
            with in_row(file, number):
                name = row["video_name"].lower().removesuffix(".mp4")
                pairs = [(_frame(row[start]), _frame(row[end])) for start, end in _RANGES if row[start] or row[end]]
                if not (re.fullmatch(r"\d{3}_\d{3}", name) and pairs):
                    raise ValueError(
                        "it needs a name like 000_003, and the frames where a forged stretch starts and ends"
                    )
                for method in [_method(row["dataset"])] if row["dataset"] else _MANUAL_METHODS:
                    # The one-segment file has its two columns the wrong way round.
                    ranges[method, name] = [(min(pair), max(pair)) for pair in pairs]
        return ranges

    def list_videos(self) -> list[Video]:
        """Each listed fake, with its forged stretches, and their originals if `with_originals` is set."""
        ranges, everything = self._ranges(), super().list_videos()
        videos, unusable = [], 0
        for fake in (video for video in everything if (video.method, video.path.stem) in ranges):
            video = replace(fake, present=False)
            if fake.present and fake.original:
                try:
                    video = cut if (cut := spliced(fake, ranges[fake.method, fake.path.stem])).label else video
                except VideoError as error:
                    log.warning(f"{fake.name} or its original cannot be read: {error}")
                unusable += not video.present
            videos.append(video)
        if unusable:
            log.warning(f"{unusable} videos are unreadable or end before their forged stretch. They count as missing.")
        sources = {video.group for video in videos} if self.with_originals else set()
        return videos + [video for video in everything if not video.label and video.group in sources]
