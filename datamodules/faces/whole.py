"""Stands in for the tracker where frames are taken as they are: ready-made face crops, or scenes with no face."""

from collections.abc import Iterable, Iterator

import numpy as np

from tellframe.datamodules.faces.continuity import CutDetector
from tellframe.datamodules.faces.tracking import Faces
from tellframe.datamodules.video.frame import Frame

# The frame's corners, then where the eyes, nose and mouth's corners usually are in a face crop.
_POINTS = np.array([(0, 0), (1, 1), (0.34, 0.41), (0.66, 0.41), (0.5, 0.57), (0.37, 0.73), (0.63, 0.73)])


def whole_frames(frames: Iterable[Frame], one_shot: bool) -> Iterator[tuple[Frame, Faces]]:
    """Yield each frame as its own box, with a track for each shot."""
    cuts, shot = CutDetector(), 0
    for frame in frames:
        shot += not one_shot and cuts.is_cut(frame.thumbnail())
        yield frame, {shot: _POINTS * (frame.width, frame.height)}
