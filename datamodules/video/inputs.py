"""One way to read a video file, a splice, an image sequence, a photograph or a folder of frames."""

import os
from contextlib import suppress
from pathlib import Path

from tellframe.datamodules.errors import VideoError
from tellframe.datamodules.index import FrameFolder, ImageSequence, Photo, Splice, Video, VideoInput
from tellframe.datamodules.video.archives import SequenceReader
from tellframe.datamodules.video.frame_folders import FolderReader, frame_stats
from tellframe.datamodules.video.numbering import count_gaps, frames_in
from tellframe.datamodules.video.photo import PhotoReader
from tellframe.datamodules.video.reader import VideoReader
from tellframe.datamodules.video.splice import SpliceReader

Reader = VideoReader | SpliceReader | SequenceReader | PhotoReader | FolderReader


def as_footage(video: VideoInput) -> VideoInput:
    """A path to a folder stands for the frames in it."""
    return FrameFolder(video) if isinstance(video, Path) and os.path.isdir(video) else video  # noqa: PTH112


def open_input(footage: VideoInput) -> Reader:
    """Iterate over the result to get frames. Its `fps` is known from the first one, and `damage` after the last."""
    if isinstance(footage, Photo):
        return PhotoReader(footage)
    if isinstance(footage, FrameFolder):
        return FolderReader(footage)
    if isinstance(footage, Splice):
        return SpliceReader(footage)
    return SequenceReader(footage) if isinstance(footage, ImageSequence) else VideoReader(footage)


def open_along(other: Path, footage: VideoInput, damaged: bool) -> Reader:
    """The frames of an original or a mask that match those of `footage`, one for one. Raises VideoError if none can."""
    if not isinstance(footage, FrameFolder):
        if not other.is_dir():
            return VideoReader(other)
        first, _ = (frames := frames_in(FrameFolder(other)))[0]
        return FolderReader(FrameFolder(other), only=list(range(first, first + len(frames))))
    numbers = [number for number, _ in frames_in(footage)]
    if damaged or (count_gaps(numbers) and not other.is_dir()):
        raise VideoError("gaps", "the frames have gaps, and cannot be matched with another video's")
    return FolderReader(footage._replace(folder=other, names=()), numbers) if other.is_dir() else VideoReader(other)


def size_bytes(video: Video) -> int:
    """Of its file, or of its pictures. 0 if there is none."""
    if not isinstance(video.made_of, FrameFolder):
        return video.path.stat().st_size if video.path.is_file() else 0
    with suppress(VideoError):
        return sum(size for _, size, _, _ in frame_stats(video.made_of))
    return 0
