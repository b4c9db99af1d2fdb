"""A generated person who sways, blinks and talks."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from tellframe.datamodules.sets.drawn.looks import random_look
from tellframe.datamodules.sets.drawn.portrait import ORIGIN, inner_face, portrait

Point = tuple[float, float]


class _Pose(NamedTuple):
    scale: int  # of the portrait, in pixels per face height
    eyes: float
    mouth: float
    matrix: np.ndarray  # (2, 3), from the portrait to the frame


class Actor:
    """Each seed is another person. Sizes are (width, height), and `centre` is that of the face at rest."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        rng = np.random.default_rng(seed)
        self.look = random_look(rng)
        # Sideways, up and down, roll, syllables, phrases.
        self._hertz = np.array([0.35, 0.5, 0.3, 2.6, 0.6]) * rng.uniform(0.7, 1.3, 5)
        self._phases = rng.uniform(0, 2 * np.pi, 5)
        self._blink_every_s, self._blink_offset_s = rng.uniform(2, 3.5), rng.uniform(0, 3.5)

    def render(
        self, time_s: float, size: tuple[int, int], centre: Point, face_height: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The head and shoulders as uint8 RGB, premultiplied, and their float32 alpha."""
        pose = self._pose(time_s, centre, face_height)
        rgba = _warp(portrait(self.look, pose.scale, pose.eyes, pose.mouth), pose.matrix, size)
        return cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), rgba[..., 3] / np.float32(255)

    def render_swap(
        self, donor: Actor, time_s: float, size: tuple[int, int], centre: Point, face_height: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The donor's face in this actor's pose as uint8 RGB, and the float32 mask to blend it through."""
        pose = self._pose(time_s, centre, face_height)
        rng = np.random.default_rng([self.seed, donor.seed, abs(round(time_s * 1000))])
        face = portrait(self.look.wearing(donor.look), pose.scale, pose.eyes, pose.mouth)
        # A swap is generated at a low resolution, and aligned and colour-matched afresh on every frame.
        shrink = 40 / pose.scale
        small = cv2.resize(face, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        small = cv2.convertScaleAbs(small[..., :3], alpha=rng.normal(1, 0.015))
        jittered = pose.matrix.copy()
        jittered[:, 2] += rng.normal(0, 0.005 * face_height, 2)
        rgb = _warp(cv2.resize(small, face.shape[1::-1]), jittered, size)
        return rgb, _warp(inner_face(self.look, pose.scale), pose.matrix, size) / np.float32(255)

    def _pose(self, time_s: float, centre: Point, face_height: float) -> _Pose:
        sway, nod, roll, syllable, phrase = np.sin(2 * np.pi * self._hertz * time_s + self._phases)
        eyes = min(1, abs((time_s + self._blink_offset_s) % self._blink_every_s - 0.1) / 0.1)
        mouth = (0.5 + 0.5 * syllable) * (0.7 + 0.3 * phrase)
        # Few scales and few expressions, so that most frames reuse a drawing.
        scale = min(256, 32 * math.ceil(face_height / 32))
        middle = np.multiply(ORIGIN, scale) - 0.5
        matrix = cv2.getRotationMatrix2D(middle.tolist(), 3 * roll, face_height / scale)
        matrix[:, 2] += centre - middle + face_height * np.array([0.05 * sway, 0.018 * nod])
        return _Pose(scale, round(3 * eyes) / 3, round(7 * mouth) / 7, matrix)


def _warp(image: np.ndarray, matrix: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    # Repeating the border carries the torso on to the bottom of any frame. The other borders are empty.
    return cv2.warpAffine(image, matrix, size, borderMode=cv2.BORDER_REPLICATE)
