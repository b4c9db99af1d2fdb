"""Writes RGB frames as H.264."""

from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import numpy as np
from av.video.reformatter import VideoReformatter


class VideoWriter:
    """An MP4 file at a constant frame rate. `options` go to libx264, for example `crf="23"`."""

    def __init__(
        self, path: Path, width: int, height: int, fps: int = 30, pix_fmt: str = "yuv420p", **options: str
    ) -> None:
        self._container = av.open(f"file:{path}", "w", format="mp4")
        self._stream = self._container.add_stream("libx264", rate=fps, options=options)
        self._stream.cctx.width, self._stream.cctx.height, self._stream.cctx.pix_fmt = width, height, pix_fmt
        self._stream.cctx.thread_count = 1  # the bytes then do not depend on the number of cores
        self._reformatter = VideoReformatter()
        self._time_base = Fraction(1, fps)
        self._count = 0

    def comment(self, text: str) -> None:
        """Set the file's comment tag. Call it before the first frame."""
        self._container.metadata["comment"] = text

    def write(self, rgb: np.ndarray) -> None:
        """Add a (height, width, 3) uint8 frame."""
        frame = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(rgb), format="rgb24")
        frame = self._reformatter.reformat(frame, format=self._stream.cctx.pix_fmt, threads=1)
        frame.pts, frame.time_base = self._count, self._time_base
        self._count += 1
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        """Write the frames that the encoder still holds, and the index. Until then the file cannot be played."""
        with self._container:
            self._container.mux(self._stream.encode(None))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
