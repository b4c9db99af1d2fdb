"""Partly forged videos, cut from a fake and its original while they are read. No file is written."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from tellframe.datamodules.errors import DatasetError
from tellframe.datamodules.index import Splice, Video
from tellframe.datamodules.video.frame import Frame
from tellframe.datamodules.video.header import read_header
from tellframe.datamodules.video.planes import EditedFrame, size_guesses
from tellframe.datamodules.video.reader import VideoReader


def spliced(fake: Video, ranges: Iterable[tuple[int, int]]) -> Video:
    """The original of `fake`, with the fake's frames from each start up to, and without, its stop.

    Ranges are merged, and cut to the shorter video. If no frame is left, the result is labelled real.
    """
    if fake.original is None:
        raise DatasetError(f"{fake.name} cannot be spliced: its original is not in the data set.")
    header = read_header(fake.original)
    frames = min(header.frames, read_header(fake.path).frames)
    kept: list[tuple[int, int]] = []
    for start, stop in sorted((max(int(a), 0), min(int(b), frames)) for a, b in ranges):
        if kept and start <= kept[-1][1]:
            kept[-1] = kept[-1][0], max(kept[-1][1], stop)
        elif start < stop:
            kept.append((start, stop))
    return replace(
        fake,
        label=int(bool(kept)),
        mask=None,  # it is white outside the ranges too
        segments=tuple((start / header.fps, stop / header.fps) for start, stop in kept) or None,
        made_of=Splice(fake.path, fake.original, tuple(kept)),
    )


def _register(fake: Frame, original: Frame) -> np.ndarray:
    size = original.width, original.height
    guesses = size_guesses(size, fake)
    if len(guesses) == 1:
        return guesses[0]
    wanted = original.rgb().astype(np.float32)
    return min(guesses, key=lambda guess: np.abs(fake.crop(guess, size) - wanted).mean())


class SpliceReader:
    """Frames have the original's size and its frame rate, held constant so that `Video.segments` is exact."""

    def __init__(self, splice: Splice) -> None:
        self.splice, self.fps, self.damage = splice, 25.0, ""

    def __iter__(self) -> Iterator[Frame]:
        originals, fakes = VideoReader(self.splice.original), VideoReader(self.splice.fake)
        fake_frames, register = iter(fakes), None
        end = max((stop for _, stop in self.splice.ranges), default=0)
        for original in originals:
            fake = next(fake_frames, None) if original.index < end else None
            frame = EditedFrame(original)
            if any(start <= original.index < stop for start, stop in self.splice.ranges):
                if fake is None:
                    self.damage = "the fake ends before the frames that were to be taken from it"
                else:
                    register = _register(fake, original) if register is None else register
                    frame = EditedFrame(fake)
                    frame.reframe(register, original.width, original.height)
            self.fps = originals.fps
            frame.time_s = original.index / self.fps
            yield frame
        self.damage = self.damage or originals.damage or fakes.damage
