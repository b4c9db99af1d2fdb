"""One way to read a video file, a splice, an image sequence or a photograph."""

from tellframe.datamodules.index import ImageSequence, Photo, Splice, VideoInput
from tellframe.datamodules.video.archives import SequenceReader
from tellframe.datamodules.video.photo import PhotoReader
from tellframe.datamodules.video.reader import VideoReader
from tellframe.datamodules.video.splice import SpliceReader

Reader = VideoReader | SpliceReader | SequenceReader | PhotoReader


def open_input(footage: VideoInput) -> Reader:
    """Iterate over the result to get frames. Its `fps` is known from the first one, and `damage` after the last."""
    if isinstance(footage, Photo):
        return PhotoReader(footage)
    if isinstance(footage, Splice):
        return SpliceReader(footage)
    return SequenceReader(footage) if isinstance(footage, ImageSequence) else VideoReader(footage)
