"""What the data modules hand to a detector."""

from typing import NamedTuple

from torch import Tensor

MAP_PX = 64  # side of a map target


class ClipBatch(NamedTuple):
    """Training clips. Frames are uint8 from the loader, and floats in 0..1 once on the device."""

    frames: Tensor  # (B, T, 3, H, W) RGB
    labels: Tensor  # (B,), 1 = fake
    maps: Tensor  # (B, T, 1, h, w) where the forgery is, in 0..1; all zero where that is not known
    landmarks: Tensor  # (B, T, 5, 2) eyes, nose and mouth corners, from -1 to 1 across the crop as stored
    seeds: list[int]  # for each clip's augmentation; a pair shares one


class Chunk(NamedTuple):
    """Consecutive frames of one track, to be scored. A long track comes as several chunks, in order."""

    video: int  # place in the split's list of videos
    track: int
    rows: list[int]  # of the track
    continues: bool  # whether the previous chunk leads straight into this one
    clip: ClipBatch  # one clip that holds the frames
    other_source_frames: Tensor | None = None  # (T, 3, H, W) from another video, for the `other_source` control
