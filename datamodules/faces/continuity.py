"""Where a video stops being continuous. To a detector that predicts frames, a jump looks like a forgery."""

from collections import deque
from statistics import fmean

import cv2
import numpy as np
from scipy.ndimage import median_filter

_SUDDEN = 4.0  # times the usual change between frames
_CUT_LEVELS = 8.0  # mean change of a thumbnail, in grey levels
_JUMP = 0.2  # of `face_change`


def likeness(a: np.ndarray, b: np.ndarray) -> float:
    """The correlation of two pictures, from -1 to 1, whatever their brightness and contrast."""
    x, y = ((image - image.mean(axis=(0, 1))).ravel() for image in (a.astype(np.float32), b.astype(np.float32)))
    return float(x @ y / (np.sqrt((x @ x) * (y @ y)) + 1e-6))


def face_change(before: np.ndarray, after: np.ndarray) -> float:
    """1 - likeness of the middles of two 64 px grey crops, at the best small shift: a quick nod is no jump."""
    middle = before[16:48, 16:48]
    if middle.min() == middle.max():  # OpenCV calls a blank picture a perfect match for anything
        return 1.0
    return 1 - float(cv2.matchTemplate(after[10:54, 10:54], middle, cv2.TM_CCOEFF_NORMED).max())


class CutDetector:
    """Takes each frame's thumbnail in turn, and says whether a new shot starts there."""

    def __init__(self) -> None:
        self._previous: np.ndarray | None = None
        self._changes: deque[float] = deque([_CUT_LEVELS / 2], maxlen=5)

    def is_cut(self, thumbnail: np.ndarray) -> bool:
        """Whether the picture changed far more than it usually does. Takes `Frame.thumbnail`."""
        previous, self._previous = self._previous, thumbnail
        if previous is None:
            return False
        change = float(np.abs(thumbnail - previous).mean())
        usual = fmean(self._changes)
        self._changes.append(change)
        return change > max(_CUT_LEVELS, _SUDDEN * usual)


def find_stretches(frames: np.ndarray, change: np.ndarray) -> np.ndarray:
    """Split a track where frames are missing or the face jumps. Returns (N, 2) starts and stops.

    `change` is `face_change` from each crop's predecessor. A jump is a cut that left the background
    alone, or something passing in front of the face.
    """
    jumps = change > np.maximum(_JUMP, _SUDDEN * median_filter(change, size=9, mode="mirror"))
    edges = [0, *(np.flatnonzero(jumps[1:] | (np.diff(frames) > 1)) + 1), len(frames)]
    return np.column_stack([edges[:-1], edges[1:]])
