"""Faces in folders of frames: what the pictures are, and tracks through frames that lie far apart."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image
from scipy.optimize import linear_sum_assignment

from tellframe.datamodules.errors import VideoError
from tellframe.datamodules.faces.continuity import likeness
from tellframe.datamodules.faces.geometry import box_iou, box_side
from tellframe.datamodules.faces.mtcnn import scan
from tellframe.datamodules.faces.settings import FaceSettings
from tellframe.datamodules.faces.tracking import FORGET_AFTER, SAME_PLACE_IOU, START_CONFIDENCE, Faces, look
from tellframe.datamodules.index import FrameFolder, Photo
from tellframe.datamodules.video.frame import Frame
from tellframe.datamodules.video.frame_folders import frame_files
from tellframe.datamodules.video.photo import PhotoReader

_CROP_SHARE = 0.55  # of a picture's longer side, that the face fills in a crop
_ALIKE = 0.6  # the correlation of neighbouring frames
_LOOKED_AT = 5  # pictures


def faces_in(frame: Frame, least_px: float) -> list[np.ndarray]:
    """The (7, 2) points of each face in one picture, the largest first."""
    faces: list[np.ndarray] = []
    for box in scan(frame, least_px, []):
        found = look(frame, box)
        if not found or found.confidence < START_CONFIDENCE or box_side(found.points) < least_px:
            continue
        if all(box_iou(found.points, other) <= SAME_PLACE_IOU for other in faces):
            faces.append(found.points)
    return sorted(faces, key=lambda points: -box_side(points))


def _spread[Item](items: list[Item]) -> list[Item]:
    return items[:: -(-len(items) // _LOOKED_AT) or 1]


def holds_crops(footage: FrameFolder) -> bool:
    """Whether a face fills most of the picture, in a few that are spread over the folder."""
    shares = []
    for file in _spread(frame_files(footage)):
        with suppress(VideoError):
            (frame,) = PhotoReader(Photo(file))
            side = max(frame.width, frame.height)
            shares += [box_side(face) / side for face in faces_in(frame, max(side / 4, 16))[:1]]
    return bool(shares) and float(np.median(shares)) >= _CROP_SHARE


def _thumbnail(file: Path) -> np.ndarray | None:
    """None for what a camera took, and for what cannot be read."""
    with suppress(VideoError, OSError):
        (frame,) = PhotoReader(Photo(file))
        with Image.open(file) as image:
            return None if ExifTags.Base.Make in image.getexif() else frame.rgb((24, 24))
    return None


def looks_like_video(folder: Path) -> bool:
    """Whether a folder's numbered pictures resemble their neighbours, as frames do and separate photographs do not."""
    with suppress(VideoError):
        pairs = list(itertools.pairwise(frame_files(FrameFolder(folder))))
        seen = ([*map(_thumbnail, pair)] for pair in _spread(pairs))
        alike = [likeness(first, second) for first, second in seen if first is not None and second is not None]
        return bool(alike) and float(np.median(alike)) >= _ALIKE
    return False


def follow_stills(frames: Iterable[Frame], settings: FaceSettings) -> Iterator[tuple[Frame, Faces]]:
    """Yield each frame with its faces. Each is searched afresh, and a face joins the track that was last nearest."""
    last: dict[int, tuple[int, np.ndarray]] = {}  # by track: the frame and the points
    numbers = itertools.count()
    for frame in frames:
        faces = faces_in(frame, settings.min_face_px * min(frame.zoom, 1))
        last = {number: seen for number, seen in last.items() if frame.index - seen[0] <= FORGET_AFTER}
        known = list(last)
        apart = [np.abs(face[:2] - last[number][1][:2]).sum() for face in faces for number in known]
        joined = dict(zip(*linear_sum_assignment(np.reshape(apart, (len(faces), len(known)))), strict=True))
        found = {known[joined[place]] if place in joined else next(numbers): face for place, face in enumerate(faces)}
        last |= {number: (frame.index, face) for number, face in found.items()}
        yield frame, found
