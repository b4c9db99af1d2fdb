"""The seven perturbations of DeeperForensics-1.0 (Jiang et al., 2020), on whole frames.

Each is linear or is defined in YCbCr, so it is applied to the decoded planes and no frame becomes RGB.
"""

from collections import deque
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import lru_cache

import av
import cv2
import numpy as np
from pydantic import ConfigDict, Field
from pydantic.dataclasses import dataclass

from tellframe.datamodules.options import errors_under, number
from tellframe.datamodules.video.frame import Frame
from tellframe.datamodules.video.inputs import Reader
from tellframe.datamodules.video.planes import EditedFrame, Planes

LEVELS: dict[str, tuple[float, ...]] = {
    "saturation": (0.4, 0.3, 0.2, 0.1, 0.0),  # factor on the chroma
    "contrast": (0.85, 0.725, 0.6, 0.475, 0.35),  # factor on R, G and B
    "blocks": (16, 32, 48, 64, 80),  # grey 8x8 blocks for each 256 px of the shorter side
    "noise": (0.001, 0.002, 0.005, 0.01, 0.05),  # variance in YCbCr, on 0..1
    "blur": (7, 9, 13, 17, 21),  # kernel size, which is 6 sigma
    "pixelation": (2, 3, 4, 5, 6),  # factor down, then up
    "compression": (30, 32, 35, 38, 40),  # H.264 CRF
}
_KINDS = ", ".join(LEVELS)
_BLOCK_PX = 8


def _scaled(plane: np.ndarray, factor: float, about: int) -> np.ndarray:
    return cv2.LUT(plane, (about + factor * (np.arange(256) - about)).round().astype(np.uint8))


def _full_size(frame: EditedFrame) -> Planes:
    """Copies of the planes, each with a sample for every pixel."""
    return [cv2.resize(plane, frame.planes[0].shape[::-1]) for plane in frame.planes]


def _saturation(frame: EditedFrame, factor: float) -> Planes:
    return [frame.planes[0], *(_scaled(plane, factor, 128) for plane in frame.planes[1:])]


def _contrast(frame: EditedFrame, factor: float) -> Planes:
    return [_scaled(frame.planes[0], factor, frame.black), *_saturation(frame, factor)[1:]]


def _blocks(frame: EditedFrame, count: float) -> Planes:
    planes, rng = _full_size(frame), np.random.default_rng(frame.index)
    count = int(count) * max(min(planes[0].shape) // 256, 1)  # the formula alone would leave a small video untouched
    for y, x in rng.integers(np.maximum(np.subtract(planes[0].shape, _BLOCK_PX - 1), 1), size=(count, 2)).tolist():
        for plane, grey in zip(planes, (126 if frame.black else 128, 128, 128), strict=True):
            plane[y : y + _BLOCK_PX, x : x + _BLOCK_PX] = grey
    return planes


@lru_cache(maxsize=1)
def _noise_pool(size: int, sigma: float) -> np.ndarray:
    return (sigma * np.random.default_rng(0).standard_normal(size, np.float32)).round().astype(np.int16)


def _noise(frame: EditedFrame, variance: float) -> Planes:
    # Fresh noise would cost more than decoding and tracking together: each plane reads a pool from a random place.
    planes = _full_size(frame)
    size = planes[0].size
    pool = _noise_pool(size + 2**22, variance**0.5 * (219 if frame.black else 255))
    starts = np.random.default_rng(frame.index).integers(len(pool) - size, size=3)
    noises = (pool[start : start + size].reshape(planes[0].shape) for start in starts)
    return [cv2.add(plane, noise, dtype=cv2.CV_8U) for plane, noise in zip(planes, noises, strict=True)]


def _blur(frame: EditedFrame, kernel: float) -> Planes:
    def blurred(plane: np.ndarray) -> np.ndarray:
        tall, wide = (kernel * np.divide(plane.shape, frame.planes[0].shape)).tolist()
        return cv2.GaussianBlur(plane, (int(wide) | 1, int(tall) | 1), sigmaX=wide / 6, sigmaY=tall / 6)

    return [blurred(plane) for plane in frame.planes]


def _pixelation(frame: EditedFrame, factor: float) -> Planes:
    height, width = frame.planes[0].shape
    small = max(int(width // factor), 1), max(int(height // factor), 1)
    return [cv2.resize(cv2.resize(plane, small), (width, height)) for plane in frame.planes]


_EDITS: dict[str, Callable[[EditedFrame, float], Planes]] = {
    "saturation": _saturation,
    "contrast": _contrast,
    "blocks": _blocks,
    "noise": _noise,
    "blur": _blur,
    "pixelation": _pixelation,
}


def _compressed(reader: Reader, crf: float) -> Iterator[Frame]:
    """Through libx264 with its defaults and back, in memory."""
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    encoder.thread_count = decoder.thread_count = 1
    waiting: deque[EditedFrame] = deque()

    def decoded(packets: list) -> Iterator[Frame]:
        for picture in (picture for packet in packets for picture in decoder.decode(packet)):
            luma, chroma = np.split(picture.to_ndarray(), [picture.height])
            yield waiting.popleft().set_planes([luma, *chroma.reshape(2, picture.height // 2, -1)])

    for count, frame in enumerate(map(EditedFrame, reader)):
        if count == 0:
            height, width = (side + side % 2 for side in frame.planes[0].shape)
            encoder.width, encoder.height, encoder.pix_fmt = width, height, "yuv420p"
            encoder.framerate = rate = Fraction(reader.fps).limit_denominator(1001)
            encoder.time_base, encoder.options = 1 / rate, {"crf": str(crf)}
        parts = [cv2.resize(p, (width // n, height // n)).ravel() for p, n in zip(frame.planes, (1, 2, 2), strict=True)]
        picture = av.VideoFrame.from_ndarray(np.concatenate(parts, dtype=np.uint8).reshape(-1, width), format="yuv420p")
        picture.pts = count
        waiting.append(frame)
        yield from decoded(encoder.encode(picture))
    yield from decoded([*encoder.encode(None), None])


@dataclass(frozen=True, config=ConfigDict(extra="forbid"))
class Perturbation:
    """Blocks and noise are seeded by the frame's number alone, so a fake and its original get the same."""

    kind: str | None = Field(default=None, pattern=f"^({'|'.join(LEVELS)})$", description=f"null or one of {_KINDS}")
    level: int = number(1, 1, 5)

    _errors = errors_under("data.perturb")

    def __post_init__(self) -> None:
        if self.kind is None and self.level != 1:
            raise ValueError(f"data.perturb.level needs data.perturb.kind, one of: {_KINDS}.")

    def __call__(self, reader: Reader) -> Iterator[Frame]:
        """The reader's frames, perturbed, with their numbers and times."""
        if self.kind is None:
            return iter(reader)
        strength = LEVELS[self.kind][self.level - 1]
        if self.kind == "compression":
            return _compressed(reader, strength)
        return (frame.set_planes(_EDITS[self.kind](frame, strength)) for frame in map(EditedFrame, reader))


UNPERTURBED = Perturbation()
