"""Deepfake caricatures (Fosco et al.): a face's motion, magnified where the detector sees forgery."""

import math
from collections import deque
from collections.abc import Collection, Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from tqdm import tqdm

from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.faces.crops import read_crops
from tellframe.datamodules.faces.entry import Track
from tellframe.datamodules.video.frame import Frame, affine, sample
from tellframe.datamodules.video.rewriter import rewrite_video
from tellframe.files import replacing
from tellframe.inference.checkpoint import Checkpoint
from tellframe.inference.scored_video import ScoredVideo
from tellframe.models.heatmaps import heat_maps
from tellframe.models.magnifier import Magnifier, load_magnifier, warp

FACE_PX = 256  # motion is measured at this size, so that a face bends alike at every resolution
_CLOSED_BELOW, _OPEN_ABOVE = 0.1, 0.5  # of a map's peak
_FEATHER_PX = 16  # wider than the largest shift, so that the picture does not tear at a gate's edge
_MAPS_AT_ONCE = 16


def soft_gate(heat: np.ndarray) -> np.ndarray:
    """A heat map as a gate: 1 where it is hot, fading to exactly 0 where it is cold and at the border."""
    level = ((heat - _CLOSED_BELOW) / (_OPEN_ABOVE - _CLOSED_BELOW)).clip(0, 1)
    inside = np.pad(level[1:-1, 1:-1] > 0, 1).astype(np.uint8)
    depth = cv2.distanceTransform(inside, cv2.DIST_L2, cv2.DIST_MASK_5)
    return cv2.GaussianBlur(level, (0, 0), _FEATHER_PX / 4) * (depth / _FEATHER_PX).clip(0, 1)


class _Stretch:
    """An unbroken span of one face. It holds the maps of a few frames at a time."""

    def __init__(self, checkpoint: Checkpoint, track: Track, rows: range) -> None:
        self.checkpoint, self.track, self.rows = checkpoint, track, rows
        self.first, self.last = int(track.frames[rows[0]]), int(track.frames[rows[-1]])
        self._mapped, self._maps = range(0), np.zeros((0, 1, 1))

    def matrix(self, index: int) -> np.ndarray:
        """From the detector's view of frame `index`, drawn FACE_PX wide, to the frame."""
        recipe = self.checkpoint.recipe
        scale, inset = recipe.faces.size * recipe.crop / FACE_PX, recipe.faces.size * (1 - recipe.crop) / 2
        return self.track.matrices[self.rows[index - self.first]] @ affine(scale, scale, inset, inset)

    def gate(self, index: int) -> np.ndarray:
        """Frames between those that the detector sees get a blend of the maps on either side."""
        step = self.checkpoint.recipe.frame_step
        seen = self.rows[::step]
        place = min((index - self.first) / step, len(seen) - 1)
        before, after = math.floor(place), math.ceil(place)
        if before not in self._mapped or after not in self._mapped:
            window = self.checkpoint.network.window
            stop = min(before + max(window, _MAPS_AT_ONCE), len(seen))
            self._mapped = range(max(min(before, stop - window), 0), stop)
            self._maps = self._heat(seen[self._mapped.start : stop])
        early, late = (self._maps[at - self._mapped.start] for at in (before, after))
        return soft_gate(cv2.resize(early + (late - early) * (place - before), (FACE_PX, FACE_PX)))

    def _heat(self, rows: range) -> np.ndarray:
        network, crops = self.checkpoint.network, read_crops(self.track.folder, rows)
        # A stretch that is shorter than the detector's window is played back and forth to fill one.
        order = np.pad(np.arange(len(rows)), (0, max(network.window - len(rows), 0)), mode="reflect")
        return heat_maps(network, self.checkpoint.view(crops[order.tolist()]))[: len(rows), 0].cpu().numpy()


