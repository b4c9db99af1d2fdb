"""Reads a user's video, in order. Seeking readers return wrong frames on open-GOP and trimmed files."""

import mmap
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import av
from av.container import InputContainer

from tellframe.datamodules.errors import VideoError
from tellframe.datamodules.video.display import displayed, is_interlaced, needs_filters
from tellframe.datamodules.video.frame import Frame, Placement
from tellframe.datamodules.video.shape import Screen
from tellframe.datamodules.video.streams import Clock, choose_stream, picture_streams, stamps_may_jump, stated_length_s

MAX_SIDE_PX = 8192
MAX_LENGTH_S = 6 * 3600
_JOIN_PACKETS = 2
_SPARE_BYTES = 2**29  # more than any one picture needs
# Only formats that hold their own data: a playlist would make FFmpeg open other files or addresses.
# The audio formats are here so that such a file is called audio, and not unreadable.
_FORMATS = (
    "mov,matroska,avi,mpeg,mpegts,mpegvideo,m4v,h264,hevc,ivf,flv,asf,ogg,mxf,dv,gif,yuv4mpegpipe,wav,mp3,flac,aac"
)


def check_readable(path: Path) -> None:
    """Raise a VideoError unless `path` is an ordinary file that may be read."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):  # `is_file` would hide why a path cannot be read
            raise FileNotFoundError
        path.open("rb").close()
    except FileNotFoundError, NotADirectoryError, ValueError:
        raise VideoError("missing", "there is no such file") from None
    except OSError as error:
        raise VideoError("unreadable", f"the file cannot be opened ({error.strerror})") from None


def _check_memory() -> None:
    """Call it before blaming a file: decoders that run out of memory report invalid data. Raises OSError."""
    mmap.mmap(-1, _SPARE_BYTES, mmap.MAP_PRIVATE).close()


def open_local(path: Path) -> InputContainer:
    """Open a media file, and never anything that it points to."""
    check_readable(path)
    if path.stat().st_size == 0:
        raise VideoError("empty", "the file is empty")
    options = {"format_whitelist": _FORMATS, "protocol_whitelist": "file"}
    try:
        return av.open(f"file:{path}", container_options=options)
    except av.FFmpegError as error:
        _check_memory()
        raise VideoError("unreadable", f"not a video that can be opened ({error.strerror})") from None


def _check_limits(width: float, height: float, length_s: float) -> None:
    if max(width, height) > MAX_SIDE_PX:
        raise VideoError("too_large", f"{width:.0f}x{height:.0f} is past the limit of {MAX_SIDE_PX} px a side")
    if length_s > MAX_LENGTH_S:
        raise VideoError("too_long", f"{length_s / 3600:.1f} hours is past the limit of {MAX_LENGTH_S // 3600}")


def _reopen(container: InputContainer) -> InputContainer:
    return open_local(Path(container.name.removeprefix("file:")))


def main_stream(container: InputContainer) -> av.VideoStream:
    """The stream that a player shows, and no thumbnail or cover art. `container` comes from `open_local`."""
    return choose_stream(container, lambda: _reopen(container))


def video_stream(container: InputContainer) -> av.VideoStream:
    """The main stream, within the limits and ready to decode."""
    stream = main_stream(container)
    length_s = stated_length_s(container)
    if length_s > MAX_LENGTH_S and stamps_may_jump(container):
        with _reopen(container) as again, suppress(av.FFmpegError):
            length_s = sum(packet.size > 0 for packet in again.demux(stream.index)) / float(stream.guessed_rate or 25)
    _check_limits(stream.cctx.width, stream.cctx.height, length_s)
    stream.cctx.thread_count = 1  # videos are read in parallel, one to a process
    stream.cctx.options = {"max_pixels": str(MAX_SIDE_PX**2)}
    return stream


class VideoReader:
    """Iterate to get every frame that a player shows, or only the key frames, which are then numbered 0, 1, 2.

    Afterwards, `damage` says if any were lost, and `adjusted` if more was needed than to decode the first stream.
    """

    def __init__(self, path: Path, key_frames_only: bool = False) -> None:
        self.path, self.key_frames_only = path, key_frames_only
        self.fps = 25.0
        self.start_s = 0.0  # the first frame's time stamp, from which `Frame.time_s` counts
        self.damage = ""
        self.adjusted = False

    def __iter__(self) -> Iterator[Frame]:
        with open_local(self.path) as container:
            stream = video_stream(container)
            shown = displayed(self._placed(container, stream), is_interlaced(stream))
            for index, (picture, (time_s, placement)) in enumerate(shown):
                yield Frame(picture, index, time_s, *placement)

    def _placed(
        self, container: InputContainer, stream: av.VideoStream
    ) -> Iterator[tuple[av.VideoFrame, tuple[float, Placement]]]:
        time_s = None
        if self.key_frames_only:
            stream.cctx.skip_frame = "NONKEY"
        self.fps, screen, clock = float(stream.guessed_rate or self.fps), Screen(stream), Clock(container)
        self.adjusted = stream.index != picture_streams(container)[0].index or is_interlaced(stream)
        for picture in self._pictures(container, stream):
            ticks = picture.best_effort_timestamp
            stamp_s = None if ticks is None else clock(float(ticks * (stream.time_base or 0)))
            if time_s is None:
                self.start_s, time_s = stamp_s or 0.0, 0.0
            elif stamp_s is not None and stamp_s - self.start_s > time_s:
                time_s = stamp_s - self.start_s
            else:
                time_s += 1 / self.fps
            placement = screen.place(picture)
            _check_limits(*placement.size, time_s)
            self.adjusted |= screen.changed or bool(clock.shift_s) or needs_filters(picture)
            yield picture, (time_s, placement)
        if time_s is None:
            raise VideoError("unreadable", "no frame could be decoded")

    def _pictures(self, container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
        # Frames that build on a broken one are garbled, and would look forged: wait for a key frame.
        broken = False
        for packet in self._packets(container, stream):
            try:
                pictures = stream.decode(packet)
            except av.FFmpegError:
                _check_memory()
                pictures, broken = [], True
                self.damage = "the file is damaged: some frames cannot be decoded"
            for picture in pictures:
                if picture.is_corrupt:
                    self.damage = "the file is damaged: some frames cannot be decoded"
                broken = picture.is_corrupt or (broken and not picture.key_frame)
                if not broken:
                    yield picture

    def _packets(self, container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet | None]:
        end_s, stated_s = 0.0, stated_length_s(container)
        lead_s = (container.duration or 0) / av.time_base - stated_s  # what the header counts before the first stamp
        flagged: list[int] = []  # the first and the last corrupt packet
        count, stopped = 0, ""
        try:
            for packet in container.demux():
                ticks = (packet.pts or packet.dts or 0) + (packet.duration or 0)
                end_s = max(end_s, float(ticks * (packet.time_base or 0)) - lead_s)
                if packet.stream_index == stream.index and packet.size:
                    # Where transport streams were joined, a whole packet just before the key frame is flagged.
                    if packet.is_keyframe and stamps_may_jump(container):
                        flagged = [at for at in flagged if at < count - _JOIN_PACKETS]
                    if packet.is_corrupt:
                        flagged = [*flagged[:1], count]
                    count += 1
                    yield packet
        except av.FFmpegError as error:
            _check_memory()
            stopped = f"reading stopped at {end_s:.1f} s ({error.strerror})"
        if stopped or flagged:
            self.damage = f"the file is damaged: {stopped or 'part of its data is missing'}"
        if end_s < stated_s - 0.5 and not stamps_may_jump(container):
            self.damage = f"the file is damaged or cut off: it holds {end_s:.1f} s of {stated_s:.1f} s"
        yield None  # drains the decoder
