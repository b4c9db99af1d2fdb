"""What a video file says about itself, without decoding it."""

from typing import NamedTuple

from tellframe.datamodules.index import FrameFolder, ImageSequence, Photo, Splice, VideoInput
from tellframe.datamodules.video.archives import SequenceReader
from tellframe.datamodules.video.frame_folders import FolderReader, frame_stats
from tellframe.datamodules.video.photo import PhotoReader
from tellframe.datamodules.video.reader import main_stream, open_local
from tellframe.datamodules.video.streams import stated_length_s


class Header(NamedTuple):
    """The size is in stored pixels, before any turn. `frames` is an estimate where the file has no count."""

    width: int
    height: int
    fps: float
    frames: int
    bit_rate: float  # bits a second
    length_s: float  # 0 if the file does not say. At a variable rate, this is not frames / fps


def read_header(footage: VideoInput) -> Header:
    """A splice has its original's header. Raises VideoError if the file holds no video."""
    if isinstance(footage, Photo):
        (picture,) = photo = PhotoReader(footage)
        bit_rate = 8 * footage.path.stat().st_size * photo.fps
        return Header(picture.width, picture.height, photo.fps, 1, bit_rate, 1 / photo.fps)
    if isinstance(footage, FrameFolder):
        first, (numbers, sizes, _, _) = next(iter(FolderReader(footage))), zip(*frame_stats(footage), strict=True)
        bit_rate, length_s = 8 * sum(sizes) / len(sizes) * footage.fps, (numbers[-1] - numbers[0] + 1) / footage.fps
        return Header(first.width, first.height, footage.fps, len(numbers), bit_rate, length_s)
    if isinstance(footage, ImageSequence):
        reader = SequenceReader(footage, limit=1)
        (first,) = reader
        bit_rate = 8 * footage.size_bytes / footage.images * reader.fps
        return Header(first.width, first.height, reader.fps, footage.images, bit_rate, footage.images / reader.fps)
    with open_local(footage.original if isinstance(footage, Splice) else footage) as container:
        stream = main_stream(container)
        fps = float(stream.guessed_rate or 25)
        length_s, bit_rate = stated_length_s(container), stream.cctx.bit_rate or container.bit_rate or 0
        frames = stream.frames or round(length_s * fps)
        return Header(stream.cctx.width, stream.cctx.height, fps, frames, bit_rate, length_s)
