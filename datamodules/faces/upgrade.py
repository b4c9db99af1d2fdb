"""Which of the store's folders from release 0.1.0 can be kept. Only key frames and a few crops are decoded.

That release showed the first stream's pictures unfiltered, and kept a track by comparing it with the video's best.
"""

import json
import zipfile
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations, starmap
from pathlib import Path

import numpy as np

from tellframe.datamodules.errors import VideoError
from tellframe.datamodules.faces.crops import PART_FRAMES, part_file, read_crops
from tellframe.datamodules.faces.entry import StoreEntry, Track, track_folder
from tellframe.datamodules.faces.geometry import box_iou, box_side, pulled_in
from tellframe.datamodules.faces.mtcnn import Crop, scan
from tellframe.datamodules.faces.settings import FaceSettings
from tellframe.datamodules.faces.tracking import SAME_PLACE_IOU, look
from tellframe.datamodules.faces.vetting import Vetting
from tellframe.datamodules.index import FrameFolder, ImageSequence, Photo, Splice, VideoInput
from tellframe.datamodules.video.frame import Frame, sample
from tellframe.datamodules.video.header import read_header
from tellframe.datamodules.video.reader import VideoReader

_DAMAGE = (VideoError, FileNotFoundError, ValueError, EOFError, zipfile.BadZipFile)
_SEARCH_EVERY_S = 1.0


def _key_frames(video: Path) -> Iterator[Frame]:
    """Raises VideoError on reaching anything that 0.1.0 read in another way."""
    reader = VideoReader(video, key_frames_only=True)
    for frame in reader:
        if reader.adjusted:
            raise VideoError("outdated", "the video is now read in another way")
        yield frame


def _has_crops(folder: Path, rows: int) -> bool:
    parts = (part_file(folder, row // PART_FRAMES) for row in range(0, rows, PART_FRAMES))
    return sum(read_header(part).frames for part in parts) == rows


def _stored_view(track: Track, row: int) -> Crop:
    """Stands in for `Frame.crop`, from the crop that is stored."""
    crop = read_crops(track.folder, [row])[0].permute(1, 2, 0).numpy()
    return lambda matrix, size: sample(crop, np.linalg.inv(track.matrices[row]) @ matrix, size)


def _shows_a_face(track: Track) -> bool:
    vetting = Vetting()
    for row in filter(vetting.wants, range(len(track.frames))):
        vetting.check(_stored_view(track, row), track.points[row])
    return vetting.is_face


def _share_a_face(first: Track, second: Track) -> bool:
    _, ours, theirs = np.intersect1d(first.frames, second.frames, return_indices=True)
    return any(box_iou(*pair) > SAME_PLACE_IOU for pair in zip(first.points[ours], second.points[theirs], strict=True))


def _has_untracked_face(frame: Frame, tracks: list[Track], settings: FaceSettings) -> bool:
    nearest = [(track, np.abs(track.times_s - frame.time_s).argmin()) for track in tracks]
    known = [track.points[row] for track, row in nearest if abs(track.times_s[row] - frame.time_s) < _SEARCH_EVERY_S]
    for box in scan(frame, settings.min_face_px, known):
        if (found := look(frame, box)) and box_side(found.points) >= settings.min_face_px:
            if any(box_iou(found.points, points) > SAME_PLACE_IOU for points in known):
                continue
            (vetting := Vetting()).check(frame.crop, found.points)
            if vetting.is_face:
                return True
    return False


def entry_holds(folder: Path, video: VideoInput, settings: FaceSettings) -> bool:
    """Whether an entry is whole, its video is read as before, its tracks are faces, and no key frame shows another."""
    with suppress(*_DAMAGE):
        entry = StoreEntry.load(folder)
        tracks = entry.tracks
        if not entry.frames or entry.damage:  # its stamps may only have been misread
            return False
        if not all(_has_crops(track.folder, len(track.frames)) for track in tracks):
            return False
        if isinstance(video, ImageSequence | Photo | FrameFolder):
            return True
        if isinstance(video, Splice):
            deque(_key_frames(video.fake), maxlen=0)
            video = video.original
        tracked, next_search_s = bool(tracks) and not settings.whole_frame, 0.0
        for frame in _key_frames(video):
            if tracked and frame.time_s >= next_search_s:
                next_search_s = frame.time_s + _SEARCH_EVERY_S
                if _has_untracked_face(frame, tracks, settings):
                    return False
        doubled = any(starmap(_share_a_face, combinations(tracks, 2)))
        bounds = np.array([(0, 0), (entry.width, entry.height)])
        strayed = not all(np.allclose(track.points, pulled_in(track.points, bounds)) for track in tracks)
        return not tracked or (not (doubled or strayed) and all(map(_shows_a_face, tracks)))
    return False


def aligned_crops_hold(folder: Path, video: Path) -> bool:
    """Whether the crops of an original or a mask are whole, and `video` is read as before."""
    with suppress(*_DAMAGE):
        deque(_key_frames(video), maxlen=0)
        rows = json.loads((folder / "rows.json").read_text())
        return any(rows) and all(_has_crops(track_folder(folder, n), count) for n, count in enumerate(rows))
    return False
