"""Gathers the logits of overlapping windows into one timeline for each track."""

import numpy as np
from torch import Tensor

from tellframe.analysis.pooling import Timeline
from tellframe.analysis.stretches import flagged_stretches
from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.faces.entry import StoreEntry, Track
from tellframe.datamodules.faces.geometry import box_side
from tellframe.datamodules.faces.quality import frame_weights

BRIEF_S = 0.5  # a face in view for less gets no verdict


class VideoScores:
    def __init__(self, entry: StoreEntry) -> None:
        self.entry = entry
        self._sums: dict[int, np.ndarray] = {}  # by track: (2, rows) totals and counts

    def add(self, track: int, rows: Tensor, logits: Tensor) -> None:
        if not logits.isfinite().all():
            raise TellframeError("The detector's scores are not numbers: its training diverged. Lower optim.lr.")
        if track not in self._sums:
            self._sums[track] = np.zeros((2, len(self.entry.track(track).frames)))
        totals, counts = self._sums[track]
        np.add.at(totals, rows.numpy(), logits.numpy())
        np.add.at(counts, rows.numpy(), 1)

    def timelines(self) -> list[Timeline]:
        """A frame's logit is its mean over the windows that judge it."""
        timelines = []
        for number, (totals, counts) in self._sums.items():
            track, rows = self.entry.track(number), np.flatnonzero(counts)
            weights = frame_weights(track.sharpness[rows], box_side(track.points[rows]))
            logits = totals[rows] / counts[rows]
            timelines.append(Timeline(number, rows, track.frames[rows], track.times_s[rows], logits, weights))
        return timelines


def forged_segments(
    track: Track, timeline: Timeline, threshold: float, allowance: float, frame_step: int
) -> list[tuple[slice, float]]:
    """The rows and the logit of each forged part of a flagged track."""
    segments = []
    for span in flagged_stretches(timeline, threshold, allowance):
        rows, logit = timeline.rows[span], np.average(timeline.logits[span], weights=timeline.weights[span])
        # A scored frame stands for those that the frame step skips after it, up to the next break.
        stop = track.stretches[np.searchsorted(track.stretches[:, 1], rows[-1], side="right"), 1]
        segments.append((slice(rows[0], min(rows[-1] + frame_step, stop)), float(logit)))
    return segments


def why_unfit(track: Track, timeline: Timeline, in_view_s: float) -> str:
    """Why a scored face is too poor to judge, if so."""
    if not timeline.clear:
        sharpness, sides = track.sharpness[timeline.rows], box_side(track.points[timeline.rows])
        small = frame_weights(np.ones_like(sharpness), sides).mean() <= frame_weights(sharpness, sides * np.inf).mean()
        return f"too small to judge ({np.median(sides):.0f} px)" if small else "too blurred to judge"
    return f"too brief to judge ({in_view_s:.1f} s)" if in_view_s < BRIEF_S else ""


def why_unscored(entry: StoreEntry, frame_count: int) -> tuple[str, str]:
    """The status and reason of a video with no scored track. `frame_count` is the frames that a decision needs."""
    if entry.status != "ok":
        return entry.status, entry.reason
    return "too_brief", f"no face stays in view for the {frame_count} frames in a row that this detector needs"
