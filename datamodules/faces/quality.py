"""How much detail a face crop holds."""

import cv2
import numpy as np

BLURRED = (0.19, 0.29)  # the sharpness at which a frame counts least, and at which it counts in full
SMALL_PX = (32, 64)  # the same, for the longer side of the box
_SOFT, _SMALLISH_PX = (0.25, 0.33), (48, 112)  # from the poorest face that is judged to a good one


def sharpness(grey: np.ndarray) -> float:
    """Fine detail over coarse detail in a 128 px crop, so that light and contrast cancel.

    Hair and outline count too: a soft face in a sharp head is a sign of forgery, not of a poor picture.
    """
    face = grey[12:116, 12:116].astype(np.float32)
    fine, middle, coarse = (cv2.GaussianBlur(face, (0, 0), sigma) for sigma in (0.7, 1.4, 4.0))
    return float(cv2.norm(fine, middle) / (cv2.norm(middle, coarse) + 1e-3))


def frame_weights(sharpness: np.ndarray, face_px: np.ndarray) -> np.ndarray:
    """How much each frame counts, from 0.02 to 1. A blurred or tiny real face would otherwise pass for a fake.

    The marks are fixed and lie below ordinary footage: ranking frames within a video would discount
    just the softer frames that a forgery leaves.
    """
    return np.minimum(np.interp(sharpness, BLURRED, (0.02, 1)), np.interp(face_px, SMALL_PX, (0.02, 1)))


def poorness(sharpness: np.ndarray, face_px: np.ndarray) -> float:
    """From 0 for a large, sharp face to 1 for one that can barely be judged."""
    return float(np.maximum(np.interp(sharpness, _SOFT, (1, 0)), np.interp(face_px, _SMALLISH_PX, (1, 0))).mean())
