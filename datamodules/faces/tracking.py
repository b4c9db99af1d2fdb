"""Follows every face through a video in one pass, holding a fixed number of frames."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from tellframe.datamodules.faces.continuity import CutDetector, likeness
from tellframe.datamodules.faces.geometry import box_iou, box_side, interpolate, pulled_in, smooth
from tellframe.datamodules.faces.mtcnn import Sighting, refine, scan
from tellframe.datamodules.faces.settings import FaceSettings
from tellframe.datamodules.video.frame import Frame

SCAN_EVERY = 32  # frames between searches for new faces, which are then traced back to where they entered
FOLLOW_EVERY = 4
MAX_GAP = 12  # a gap up to this long is filled, if the face is still in view
FORGET_AFTER = 64  # frames after which a face that comes back starts a new track
START_CONFIDENCE, _KEEP_CONFIDENCE = 0.92, 0.5
SAME_PLACE_IOU, _SAME_FACE, _STILL_IN_VIEW = 0.3, 0.5, 0.75
_BLOCK = 16

Faces = dict[int, np.ndarray]  # track number -> (7, 2) points


@dataclass
class _Track:
    number: int
    last: Sighting
    last_index: int
    spans: list[dict[int, np.ndarray]] = field(default_factory=list)  # sightings by frame, split where hidden
    ended: bool = False


def look(frame: Frame, box: np.ndarray) -> Sighting | None:
    """The face in or near `box`, if O-Net finds one."""
    found = refine(frame, box := pulled_in(box, frame.bounds))
    # O-Net is exact, and sure, only of a face near the middle of its patch.
    if found.confidence > 0.1 and (found.confidence < START_CONFIDENCE or box_iou(found.points, box) < 0.8):
        found = refine(frame, pulled_in(found.points, frame.bounds))
    return found if found.confidence >= _KEEP_CONFIDENCE else None


class _Tracker:
    def __init__(self, settings: FaceSettings) -> None:
        self.settings = settings
        self.frames: deque[Frame] = deque()
        self.tracks: list[_Track] = []
        self.numbers = itertools.count()
        self.cuts = CutDetector()
        self.shot_start = 0

    def add(self, frame: Frame) -> None:
        if self.cuts.is_cut(frame.thumbnail()):
            self.end_shot()
            self.shot_start = frame.index
        self.frames.append(frame)
        if (frame.index - self.shot_start) % FOLLOW_EVERY == 0:
            self._follow(frame)
        if (frame.index - self.shot_start) % SCAN_EVERY == 0:
            self._search(frame)

    def end_shot(self) -> None:
        frame = self.frames[-1]
        self._follow(frame)
        if (frame.index - self.shot_start) % SCAN_EVERY >= 2 * FOLLOW_EVERY:
            self._search(frame)
        for track in self.tracks:
            track.ended = True

    def release(self, count: int) -> Iterator[tuple[Frame, Faces]]:
        """Hand over the oldest `count` frames, with their smoothed faces."""
        first = self.frames[0].index
        faces: list[Faces] = [{} for _ in range(count)]
        reach = self.settings.smooth_frames + MAX_GAP
        for track in self.tracks:
            track.spans = [{i: p for i, p in span.items() if i >= first - reach} for span in track.spans]
            track.spans = [span for span in track.spans if span]
            for span in track.spans:
                for index, points in enumerate(smooth(interpolate(span), self.settings.smooth_frames), min(span)):
                    if first <= index < first + count:
                        faces[index - first][track.number] = points
        self.tracks = [track for track in self.tracks if track.spans or not track.ended]
        for found in faces:
            yield self.frames.popleft(), found

    def _frame(self, index: int) -> Frame:
        return self.frames[index - self.frames[0].index]

    def _taken(self, index: int, points: np.ndarray) -> bool:
        """Whether some track already has this face in this frame."""
        spans = (span for track in self.tracks for span in track.spans if span and min(span) <= index <= max(span))
        others = (span[min(span, key=lambda seen: abs(seen - index))] for span in spans)  # sightings are frames apart
        return any(box_iou(points, other) > SAME_PLACE_IOU for other in others)

    def _follow(self, frame: Frame) -> None:
        for track in self.tracks:
            track.ended |= frame.index - track.last_index > FORGET_AFTER
        active = [t for t in self.tracks if not t.ended and 0 < frame.index - t.last_index <= FOLLOW_EVERY]
        sightings = [(track, look(frame, track.last.points)) for track in active]
        if len(sightings) > 1:  # where two people overlap, the face goes to the track that it resembles most
            sightings.sort(key=lambda pair: -likeness(pair[0].last.patch, pair[1].patch) if pair[1] else 0)
        for track, found in sightings:
            if found and not self._taken(frame.index, found.points):
                self._extend(track, frame.index, found)
            elif found is None:  # it moved fast or was hidden: small steps catch up, or find its last frame
                for index in range(track.last_index + 1, frame.index + 1):
                    found = look(self._frame(index), track.last.points)
                    if found is None or self._taken(index, found.points):
                        break
                    self._extend(track, index, found)

    @staticmethod
    def _extend(track: _Track, index: int, found: Sighting) -> None:
        track.spans[-1][index] = found.points
        track.last, track.last_index = found, index

    def _search(self, frame: Frame) -> None:
        followed = [track.last.points for track in self.tracks if track.last_index == frame.index]
        # A picture that is shrunk to fit the frame keeps the faces that it has at its own size.
        least_px = self.settings.min_face_px * min(frame.zoom, 1)
        for box in scan(frame, least_px, followed):
            if self._taken(frame.index, box) or (found := look(frame, box)) is None:
                continue
            if box_side(found.points) < least_px or self._taken(frame.index, found.points):
                continue
            lost = [t for t in self.tracks if not t.ended and t.last_index < frame.index]
            known = [t for t in lost if box_iou(t.last.points, found.points) > SAME_PLACE_IOU / 2]
            track = next((t for t in known if likeness(t.last.patch, found.patch) > _SAME_FACE), None)
            if track is None and found.confidence < START_CONFIDENCE:
                continue
            earliest = max(self.shot_start, frame.index - SCAN_EVERY, track.last_index + 1 if track else 0)
            span = self._trace_back(frame.index, found, earliest)
            if track is None:
                self.tracks.append(track := _Track(next(self.numbers), found, frame.index))
            if not (track.spans and self._stayed_in_view(track, span)):
                track.spans.append({})
            track.spans[-1].update(span)
            track.last, track.last_index = found, frame.index

    def _trace_back(self, index: int, found: Sighting, earliest: int) -> dict[int, np.ndarray]:
        span, step = {index: found.points}, FOLLOW_EVERY
        while index > earliest:
            before = max(index - step, earliest)
            earlier = look(self._frame(before), span[index])
            if earlier and not self._taken(before, earlier.points):
                span[before], index = earlier.points, before
            elif step == 1:
                break
            else:
                step = 1
        return span

    def _stayed_in_view(self, track: _Track, span: dict[int, np.ndarray]) -> bool:
        """Whether the gap before `span` is only a miss by the detector, and not something in front of the face."""
        start, stop = track.last_index, min(span)
        if stop - start > MAX_GAP or start < self.frames[0].index:
            return False
        boxes = interpolate({start: track.last.points, stop: span[stop]})
        patches = [refine(self._frame(index), box).patch for index, box in enumerate(boxes, start)]
        return all(likeness(patches[0], patch) > _STILL_IN_VIEW for patch in patches[1:])


def follow_faces(frames: Iterable[Frame], settings: FaceSettings) -> Iterator[tuple[Frame, Faces]]:
    """Yield each frame with the faces that can be seen in it."""
    tracker = _Tracker(settings)
    look_ahead = SCAN_EVERY + MAX_GAP + settings.smooth_frames // 2
    for frame in frames:
        tracker.add(frame)
        if len(tracker.frames) == look_ahead + _BLOCK:
            yield from tracker.release(_BLOCK)
    if tracker.frames:
        tracker.end_shot()
        yield from tracker.release(len(tracker.frames))
