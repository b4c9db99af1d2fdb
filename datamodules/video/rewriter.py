"""Rewrites a user's video picture by picture, as an MP4 that plays in browsers with the same timing and sound."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import cast

import av
import cv2
import numpy as np
from av.container import InputContainer, OutputContainer
from av.video.reformatter import Colorspace, VideoReformatter

from tellframe.datamodules.index import FrameFolder
from tellframe.datamodules.video.frame import Frame
from tellframe.datamodules.video.frame_folders import FolderReader
from tellframe.datamodules.video.reader import VideoReader, open_local
from tellframe.datamodules.video.streams import Clock

Edit = Callable[[Iterator[Frame]], Iterator[np.ndarray]]

_TICK = Fraction(1, 120_000)  # frames at all the usual rates, 23.976 and 29.97 too, last a whole number of these
# With B-frames, MP4 gets the length of a variable-rate video wrong.
_X264 = {"crf": "17", "preset": "veryfast", "bf": "0"}
_COPIED_SOUND = ("aac", "mp3")  # what every browser plays from an MP4
_LIMITED_RANGE = 1
# By FFmpeg's colour space number. These undo `Frame`'s way to RGB, which is BT.601 for all other numbers.
_MATRICES = {1: Colorspace.ITU709, 7: Colorspace.SMPTE240M, 9: Colorspace.BT2020, 10: Colorspace.BT2020}
_RGB, _BT601 = 0, 6


def rewrite_video(source: Path, out: Path, edit: Edit, max_height: int | None = None) -> None:
    """Write to `out` the uint8 RGB pictures that `edit` yields: one for each frame, in order, all of one size.

    `edit` may read ahead, and may stop early, in which case the sound stops there too.
    """
    reader = FolderReader(FrameFolder(source)) if source.is_dir() else VideoReader(source)
    times_s = deque[float]()
    read_all, colours = False, (0, 0, 0)

    def frames() -> Iterator[Frame]:
        nonlocal read_all, colours
        for frame in reader:
            times_s.append(frame.time_s)
            colours = colours if frame.index else frame.colours
            yield frame
        read_all = True

    pictures = (_fit(picture, max_height) for picture in edit(frames()))
    first = next(pictures)  # the reader now knows the rate and the start
    with (
        nullcontext() if source.is_dir() else open_local(source) as original,
        av.open(f"file:{out}", "w", format="mp4", container_options={"movflags": "+faststart"}) as output,
    ):
        video = _Pictures(output, colours, first.shape, reader.fps)
        audio = original.streams.best("audio") if original else None
        sound = _Sound(output, cast(av.AudioStream | None, audio), reader.start_s)
        for picture in chain([first], pictures):
            time_s = times_s.popleft()
            video.write(picture, time_s)
            sound.write_until(time_s + 1 / reader.fps)
        video.finish()
        if read_all and not times_s:
            sound.write_until(float("inf"))


def _fit(picture: np.ndarray, max_height: int | None) -> np.ndarray:
    """4:2:0 needs even sides. An odd one repeats its last line, which leaves all other pixels in place."""
    height, width = picture.shape[:2]
    if max_height and height + height % 2 > max_height:
        size = max(2 * round(width * max_height / height / 2), 2), max(max_height // 2 * 2, 2)
        return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    return cv2.copyMakeBorder(picture, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)


class _Pictures:
    """H.264 with the frames' colour matrix and tags, so that a player shows both files alike, tagged or not."""

    def __init__(
        self, output: OutputContainer, colours: tuple[int, int, int], shape: tuple[int, ...], fps: float
    ) -> None:
        self.output, self.reformatter = output, VideoReformatter()
        self.stream = output.add_stream("libx264", rate=Fraction(fps).limit_denominator(1001), options=_X264)
        self.stream.cctx.height, self.stream.cctx.width, self.stream.cctx.pix_fmt = shape[0], shape[1], "yuv420p"
        ours = self.stream.cctx
        self.stream.time_base = ours.time_base = _TICK
        space, ours.color_primaries, ours.color_trc = colours
        ours.colorspace = _BT601 if space == _RGB else space
        ours.color_range = _LIMITED_RANGE
        self.matrix = _MATRICES.get(space, Colorspace.ITU601)
        self.frame_ticks, self.last_tick = round(1 / fps / _TICK), -1

    def write(self, rgb: np.ndarray, time_s: float) -> None:
        picture = av.VideoFrame.from_numpy_buffer(rgb, format="rgb24")
        picture = self.reformatter.reformat(
            picture, format="yuv420p", dst_colorspace=self.matrix, dst_color_range=_LIMITED_RANGE
        )
        self.last_tick = max(round(time_s / _TICK), self.last_tick + 1)
        picture.pts, picture.time_base = self.last_tick, _TICK
        self._encode(picture)

    def finish(self) -> None:
        self._encode(None)

    def _encode(self, picture: av.VideoFrame | None) -> None:
        for packet in self.stream.encode(picture):
            packet.duration = self.frame_ticks  # counts for the last frame only; the others end at the next
            self.output.mux(packet)


class _Sound:
    """Written in step with the pictures: the muxer holds one stream in memory while it waits for the other."""

    def __init__(self, output: OutputContainer, source: av.AudioStream | None, start_s: float) -> None:
        self.output, self.time_s = output, float("-inf")
        self.packets: Iterator[av.Packet] = iter(())
        if source is None or source.cctx is None or not source.cctx.sample_rate:
            return
        if source.cctx.codec.canonical_name in _COPIED_SOUND:
            self.stream = output.add_stream_from_template(source)
            self.packets = _shifted_packets(source, start_s)
        else:
            self.stream = output.add_stream(
                "aac", rate=48_000, layout="mono" if source.cctx.channels == 1 else "stereo"
            )
            self.packets = self._encoded(source, start_s)

    def _encoded(self, source: av.AudioStream, start_s: float) -> Iterator[av.Packet]:
        for packet in _shifted_packets(source, start_s):
            with suppress(av.InvalidDataError):  # a damaged packet leaves a gap
                for samples in source.decode(packet):
                    yield from self.stream.encode(samples)
        yield from self.stream.encode(None)

    def write_until(self, end_s: float) -> None:
        while self.time_s < end_s and (packet := next(self.packets, None)) is not None:
            time_s = float((packet.dts or 0) * packet.time_base)
            if time_s > self.time_s:  # MP4 refuses time stamps that go back
                self.time_s, packet.stream = time_s, self.stream
                self.output.mux(packet)


def _shifted_packets(stream: av.AudioStream, start_s: float) -> Iterator[av.Packet]:
    """The packets that can be read, timed from the first picture."""
    container = cast(InputContainer, stream.container)
    clock = Clock(container)
    with suppress(av.FFmpegError):  # `VideoReader.damage` reports a file that is cut off
        for packet in container.demux(stream):
            if packet.size and packet.pts is not None:
                clock(float(packet.pts * packet.time_base))
                packet.pts = packet.dts = packet.pts + round((clock.shift_s - start_s) / packet.time_base)
                yield packet
