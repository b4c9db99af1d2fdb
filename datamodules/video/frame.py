"""A decoded frame. It stays in YUV, and only the region that is asked for becomes RGB."""

from functools import cache, cached_property
from typing import NamedTuple

import av
import cv2
import numpy as np

_PLANAR_8_BIT = {f"yuv{j}{sampling}p" for j in ("", "j") for sampling in ("420", "422", "444")}
_FULL_RANGE = 2
# (Kr, Kb) by FFmpeg's colour space number. Untagged video is BT.601, as in FFmpeg.
_LUMA_WEIGHTS = {1: (0.2126, 0.0722), 7: (0.212, 0.087), 9: (0.2627, 0.0593), 10: (0.2627, 0.0593)}
_BT601 = (0.299, 0.114)


def affine(scale_x: float, scale_y: float, x: float = 0.0, y: float = 0.0) -> np.ndarray:
    """The 3x3 matrix that scales, then shifts. Pixel (0, 0) covers the square from 0 to 1."""
    return np.array([[scale_x, 0, x], [0, scale_y, y], [0, 0, 1]], dtype=np.float64)


def sample(image: np.ndarray, matrix: np.ndarray, size: tuple[int, int], cubic: bool = False) -> np.ndarray:
    """Resample `image` to (width, height) without aliasing. `matrix` maps output points to image points."""
    (a, b, x), (c, d, y) = matrix[:2].tolist()
    if size == image.shape[1::-1] and max(map(abs, (a - 1, b, x, c, d - 1, y))) < 1e-9:
        return image.copy()
    shrink = abs(a * d - b * c) ** 0.5
    if shrink > 1.1:
        xs = [x + a * u + b * v for u in (0, size[0]) for v in (0, size[1])]
        ys = [y + c * u + d * v for u in (0, size[0]) for v in (0, size[1])]
        left = min(max(int(min(xs) - 2 * shrink), 0), image.shape[1] - 1)
        top = min(max(int(min(ys) - 2 * shrink), 0), image.shape[0] - 1)
        image = image[top : max(int(max(ys) + 2 * shrink), top + 1), left : max(int(max(xs) + 2 * shrink), left + 1)]
        # The blur grows smoothly with the zoom: a step in sharpness would look like a forgery.
        variance, step = 0.16 * (shrink**2 - 1), 1
        while shrink >= 4 * step and min(image.shape[:2]) >= 2:
            height, width = image.shape[0] // 2, image.shape[1] // 2
            image = cv2.resize(image[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
            variance, step = variance - 0.25 * step**2, 2 * step
        image = cv2.GaussianBlur(image, (0, 0), variance**0.5 / step)
        a, b, c, d, x, y = a / step, b / step, c / step, d / step, (x - left) / step, (y - top) / step
    centred = np.array([[a, b, x + (a + b - 1) / 2], [c, d, y + (c + d - 1) / 2]])
    flags = (cv2.INTER_CUBIC if cubic else cv2.INTER_LINEAR) | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, centred, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


@cache
def yuv_to_rgb(colorspace: int, full_range: bool) -> np.ndarray:
    """The 3x4 matrix from 8-bit (Y, Cb, Cr, 1) to 8-bit RGB, for FFmpeg's number of a colour space."""
    kr, kb = _LUMA_WEIGHTS.get(colorspace, _BT601)
    kg = 1 - kr - kb
    mix = np.array([[1, 0, 2 - 2 * kr], [1, (2 * kb - 2) * kb / kg, (2 * kr - 2) * kr / kg], [1, 2 - 2 * kb, 0]])
    if not full_range:
        mix = mix * [255 / 219, 255 / 224, 255 / 224]
    return np.column_stack([mix, -mix @ [0 if full_range else 16, 128, 128]]).astype(np.float32)


class Placement(NamedTuple):
    """Where a stored picture lies in the frame that is shown."""

    size: tuple[int, int]  # the frame's width and height
    turn: np.ndarray = np.eye(3)  # 3x3, from the unit square as shown to the unit square as stored
    zoom: float = 1.0  # the frame's pixels to one of the picture's own


class Frame:
    """One picture as a player shows it: upright, with square pixels. All frames of a video have one size."""

    def __init__(
        self,
        picture: av.VideoFrame,
        index: int,
        time_s: float,
        size: tuple[int, int],
        turn: np.ndarray,
        zoom: float = 1.0,
    ) -> None:
        self.index, self.time_s = index, time_s
        self.width, self.height = size
        self.zoom = zoom
        self._picture, self._turn = picture, turn

    def moved(self, index: int, time_s: float, placement: Placement) -> Frame:
        """The same picture, as a frame of another video."""
        return Frame(self._picture, index, time_s, *placement)

    @property
    def colours(self) -> tuple[int, int, int]:
        """FFmpeg's numbers for the picture's matrix, primaries and transfer curve."""
        return self._picture.colorspace, self._picture.color_primaries, self._picture.color_trc

    @property
    def bounds(self) -> np.ndarray:
        """(2, 2) corners of the part of the frame that the picture fills: all of it, unless its shape has changed."""
        filled = 1 / np.abs(self._turn[:2, :2]).sum(axis=0)
        return np.stack([1 - filled, 1 + filled]) / 2 * (self.width, self.height)

    @cached_property
    def _planes(self) -> tuple[list[np.ndarray], np.ndarray | None]:
        picture = self._picture
        full_range = picture.color_range == _FULL_RANGE or picture.format.name.startswith("yuvj")
        # One thread: PyAV keeps its converter, and a worker forked later would hang waiting for the others.
        if picture.format.name.startswith("yuv") and picture.format.name not in _PLANAR_8_BIT:
            picture = picture.reformat(format="yuv444p", threads=1)
        if picture.format.name not in _PLANAR_8_BIT:
            return [picture.to_ndarray(format="rgb24", threads=1)], None
        planes = [
            np.frombuffer(memoryview(plane), np.uint8).reshape(plane.height, -1)[:, : plane.width]
            for plane in picture.planes
        ]
        return planes, yuv_to_rgb(self._picture.colorspace, full_range)

    def _to_plane(self, plane: np.ndarray) -> np.ndarray:
        return affine(plane.shape[1], plane.shape[0]) @ self._turn @ affine(1 / self.width, 1 / self.height)

    def crop(self, matrix: np.ndarray, size: tuple[int, int], cubic: bool = False) -> np.ndarray:
        """RGB (height, width, 3) of a region. `matrix` maps its points to the frame's."""
        planes, to_rgb = self._planes
        parts = [sample(p, self._to_plane(p) @ matrix, size, cubic and i == 0) for i, p in enumerate(planes)]
        return parts[0] if to_rgb is None else cv2.transform(cv2.merge(parts), to_rgb)

    def rgb(self, size: tuple[int, int] | None = None) -> np.ndarray:
        """The whole picture, resized to (width, height) if that is given, with black bars if it does not fill that."""
        width, height = size or (self.width, self.height)
        image = self.crop(affine(self.width / width, self.height / height), (width, height))
        x, y = (self.bounds[0] / (self.width, self.height) * (width, height)).round().astype(int)
        image[:y] = image[height - y :] = image[:, :x] = image[:, width - x :] = 0
        return image

    def thumbnail(self) -> np.ndarray:
        """A rough 24x24 grey picture, cheap enough to take of every frame."""
        points = cv2.resize(self._planes[0][0], (96, 96), interpolation=cv2.INTER_NEAREST)
        small = cv2.resize(points, (24, 24), interpolation=cv2.INTER_AREA).astype(np.float32)
        return small if small.ndim == 2 else small.mean(axis=2)
