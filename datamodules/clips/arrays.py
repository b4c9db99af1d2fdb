"""Between a batch of one clip and the arrays that forgeries work on."""

import numpy as np
import torch

from tellframe.datamodules.clips.batch import MAP_PX, ClipBatch
from tellframe.datamodules.forgeries.kinds import Face
from tellframe.datamodules.forgeries.pixels import resize


def as_face(clip: ClipBatch) -> Face:
    """The first clip of a uint8 batch."""
    frames = np.ascontiguousarray(clip.frames[0].permute(0, 2, 3, 1).numpy())
    return Face(frames, (clip.landmarks[0].numpy() + 1) * frames.shape[1] / 2)


def with_pictures(clip: ClipBatch, frames: np.ndarray, maps: np.ndarray) -> ClipBatch:
    """`clip` with other (T, H, W, 3) frames and (T, h, w) maps."""
    small = torch.from_numpy(resize(maps, MAP_PX)).clamp(0, 1)
    return clip._replace(frames=torch.from_numpy(frames).permute(0, 3, 1, 2)[None], maps=small[None, :, None])
