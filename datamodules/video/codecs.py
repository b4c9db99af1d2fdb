"""Passes a clip through a real codec, in memory."""

import os
from fractions import Fraction

import av
import numpy as np
from av.video.reformatter import VideoReformatter

os.environ.setdefault("SVT_LOG", "1")  # or the AV1 encoder prints its settings for every clip

# The encoder, its decoder, their pixel format, and the options for a quantiser.
_CODECS = {
    # A first frame is coded more finely than the rest by default, and here it is often the only one.
    "h264": ("libx264", "h264", "yuv420p", {"preset": "veryfast", "x264-params": "qp={}:ipratio=1"}),
    "av1": ("libsvtav1", "libdav1d", "yuv420p", {"preset": "11", "svtav1-params": "rc=0:aq-mode=0:lp=1:qp={}"}),
    "jpeg": ("mjpeg", "mjpeg", "yuvj420p", {"qmin": "{}", "qmax": "{}"}),
}


def compress(frames: np.ndarray, codec: str, quantiser: int) -> np.ndarray:
    """(T, H, W, 3) uint8 RGB, encoded and decoded. The sides must be even."""
    writes, reads, pix_fmt, options = _CODECS[codec]
    encoder, decoder = av.CodecContext.create(writes, "w"), av.CodecContext.create(reads, "r")
    assert isinstance(encoder, av.VideoCodecContext)
    assert isinstance(decoder, av.VideoCodecContext)
    encoder.height, encoder.width, encoder.pix_fmt = frames.shape[1], frames.shape[2], pix_fmt
    encoder.time_base, encoder.thread_count, decoder.thread_count = Fraction(1, 25), 1, 1
    encoder.options = {name: value.format(quantiser) for name, value in options.items()}
    converter, packets = VideoReformatter(), []
    for index, rgb in enumerate(frames):
        picture = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(rgb), format="rgb24")
        picture = converter.reformat(picture, format=pix_fmt, threads=1)
        picture.pts = index
        packets += encoder.encode(picture)
    decoded = (picture for packet in (*packets, *encoder.encode(None), None) for picture in decoder.decode(packet))
    return np.stack([converter.reformat(picture, format="rgb24", threads=1).to_ndarray() for picture in decoded])
