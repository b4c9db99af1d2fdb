"""What the scores say of each track. Verdicts and the localisation metrics both rest on it."""

from typing import NamedTuple

import numpy as np

from tellframe.analysis.calibration import Calibration
from tellframe.analysis.pooling import Timeline, chance_allowance, track_logits
from tellframe.analysis.stretches import flagged_stretches
from tellframe.datamodules.faces.entry import StoreEntry, Track
from tellframe.datamodules.faces.geometry import box_side
from tellframe.datamodules.faces.quality import frame_weights, poorness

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


def _flaw(track: Track, timeline: Timeline, in_view_s: float) -> str:
    if not timeline.clear:
        sharpness, sides = track.sharpness[timeline.rows], box_side(track.points[timeline.rows])
        small = frame_weights(np.ones_like(sharpness), sides).mean() <= frame_weights(sharpness, sides * np.inf).mean()
        return f"too small to judge ({np.median(sides):.0f} px)" if small else "too blurred to judge"
    return f"too brief to judge ({in_view_s:.1f} s)" if in_view_s < BRIEF_S else ""


def findings(entry: StoreEntry, timelines: list[Timeline], fit: Calibration, frame_step: int) -> dict[int, Finding]:
    """A finding for each scored track of a video, by the track's number."""
    if not timelines:
        return {}
    allowance, found = chance_allowance(timelines), {}
    for timeline, logit in zip(timelines, track_logits(timelines), strict=True):
        track = entry.track(timeline.track)
        band = fit.band(poorness(track.sharpness[timeline.rows], box_side(track.points[timeline.rows])))
        segments = _segments(track, timeline, band[1], allowance, frame_step) if logit > band[1] else []
        flaw = _flaw(track, timeline, time_in_view_s(entry, track))
        found[timeline.track] = Finding(timeline, logit, band, flaw, segments)
    return found
