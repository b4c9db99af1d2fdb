"""What a video file says about itself, without decoding it."""

from typing import NamedTuple

import av

from tellframe.datamodules.index import ImageSequence, Splice, VideoInput
from tellframe.datamodules.video.archives import SequenceReader
from tellframe.datamodules.video.reader import main_stream, open_local


class Header(NamedTuple):
    width: int
    height: int
    fps: float
    frames: int
    bit_rate: float  # bits a second
    length_s: float  # 0 if the file does not say. At a variable rate, this is not frames / fps


def read_header(footage: VideoInput) -> Header:
    if isinstance(footage, ImageSequence):
        reader = SequenceReader(footage, limit=1)
        (first,) = reader
        bit_rate = 8 * footage.size_bytes / footage.images * reader.fps
        return Header(first.width, first.height, reader.fps, footage.images, bit_rate, footage.images / reader.fps)
    with open_local(footage.original if isinstance(footage, Splice) else footage) as container:
        stream = main_stream(container)
        fps = float(stream.guessed_rate or 25)
        length_s, bit_rate = (container.duration or 0) / av.time_base, stream.cctx.bit_rate or container.bit_rate or 0
        frames = stream.frames or round(length_s * fps)
        return Header(stream.cctx.width, stream.cctx.height, fps, frames, bit_rate, length_s)
