"""Reads a user's video, in order. Seeking readers return wrong frames on open-GOP and trimmed files."""

import stat
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from tellframe.datamodules.errors import VideoError
from tellframe.datamodules.video.frame import Frame, affine

MAX_SIDE_PX = 8192
MAX_LENGTH_S = 6 * 3600
# Only formats that hold their own data: a playlist would make FFmpeg open other files or addresses.
# The audio formats are here so that such a file is called audio, and not unreadable.
_FORMATS = "mov,matroska,avi,mpeg,mpegts,mpegvideo,m4v,h264,hevc,ivf,flv,asf,ogg,mxf,dv,gif,wav,mp3,flac,aac"


def check_readable(path: Path) -> None:
    try:
        if not stat.S_ISREG(path.stat().st_mode):  # `is_file` would hide why a path cannot be read
            raise FileNotFoundError
        path.open("rb").close()
    except FileNotFoundError, NotADirectoryError, ValueError:
        raise VideoError("missing", "there is no such file") from None
    except OSError as error:
        raise VideoError("unreadable", f"the file cannot be opened ({error.strerror})") from None


def open_local(path: Path) -> InputContainer:
    """Open a media file, and never anything that it points to."""
    check_readable(path)
    if path.stat().st_size == 0:
        raise VideoError("empty", "the file is empty")
    options = {"format_whitelist": _FORMATS, "protocol_whitelist": "file"}
    try:
        return av.open(f"file:{path}", container_options=options)
    except av.FFmpegError as error:
        raise VideoError("unreadable", f"not a video that can be opened ({error.strerror})") from None


def _check_limits(width: float, height: float, length_s: float) -> None:
    if max(width, height) > MAX_SIDE_PX:
        raise VideoError("too_large", f"{width:.0f}x{height:.0f} is past the limit of {MAX_SIDE_PX} px a side")
    if length_s > MAX_LENGTH_S:
        raise VideoError("too_long", f"{length_s / 3600:.1f} hours is past the limit of {MAX_LENGTH_S // 3600}")


def _as_shown(picture: av.VideoFrame, pixel_aspect: float) -> tuple[tuple[int, int], np.ndarray]:
    """The size that a player shows, and the turn or mirroring from its unit square to the stored one."""
    size = max(round(picture.width * pixel_aspect), 1), picture.height
    turn = np.eye(3)
    if (tag := picture.side_data.get("DISPLAYMATRIX")) is not None:
        (a, b, _), (c, d, _), _ = np.frombuffer(bytes(tag), np.int32).reshape(3, 3).tolist()
        if abs(b) > abs(a):
            turn[:2, :2], size = [[0, np.sign(b) or 1], [np.sign(c) or 1, 0]], size[::-1]
        else:
            turn[:2, :2] = [[np.sign(a) or 1, 0], [0, np.sign(d) or 1]]
    return size, affine(1, 1, 0.5, 0.5) @ turn @ affine(1, 1, -0.5, -0.5)


def main_stream(container: InputContainer) -> av.VideoStream:
    """The first video stream that is not cover art."""
    streams = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    if not streams:
        raise VideoError("no_video", "the file has no video stream")
    if streams[0].cctx is None:
        raise VideoError("unreadable", "the video's codec is not known")
    return streams[0]


def video_stream(container: InputContainer) -> av.VideoStream:
    """The main stream, within the limits and ready to decode."""
    stream = main_stream(container)
    _check_limits(stream.cctx.width, stream.cctx.height, (container.duration or 0) / av.time_base)
    stream.cctx.thread_count = 1  # videos are read in parallel, one to a process
    stream.cctx.options = {"max_pixels": str(MAX_SIDE_PX**2)}
    return stream


class VideoReader:
    """Iterate to get every frame that a player shows. Afterwards, `damage` says if any were lost."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.fps = 25.0
        self.start_s = 0.0  # the first frame's time stamp, from which `Frame.time_s` counts
        self.damage = ""

    def __iter__(self) -> Iterator[Frame]:
        time_s = None
        with open_local(self.path) as container:
            stream = video_stream(container)
            self.fps = float(stream.guessed_rate or self.fps)
            for index, picture in enumerate(self._pictures(container, stream)):
                ticks = picture.best_effort_timestamp
                stamp_s = None if ticks is None else float(ticks * (stream.time_base or 0))
                if time_s is None:
                    size, turn = _as_shown(picture, float(stream.sample_aspect_ratio or 1))
                    self.start_s, time_s = stamp_s or 0.0, 0.0
                elif stamp_s is not None and stamp_s - self.start_s > time_s:
                    time_s = stamp_s - self.start_s
                else:
                    time_s += 1 / self.fps
                _check_limits(*size, time_s)
                yield Frame(picture, index, time_s, size, turn)
        if time_s is None:
            raise VideoError("unreadable", "no frame could be decoded")

    def _pictures(self, container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
        # Frames that build on a broken one are garbled, and would look forged: wait for a key frame.
        broken = False
        for packet in self._packets(container, stream):
            try:
                pictures = stream.decode(packet)
            except av.FFmpegError:
                pictures, broken = [], True
                self.damage = "the file is damaged: some frames cannot be decoded"
            for picture in pictures:
                if picture.is_corrupt:
                    self.damage = "the file is damaged: some frames cannot be decoded"
                broken = picture.is_corrupt or (broken and not picture.key_frame)
                if not broken:
                    yield picture

    def _packets(self, container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet | None]:
        end_s, stated_s = 0.0, (container.duration or 0) / av.time_base
        try:
            for packet in container.demux():
                ticks = (packet.pts or packet.dts or 0) + (packet.duration or 0)
                end_s = max(end_s, float(ticks * (packet.time_base or 0)))
                if packet.stream_index == stream.index and packet.size:
                    if packet.is_corrupt:
                        self.damage = "the file is damaged: part of its data is missing"
                    yield packet
        except av.FFmpegError as error:
            self.damage = f"the file is damaged: reading stopped at {end_s:.1f} s ({error.strerror})"
        if end_s < stated_s - 0.5:
            self.damage = f"the file is damaged or cut off: it holds {end_s:.1f} s of {stated_s:.1f} s"
        yield None  # drains the decoder
