"""One way to read a video file, a splice or an image sequence."""

from tellframe.datamodules.archives import SequenceReader
from tellframe.datamodules.index import Footage, ImageSequence, Splice
from tellframe.datamodules.splice import SpliceReader
from tellframe.datamodules.video import VideoReader

Reader = VideoReader | SpliceReader | SequenceReader


def open_footage(footage: Footage) -> Reader:
    if isinstance(footage, Splice):
        return SpliceReader(footage)
    return SequenceReader(footage) if isinstance(footage, ImageSequence) else VideoReader(footage)
