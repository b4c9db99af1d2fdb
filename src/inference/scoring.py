"""Scores a video's tracks. Validation, `detect`, `predict` and the attack all go through `VideoScores`."""

from collections.abc import Callable, Iterable

import numpy as np
from torch import Tensor

from tellframe.analysis.pooling import Timeline
from tellframe.datamodules.clips.reading import chunks
from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.faces.entry import StoreEntry
from tellframe.datamodules.faces.geometry import box_side
from tellframe.datamodules.faces.quality import frame_weights
from tellframe.models.windows import WindowScorer


class VideoScores:
    """Gathers the logits of overlapping windows into one timeline for each track."""

    def __init__(self, entry: StoreEntry, scorer: WindowScorer) -> None:
        self.entry, self.scorer = entry, scorer
        self._sums: dict[int, np.ndarray] = {}  # by track: (2, rows) totals and counts

    def feed(
        self, track: int, rows: Iterable[int], continues: bool, frames: Tensor, other_source: Tensor | None = None
    ) -> None:
        """Score the next chunk of a span: `frames` is the network's input for these rows of the track."""
        judged, logits = self.scorer.feed(frames, list(rows), continues, other_source)
        if not len(judged):
            return
        if not logits.isfinite().all():
            raise TellframeError("The detector's scores are not numbers: its training diverged. Lower optim.lr.")
        if track not in self._sums:
            self._sums[track] = np.zeros((2, len(self.entry.track(track).frames)))
        totals, counts = self._sums[track]
        np.add.at(totals, judged.numpy(), logits.numpy())
        np.add.at(counts, judged.numpy(), 1)

    def timelines(self) -> list[Timeline]:
        """A frame's logit is its mean over the windows that judge it."""
        timelines = []
        for number, (totals, counts) in self._sums.items():
            track, rows = self.entry.track(number), np.flatnonzero(counts)
            weights = frame_weights(track.sharpness[rows], box_side(track.points[rows]))
            logits = totals[rows] / counts[rows]
            timelines.append(Timeline(number, rows, track.frames[rows], track.times_s[rows], logits, weights))
        return timelines


def score_spans(
    entry: StoreEntry, scorer: WindowScorer, spans: Iterable[tuple[int, range]], read: Callable[[int, range], Tensor]
) -> list[Timeline]:
    """Score each span, a track's number and rows, a chunk at a time. `read` gives the network's input for a chunk."""
    scores = VideoScores(entry, scorer)
    for track, span in spans:
        for rows, continues in chunks(span):
            scores.feed(track, rows, continues, read(track, rows))
    return scores.timelines()


def why_unscored(entry: StoreEntry, frame_count: int) -> tuple[str, str]:
    """The status and reason of a video with no scored track. `frame_count` is the frames that a decision needs."""
    return entry.why_unscored(frame_count)