def _as_batch(picture: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(picture).permute(2, 0, 1)[None]


def _bend(picture: np.ndarray, shift: np.ndarray, matrix: np.ndarray) -> None:
    """Move the pixels of a whole picture, in place, by a face's (FACE_PX, FACE_PX, 2) field.

    The field is carried to the picture, and not the face to the field's size, so no detail is lost.
    """
    corners = matrix[:2] @ [[0, 0, FACE_PX, FACE_PX], [0, FACE_PX, 0, FACE_PX], [1, 1, 1, 1]]
    left, top = np.floor(corners.min(axis=1)).clip(0).astype(int).tolist()
    right, bottom = np.ceil(corners.max(axis=1)).clip(0).astype(int).tolist()
    region = picture[top:bottom, left:right]
    if region.size:
        to_face = np.linalg.inv(matrix) @ affine(1, 1, left, top)
        field = sample(cv2.transform(shift, matrix[:2, :2]), to_face, (region.shape[1], region.shape[0]))
        bent = warp(_as_batch(region) / 255, _as_batch(field))
        region[:] = (bent[0] * 255).round().byte().permute(1, 2, 0).numpy()


def caricature_frames(
    checkpoint: Checkpoint,
    scored_video: ScoredVideo,
    tracks: Collection[int],
    frames: Iterator[Frame],
    alpha: float,
    magnifier: Magnifier | None = None,
    side_by_side: bool = False,
) -> Iterator[np.ndarray]:
    """Each of `frames` as uint8 RGB, with the faces numbered in `tracks` distorted. Use it inside `score_videos`."""
    magnifier = magnifier or load_magnifier()
    faces = map(scored_video.entry.track, sorted(set(tracks)) if alpha != 1 else ())
    stretches = (_Stretch(checkpoint, track, range(*ends)) for track in faces for ends in track.stretches.tolist())
    waiting = deque(sorted(stretches, key=lambda stretch: stretch.first))
    showing: list[_Stretch] = []
    previous = None
    for frame in frames:
        while waiting and waiting[0].first < frame.index:  # no motion leads into a stretch's first frame
            showing.append(waiting.popleft())
        showing = [stretch for stretch in showing if stretch.last >= frame.index]
        picture = frame.rgb()
        original = picture.copy() if side_by_side else None
        for stretch in showing:
            if previous and previous.index == frame.index - 1 and (gate := stretch.gate(frame.index)).any():
                # One matrix for both frames: the box's own movement is not motion in the video.
                matrix = stretch.matrix(frame.index)
                before, now = (_as_batch(f.crop(matrix, (FACE_PX, FACE_PX))) / 255 for f in (previous, frame))
                with torch.no_grad():
                    shift = magnifier.added_shift(before, now, _as_batch(gate[..., None]), alpha)
                _bend(picture, shift[0].permute(1, 2, 0).contiguous().numpy(), matrix)
        yield picture if original is None else np.hstack([original, picture])
        previous = frame


def check_not_input(out: Path, *inputs: Path) -> None:
    """Raises TellframeError if writing `out` would replace one of `inputs`, even through a link."""
    for path in inputs:
        # A folder that is not there yet hides the file in `new/../video.mp4`, until it is resolved.
        if path.exists() and out.resolve().exists() and out.resolve().samefile(path):
            raise TellframeError(f"{out} is the same file as the input {path}. Choose another name for the result.")


def write_caricature(
    checkpoint: Checkpoint,
    scored_video: ScoredVideo,
    out: Path,
    tracks: Collection[int],
    alpha: float = 10,
    side_by_side: bool = False,
    magnifier: Magnifier | None = None,
) -> None:
    """The whole video as an MP4, with the original on the left if `side_by_side`. Use it inside `score_videos`."""

    def edit(frames: Iterator[Frame]) -> Iterator[np.ndarray]:
        pictures = caricature_frames(checkpoint, scored_video, tracks, frames, alpha, magnifier, side_by_side)
        yield from tqdm(pictures, "Drawing", scored_video.entry.frames, leave=False, unit="frame", disable=None)

    check_not_input(out, scored_video.video)
    with replacing(out) as draft:
        rewrite_video(scored_video.video, draft, edit)
