"""The size and the way up in which a player shows stored pictures."""

import av
import numpy as np

from tellframe.datamodules.video.frame import Placement, affine


def _about_centre(matrix: np.ndarray) -> np.ndarray:
    return affine(1, 1, 0.5, 0.5) @ matrix @ affine(1, 1, -0.5, -0.5)


def _turn(picture: av.VideoFrame) -> np.ndarray | None:
    """The quarter turn or mirroring that a picture's tag asks for, if it has one."""
    if (tag := picture.side_data.get("DISPLAYMATRIX")) is None:
        return None
    (a, b, _), (c, d, _), _ = np.frombuffer(bytes(tag), np.int32).reshape(3, 3).tolist()
    if abs(b) > abs(a):
        return np.array([[0, np.sign(b) or 1, 0], [np.sign(c) or 1, 0, 0], [0, 0, 1]])
    return affine(-1 if a < 0 else 1, -1 if d < 0 else 1)


def fitted(own: tuple[int, int], size: tuple[int, int], turn: np.ndarray | None = None) -> Placement:
    """A picture whose size, after its `turn`, is `own`, undistorted in the middle of a frame of `size`."""
    zoom = min(size[0] / own[0], size[1] / own[1])
    into_own = affine(size[0] / (zoom * own[0]), size[1] / (zoom * own[1]))
    return Placement(size, _about_centre(into_own if turn is None else turn @ into_own), zoom)


class Screen:
    """Takes the size of a video's first picture. A later picture of another shape is fitted into it, undistorted."""

    def __init__(self, stream: av.VideoStream) -> None:
        self._stream = stream
        self._first_aspect = self._aspect = 0.0  # of a pixel, by the codec
        self._shape: tuple[int, int, float] | None = None
        self._turn = np.eye(3)
        self.changed = False  # whether any picture had another shape than the first

    def place(self, picture: av.VideoFrame) -> Placement:
        """Call it with each picture, as soon as that is decoded."""
        # The codec's pixel aspect runs ahead of the pictures that it still holds back, but changes at key frames.
        if picture.key_frame or self._shape is None:
            self._aspect = float(self._stream.cctx.sample_aspect_ratio or 0)
        if (shape := (picture.width, picture.height, self._aspect)) != self._shape:
            self._placement, self._shape = self._fitted(picture), shape
        return self._placement

    def _fitted(self, picture: av.VideoFrame) -> Placement:
        if is_first := self._shape is None:
            self._first_aspect = self._aspect
        # The container's aspect overrides the codec's, but speaks only of the start.
        aspect = self._stream.sample_aspect_ratio if self._aspect == self._first_aspect else self._aspect
        if (turn := _turn(picture)) is not None:
            self._turn = turn
        own = max(round(picture.width * float(aspect or 1)), 1), picture.height
        own = own if self._turn[0, 0] else own[::-1]
        if is_first:
            return Placement(own, _about_centre(self._turn))
        self.changed = True
        return fitted(own, self._placement.size, self._turn)
