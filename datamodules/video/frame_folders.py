"""A folder of numbered pictures, read as a video."""

import os
from collections.abc import Iterator
from pathlib import Path

from tellframe.datamodules.errors import VideoError
from tellframe.datamodules.index import FrameFolder, Photo
from tellframe.datamodules.video.frame import Frame, Placement
from tellframe.datamodules.video.numbering import frames_in
from tellframe.datamodules.video.photo import PhotoReader
from tellframe.datamodules.video.shape import fitted


class FolderReader:
    """Iterate to get the pictures in the order of their numbers. One that cannot be decoded leaves a gap.

    A frame's `index` is its place among those that were read, and its time comes from its number.
    """

    def __init__(self, footage: FrameFolder, only: list[int] | None = None) -> None:
        self.footage, self.only = footage, only  # with `only`, reading ends at the first such number that is lacking
        self.fps, self.start_s, self.damage = footage.fps, 0.0, ""
        self.numbers: list[int] = []  # of the frames so far

    def _wanted(self) -> list[tuple[int, str]]:
        frames = frames_in(self.footage)
        if self.only is None:
            return frames
        names = dict(frames)
        count = next((place for place, number in enumerate(self.only) if number not in names), None)
        return [(number, names[number]) for number in self.only[:count]]

    def __iter__(self) -> Iterator[Frame]:
        self.numbers, size, problem = [], None, "it has none of the frames"
        for number, name in self._wanted():
            try:
                (picture,) = PhotoReader(Photo(self.footage.folder / name))
            except VideoError as error:
                problem = f"{name}: {error}"
                self.damage = self.damage or f"some frames cannot be read, such as {name}"
                if self.only is None:
                    continue
                break
            size = size or (picture.width, picture.height)
            self.numbers.append(number)
            # Crops of one face differ in size, and each fills the frame.
            placement = Placement(size) if self.footage.cropped else fitted((picture.width, picture.height), size)
            yield picture.moved(len(self.numbers) - 1, (number - self.numbers[0]) / self.fps, placement)
        if size is None:
            raise VideoError("unreadable", f"no frame could be read ({problem})")


def frame_files(footage: FrameFolder) -> list[Path]:
    """In order. Raises VideoError if there is none."""
    return [footage.folder / name for _, name in frames_in(footage)]


def frame_stats(footage: FrameFolder) -> list[tuple[int, int, int, int]]:
    """The number of each frame, its size in bytes, and when it was last changed. Raises VideoError if there is none."""
    stats = []
    for number, name in frames_in(footage):
        try:
            stat = os.stat(f"{footage.folder}/{name}")  # noqa: PTH116  (no Path for each of a million frames)
            stats.append((number, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
        except OSError:  # such as a broken link, which the reader reports
            stats.append((number, 0, 0, 0))
    return stats
