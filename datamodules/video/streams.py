"""Which of a file's streams is the video, how long the file says that it is, and what its stamps mean."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from itertools import islice

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition

from tellframe.datamodules.errors import VideoError

_JUMP_BACK_S, _JUMP_AHEAD_S = 0.5, 60
_PACKETS_COUNTED = 200
_PREVIEW_SHARE = 0.25  # a stream with fewer pictures than this share of another's is a thumbnail or a preview


def picture_streams(container: InputContainer) -> list[av.VideoStream]:
    """The video streams that are not cover art, in the file's order."""
    return [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]


def choose_stream(container: InputContainer, reopen: Callable[[], InputContainer]) -> av.VideoStream:
    """Of the streams that move, the default one, or else the largest. `reopen` opens the same file again."""
    streams = picture_streams(container)
    if not streams:
        raise VideoError("no_video", "the file has no video stream")
    if not (streams := [stream for stream in streams if stream.cctx is not None]):
        raise VideoError("unreadable", "the video's codec is not known")
    if len(streams) == 1:
        return streams[0]
    # Flags cannot tell: muxers make the first stream the default, and most headers have no length for each stream.
    pictures = Counter[int]()
    with reopen() as again, suppress(av.FFmpegError):  # the reader reports damage
        for packet in islice(again.demux([stream.index for stream in streams]), _PACKETS_COUNTED):
            pictures[packet.stream_index] += bool(packet.size)
    least = _PREVIEW_SHARE * max(pictures.values(), default=0)
    return max(
        (stream for stream in streams if pictures[stream.index] >= least),
        key=lambda s: (pictures[s.index] > 1, s.disposition & Disposition.default, s.cctx.width * s.cctx.height),
    )


def stated_length_s(container: InputContainer) -> float:
    """Seconds from the first time stamp to the last, by the header. 0 if it does not say."""
    start, duration = max(container.start_time or 0, 0), container.duration or 0
    # Matroska, ASF and fragmented MP4 give the time at which they end.
    if duration > start and container.format.name not in ("mpegts", "mpeg", "flv"):
        # An ordinary MP4 gives its length, which is then no less than its frames take.
        counted = [s.frames / s.average_rate for s in picture_streams(container) if s.average_rate]
        duration = max(duration - start, min(duration, round(max(counted, default=0) * av.time_base)))
    return duration / av.time_base


def stamps_may_jump(container: InputContainer) -> bool:
    """Whether the format lets its clock start anew, as in broadcasts and joined transport streams.

    Such a file has no length in its header: FFmpeg estimates one from the first stamp and the last.
    """
    return bool(container.format.flags & Flags.ts_discont.value)


class Clock:
    """Takes one stream's stamps in order, in seconds, and closes the jumps that the format allows, as players do."""

    def __init__(self, container: InputContainer) -> None:
        self._may_jump = stamps_may_jump(container)
        self._last_s: float | None = None
        self._step_s = 0.0
        self.shift_s = 0.0  # what was added to the last stamp

    def __call__(self, stamp_s: float) -> float:
        """The next stamp, moved to follow on from the last if it jumped."""
        if self._may_jump and self._last_s is not None:
            step_s = stamp_s + self.shift_s - self._last_s
            if not -_JUMP_BACK_S < step_s < _JUMP_AHEAD_S:
                self.shift_s += self._step_s - step_s
            elif step_s > 0:
                self._step_s = step_s
        self._last_s = stamp_s + self.shift_s
        return self._last_s
