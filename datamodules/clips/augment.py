"""Varies training clips. It runs in the loader's workers, so a GPU gets a finished batch and never waits on a codec."""

from dataclasses import dataclass

import cv2
import numpy as np

from tellframe.datamodules.clips.arrays import as_face, with_pictures
from tellframe.datamodules.clips.batch import MAP_PX, ClipBatch
from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.forgeries.pixels import resize, warp
from tellframe.datamodules.forgeries.wear import wear


@dataclass(frozen=True)
class Augment:
    """Each is drawn once a clip, whatever its label: a draw for each frame would add a flicker."""

    flip: bool = False
    shift: float = 0.0  # at most this share of the stored crop's side
    zoom: float = 0.0  # at most this share, in or out
    rotate_deg: float = 0.0
    degrade: float = 0.0  # scales the chance of each thing that happens to footage online

    def __post_init__(self) -> None:
        if not all(0 <= share <= 1 for share in (self.shift, self.zoom, self.degrade)):
            raise TellframeError("data.augment.shift, zoom and degrade must be from 0 to 1.")

    def _move(self, frames: np.ndarray, maps: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        turn = (1 + self.zoom * rng.uniform(-1, 1)) * np.exp(1j * np.radians(self.rotate_deg) * rng.uniform(-1, 1))
        mirror = -1 if rng.random() < 0.5 and self.flip else 1
        linear = np.array([[mirror * turn.real, -turn.imag], [mirror * turn.imag, turn.real]])
        shift = np.round(self.shift * frames.shape[1] * rng.uniform(-1, 1, 2)) / frames.shape[1]

        def moved(clip: np.ndarray, how: int) -> np.ndarray:
            centre = np.full(2, (clip.shape[1] - 1) / 2)
            return warp(clip, np.column_stack([linear, centre - linear @ centre + shift * clip.shape[1]]), how)

        whole_pixels = not (self.zoom or self.rotate_deg)  # such a move keeps every trace
        return moved(frames, cv2.INTER_NEAREST if whole_pixels else cv2.INTER_CUBIC), moved(maps, cv2.INTER_LINEAR)

    def __call__(self, clip: ClipBatch) -> ClipBatch:
        """A batch of one uint8 clip, varied as its seed says."""
        rng, face, maps = np.random.default_rng(clip.seeds[0]), as_face(clip), clip.maps[0, :, 0].numpy()
        frames = face.frames
        if self.degrade:
            frames, in_view = wear(face, self.degrade, rng)
            maps = maps * resize(in_view[None], MAP_PX)
        if self.flip or self.shift or self.zoom or self.rotate_deg:
            frames, maps = self._move(frames, maps, rng)
        return with_pictures(clip, frames, maps)
