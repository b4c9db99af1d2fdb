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


def read_header(footage: VideoInput) -> Header:
    if isinstance(footage, ImageSequence):
        reader = SequenceReader(footage, limit=1)
        (first,) = reader
        bit_rate = 8 * footage.size_bytes / footage.images * reader.fps
        return Header(first.width, first.height, reader.fps, footage.images, bit_rate)
    with open_local(footage.original if isinstance(footage, Splice) else footage) as container:
        stream = main_stream(container)
        fps = float(stream.guessed_rate or 25)
        frames = stream.frames or round((container.duration or 0) / av.time_base * fps)
        return Header(
            stream.cctx.width, stream.cctx.height, fps, frames, stream.cctx.bit_rate or container.bit_rate or 0
        )
