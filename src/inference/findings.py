"""What the scores say of each track. Verdicts and the localisation metrics both rest on it."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tellframe.analysis.calibration import Calibration
from tellframe.analysis.pooling import Timeline, chance_allowance, deciding, frame_logits, track_logits, video_logit
from tellframe.analysis.stretches import flagged_stretches
from tellframe.datamodules.clips.reading import SplitVideo
from tellframe.datamodules.faces.entry import StoreEntry, Track
from tellframe.datamodules.faces.geometry import box_side
from tellframe.datamodules.faces.quality import frame_weights, poorness
from tellframe.datamodules.index import forged_at

BRIEF_S = 0.5  # a face in view for less gets no verdict


class Finding(NamedTuple):
    """One scored track."""

    timeline: Timeline
    logit: float
    band: tuple[float, float]  # the logits between which a face of this quality is neither real nor fake
    flaw: str  # why the face is too poor to judge, if so
    segments: list[tuple[slice, float]]  # the track's rows, and the logit, of each forged part of a flagged track


def time_in_view_s(entry: StoreEntry, track: Track) -> float:
    """How long a face is seen, without the frames where it is hidden."""
    return round(len(track.frames) * entry.length_s / entry.frames, 3)


def least_in_view_s(entry: StoreEntry) -> float:
    """How long a face must be seen to get a verdict. Only a photograph has a face and just one frame."""
    return BRIEF_S if entry.frames > 1 else 0.0


def _poorness(entry: StoreEntry, timeline: Timeline) -> float:
    track = entry.track(timeline.track)
    return poorness(track.sharpness[timeline.rows], box_side(track.points[timeline.rows]))


def video_poorness(entry: StoreEntry, timelines: list[Timeline]) -> float:
    """From 0 to 1: how small or soft the face is that gives the video its score. There must be a track."""
    pooled = deciding(timelines)
    return _poorness(entry, pooled[int(np.argmax(track_logits(pooled)))])


def with_frames_and_qualities(fit: Calibration, scored: Iterable[tuple[SplitVideo, list[Timeline]]]) -> Calibration:
    """Add what validation videos say of faces of each quality, and of photographs.

    One frame from the middle of each video stands for a photograph. More would not be independent, and would make the
    error rates look surer than they are.
    """
    videos, frames = [], []
    for source, timelines in scored:
        label, poor = source.video.label, video_poorness(source.stored.entry, timelines)
        videos.append((video_logit(timelines), label, poor))
        times_s, logits = frame_logits(timelines)
        if len(logits := logits[forged_at(source.video, times_s) == bool(label)]):
            frames.append((logits[len(logits) // 2], label, poor))
    logits, labels, levels = map(np.array, zip(*frames, strict=True))
    single = Calibration.fit(logits, labels, logits, labels).measured_by_quality(logits, labels, levels)
    fit = fit.measured_by_quality(*map(np.array, zip(*videos, strict=True)))
    return replace(fit, single_frames=replace(single, measured_on=fit.measured_on))


def _segments(
    track: Track, timeline: Timeline, threshold: float, allowance: float, frame_step: int
) -> list[tuple[slice, float]]:
    segments = []
    for span in flagged_stretches(timeline, threshold, allowance):
        rows, logit = timeline.rows[span], np.average(timeline.logits[span], weights=timeline.weights[span])
        # A scored frame stands for those that the frame step skips after it, up to the next break.
        stop = track.stretches[np.searchsorted(track.stretches[:, 1], rows[-1], side="right"), 1]
        segments.append((slice(rows[0], min(rows[-1] + frame_step, stop)), float(logit)))
    return segments


def _flaw(track: Track, timeline: Timeline, in_view_s: float, least_s: float) -> str:
    if not timeline.clear:
        sharpness, sides = track.sharpness[timeline.rows], box_side(track.points[timeline.rows])
        small = frame_weights(np.ones_like(sharpness), sides).mean() <= frame_weights(sharpness, sides * np.inf).mean()
        return f"too small to judge ({np.median(sides):.0f} px)" if small else "too blurred to judge"
    return f"too brief to judge ({in_view_s:.1f} s)" if in_view_s < least_s else ""


def findings(entry: StoreEntry, timelines: list[Timeline], fit: Calibration, frame_step: int) -> dict[int, Finding]:
    """A finding for each scored track of a video, by the track's number."""
    if not timelines:
        return {}
    allowance, found = chance_allowance(timelines), {}
    for timeline, logit in zip(timelines, track_logits(timelines), strict=True):
        track = entry.track(timeline.track)
        band = fit.band(_poorness(entry, timeline))
        segments = _segments(track, timeline, band[1], allowance, frame_step) if logit > band[1] else []
        flaw = _flaw(track, timeline, time_in_view_s(entry, track), least_in_view_s(entry))
        found[timeline.track] = Finding(timeline, logit, band, flaw, segments)
    return found
