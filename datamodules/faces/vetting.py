"""Whether a track shows a face at all. Each is judged on its own, whatever else is in the video.

Tracking moves a box to wherever O-Net is surest, so a shoulder or a pair of hands can reach 0.99 in that one view.
Only a face stays one in other views.
"""

from statistics import median

import numpy as np

from tellframe.datamodules.faces.mtcnn import Crop, agreement

_LEAST, _SURE = 0.75, 0.9  # of `agreement`
_SHARES = (0.85, 1.0)  # O-Net draws some faces' boxes wide, and some tight
_CHECK_EVERY = 8  # frames


class Vetting:
    """A track is a face if one check is sure of it, as the first is of most, or else if its median check passes."""

    def __init__(self) -> None:
        self.scores: list[float] = []
        self.sure = False

    def wants(self, row: int) -> bool:
        """Whether the track's frame number `row`, counted from 0, is to be checked."""
        return not self.sure and row % _CHECK_EVERY == 0

    def check(self, crop: Crop, points: np.ndarray) -> None:
        """Look at one frame, in which the track has these (7, 2) points."""
        best = -np.inf
        for share in _SHARES:
            if (best := max(best, agreement(crop, points, share))) >= _SURE:
                self.sure = True
                break
        self.scores.append(best)

    @property
    def is_face(self) -> bool:
        """The verdict on the checks so far, of which there must be one."""
        return self.sure or median(self.scores) >= _LEAST
