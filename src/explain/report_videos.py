"""The two videos of a report's page, or its photograph."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np

from tellframe.datamodules.index import Photo
from tellframe.datamodules.video.frame import Frame
from tellframe.datamodules.video.photo import PhotoReader
from tellframe.datamodules.video.rewriter import Edit, rewrite_video
from tellframe.explain.caricature import caricature_frames
from tellframe.explain.evidence import in_segments
from tellframe.inference.checkpoint import Checkpoint
from tellframe.inference.scored_video import Progress, ScoredVideo, counting_frames
from tellframe.inference.verdict import Detection, Face, ScoredFace
from tellframe.models.magnifier import load_magnifier

MAX_HEIGHT_PX = 720
ALPHA = 10
_FORGED, _UNSURE, _CLEAN = (214, 48, 49), (176, 112, 0), (20, 110, 190)
# A page shows the video about 500 px across, whatever its size, so labels and lines are sized by its longer side.
_LABELS_ACROSS, _SMALLEST_LABEL_PX = 32, 12
_PHOTO_PX = 1600  # the longer side, at most


def _forged_at(face: Face, time_s: float) -> bool:
    return isinstance(face, ScoredFace) and face.verdict == "fake" and bool(in_segments(face, time_s))


def _draw(picture: np.ndarray, box: np.ndarray, face: Face, time_s: float) -> None:
    colour, label = _CLEAN, f"Face {face.number + 1}"
    if face.verdict == "inconclusive":
        colour, label = _UNSURE, f"{label} ?"
    elif _forged_at(face, time_s):
        colour, label = _FORGED, f"{label}: forged"
    (left, top), (right, bottom) = box.round().astype(int).tolist()
    letter_px = max(round(max(picture.shape) / _LABELS_ACROSS), _SMALLEST_LABEL_PX)
    font, pad, line = cv2.FONT_HERSHEY_SIMPLEX, letter_px // 4, max(letter_px // 9, 2)
    scale, stroke = cv2.getFontScaleFromHeight(font, letter_px), max(letter_px // 16, 1)
    width, height = (side + 2 * pad for side in cv2.getTextSize(label, font, scale, stroke)[0])
    start, base = max(min(left - line // 2, picture.shape[1] - width), 0), max(top, height)
    cv2.rectangle(picture, (left, top), (right, bottom), colour, line)
    cv2.rectangle(picture, (start, base - height), (start + width, base), colour, cv2.FILLED)
    cv2.putText(picture, label, (start + pad, base - pad), font, scale, (255,) * 3, stroke, cv2.LINE_AA)


def _rewrite(scored_video: ScoredVideo, out: Path, edit: Edit, title: str, progress: Progress | None) -> None:
    def counted(frames: Iterator[Frame]) -> Iterator[np.ndarray]:
        with counting_frames(title, scored_video.entry.frames, progress) as count:
            for picture in edit(frames):
                count(1)
                yield picture

    rewrite_video(scored_video.video, out, counted, MAX_HEIGHT_PX)


def _boxing(scored_video: ScoredVideo, detection: Detection, scale: float) -> Edit:
    entry = scored_video.entry
    faces = {face.number: face for face in [*detection.tracks, *detection.unscored_tracks]}
    size = max(round(entry.width * scale), 1), max(round(entry.height * scale), 1)
    # One row for each sighting, in order of frame: the frame, the face, and the box's corners.
    rows = [
        np.column_stack([track.frames, np.full(len(track.frames), number), scale * track.points[:, :2].reshape(-1, 4)])
        for number, track in enumerate(map(entry.track, range(entry.track_count)))
    ]
    seen = np.concatenate([np.zeros((0, 6)), *rows])
    seen = seen[seen[:, 0].argsort()]
    first = np.searchsorted(seen[:, 0], np.arange(entry.frames + 1))

    def edit(frames: Iterator[Frame]) -> Iterator[np.ndarray]:
        for frame, start, stop in zip(frames, first, first[1:], strict=False):
            picture = frame.rgb(size)
            for row in seen[start:stop]:
                _draw(picture, row[2:].reshape(2, 2), faces[int(row[1])], frame.time_s)
            yield picture

    return edit


def write_boxes(scored_video: ScoredVideo, detection: Detection, out: Path, progress: Progress | None = None) -> None:
    """The video, at most 720 px high, with a labelled box around each face that is red while it is called forged."""
    edit = _boxing(scored_video, detection, min(MAX_HEIGHT_PX / scored_video.entry.height, 1))
    _rewrite(scored_video, out, edit, "Marking the faces", progress)


def write_boxed_photo(scored_video: ScoredVideo, detection: Detection, out: Path) -> None:
    """A photograph with the same boxes, upright, as a JPEG with none of its tags."""
    scale = min(_PHOTO_PX / max(scored_video.entry.width, scored_video.entry.height), 1)
    (picture,) = _boxing(scored_video, detection, scale)(iter(PhotoReader(Photo(scored_video.video))))
    out.write_bytes(cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))[1].tobytes())


def write_comparison(
    checkpoint: Checkpoint, scored_video: ScoredVideo, detection: Detection, out: Path, progress: Progress | None = None
) -> None:
    """The original beside its caricature. A face is distorted only while it is called forged."""
    magnifier, forged = load_magnifier(), [face for face in detection.tracks if face.verdict == "fake"]

    def edit(frames: Iterator[Frame]) -> Iterator[np.ndarray]:
        for numbers, span in groupby(frames, lambda frame: [f.number for f in forged if _forged_at(f, frame.time_s)]):
            yield from caricature_frames(checkpoint, scored_video, numbers, span, ALPHA, magnifier, side_by_side=True)

    _rewrite(scored_video, out, edit, "Drawing the caricature", progress)
