"""All that turns a video into a detector's input. A checkpoint carries it, so that scoring repeats training."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from tellframe.datamodules.clips.batch import MAP_PX, ClipBatch
from tellframe.datamodules.clips.selection import SELECTIONS, candidates, draw, long_stretches
from tellframe.datamodules.errors import TellframeError, check_choice
from tellframe.datamodules.faces.entry import Track
from tellframe.datamodules.faces.settings import FaceSettings


@dataclass(frozen=True)
class Recipe:
    """The settings of configs/data/_base.yaml that a checkpoint carries."""

    faces: FaceSettings = field(default_factory=FaceSettings)
    size: int = 256  # side of the detector's input
    crop: float = 1.0  # share of the stored crop's side that the input covers
    frame_step: int = 1  # a detector sees every n-th frame
    eval_selection: str = "sliding"
    zeta: float = 0.5

    def __post_init__(self) -> None:
        check_choice("data.eval_selection", self.eval_selection, ("sliding", *SELECTIONS))
        if not (32 <= self.size <= 1024 and 0.25 <= self.crop <= 1 and self.frame_step >= 1 and self.zeta > 0):
            raise TellframeError(
                "data.size must be from 32 to 1024, data.crop from 0.25 to 1, and data.frame_step and data.zeta "
                f"above 0. They are {self.size}, {self.crop}, {self.frame_step} and {self.zeta}."
            )

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict`."""
        return replace(cls(**values), faces=FaceSettings(**values["faces"]))

    def frames_covered(self, length: int) -> int:
        """How many frames of video a clip of `length` covers."""
        return (length - 1) * self.frame_step + 1

    def rows_to_score(self, track: Track, window: int, clip_length: int) -> list[range]:
        """Spans of rows, each at least a window long. Empty if the track is too brief."""
        if self.eval_selection == "sliding":
            return [span[:: self.frame_step] for span in long_stretches(track, self.frames_covered(window))]
        frame_count = self.frames_covered(clip_length)
        spans = candidates(track, long_stretches(track, frame_count), frame_count, self.eval_selection, self.zeta)
        if not spans:
            return []
        rng = np.random.default_rng(int(track.points.sum()) % 2**32)  # the same clip, wherever the video is scored
        return [draw(spans, frame_count, rng)[1][:: self.frame_step]]

    def _scale(self, images: Tensor, size: int) -> Tensor:
        """Resize (N, C, H, W) floats so that the share `crop` of them is `size` pixels wide."""
        side = size + 2 * round((size / self.crop - size) / 2)
        return images if images.shape[-1] == side else F.interpolate(images, side, mode="bilinear", antialias=True)

    def view(self, images: Tensor, size: int | None = None) -> Tensor:
        """The middle of (N, C, H, W) float crops, as the detector sees it when scoring."""
        size = size or self.size
        images = self._scale(images, size)
        start = (images.shape[-1] - size) // 2
        return images[..., start : start + size, start : start + size]

    def as_input(self, batch: ClipBatch) -> ClipBatch:
        """A loader's uint8 clips and their maps, as the detector sees them."""
        frames, maps = self.view(batch.frames.flatten(0, 1) / 255), self.view(batch.maps.flatten(0, 1), MAP_PX)
        clips = batch.frames.shape[:2]
        return batch._replace(frames=frames.contiguous().unflatten(0, clips), maps=maps.unflatten(0, clips))
