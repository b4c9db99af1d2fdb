"""Frames that are made from other frames. They stay in YUV, so that they take the same path as any other."""

from typing import Self

import cv2
import numpy as np

from tellframe.datamodules.video.frame import Frame, affine, sample, yuv_to_rgb

_JPEG = 6  # FFmpeg's number for its colour space
Planes = list[np.ndarray]  # Y, Cb and Cr as uint8. The last two may be smaller.


class EditedFrame(Frame):
    """A copy of a frame, whose planes, place in time and framing can be changed."""

    def __init__(self, frame: Frame) -> None:
        size = frame.width, frame.height
        super().__init__(frame._picture, frame.index, frame.time_s, size, frame._turn, frame.zoom)
        planes, to_rgb = frame._planes
        if to_rgb is None:
            y, cr, cb = cv2.split(cv2.cvtColor(planes[0], cv2.COLOR_RGB2YCrCb))
            planes, to_rgb = [y, cb, cr], yuv_to_rgb(_JPEG, full_range=True)
        self._to_rgb = to_rgb
        self.black = 16 if to_rgb[0, 0] > 1.01 else 0  # the Y of black: 0 in full-range video
        self.set_planes(planes)

    @property
    def planes(self) -> Planes:
        """Y, Cb and Cr as they are stored, before any turn."""
        return self._planes[0]

    def set_planes(self, planes: Planes) -> Self:
        """Replace the picture. The planes may have any size: they cover what the old ones did."""
        self._planes = planes, self._to_rgb
        return self

    def reframe(self, matrix: np.ndarray, width: int, height: int) -> None:
        """Show another region. `matrix` maps its points to those of the frame as it was."""
        if (width, height) == (self.width, self.height):
            return
        # The planes themselves move, or the thumbnail would shift and a change of framing would count as a cut.
        to_stored = self._turn @ affine(1 / self.width, 1 / self.height) @ matrix @ affine(width, height)
        planes = []
        for plane in self.planes:
            tall, wide = np.multiply(plane.shape, (height, width)) // self.planes[0].shape
            to_plane = affine(plane.shape[1], plane.shape[0]) @ to_stored @ affine(1 / wide, 1 / tall)
            planes.append(sample(plane, to_plane, (int(wide), int(tall)), cubic=True))
        self.set_planes(planes)
        self.width, self.height, self._turn = width, height, np.eye(3)


def size_guesses(size: tuple[int, int], other: Frame) -> list[np.ndarray]:
    """Matrices that may map a frame of `size` to `other`. Forgery tools stretch, crop or pad by a few pixels."""
    extra_x, extra_y = other.width - size[0], other.height - size[1]
    guesses = [affine(other.width / size[0], other.height / size[1])]
    if extra_x or extra_y:
        guesses += [affine(1, 1, extra_x * share // 1, extra_y * share // 1) for share in (0, 0.5, 1)]
    return guesses
