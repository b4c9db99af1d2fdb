"""What a report shows of the detector's view: its most suspicious moments, and FInfer's correlation matrix."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tellframe.analysis.pooling import Timeline, deciding
from tellframe.analysis.report.page import Correlation, Moment
from tellframe.analysis.stretches import EDGE_S
from tellframe.datamodules.faces.crops import read_crops
from tellframe.inference.checkpoint import Checkpoint
from tellframe.inference.scored_video import ScoredVideo
from tellframe.inference.verdict import Detection, ScoredFace
from tellframe.models.heatmaps import heat_maps

_MOMENTS = 3
_APART_S = 0.7
_ROUNDING_S = 0.001  # of a segment's ends


class _Spot(NamedTuple):
    track: int
    row: int
    time_s: float


def _peaks(scores: list[tuple[Timeline, np.ndarray]]) -> Iterator[tuple[_Spot, float]]:
    """Each peak and its height, highest first and apart from the others of its face. Scores of -inf are left out."""
    while scores:
        timeline, left = max(scores, key=lambda pair: pair[1].max())
        at = left.argmax()
        if left[at] == -np.inf:
            return
        yield _Spot(timeline.track, int(timeline.rows[at]), float(timeline.times_s[at])), float(left[at])
        left[np.abs(timeline.times_s - timeline.times_s[at]) < _APART_S] = -np.inf


def _suspicious(timeline: Timeline, face: ScoredFace, threshold: float) -> np.ndarray:
    """The smoothed logits that are above the threshold and inside one of the face's segments, and -inf elsewhere."""
    logits = timeline.running_mean(EDGE_S)
    return np.where(in_segments(face, timeline.times_s) & (logits > threshold), logits, -np.inf)


def in_segments(face: ScoredFace, times_s: np.ndarray | float) -> np.ndarray:
    """Whether each time lies in a stretch where the face scores above the threshold."""
    starts_s, ends_s = np.array([(part.start_s, part.end_s) for part in face.segments]).reshape(-1, 2).T
    times = np.asarray(times_s)[..., None] + _ROUNDING_S
    return ((starts_s <= times) & (times < ends_s)).any(axis=-1)


def _window(checkpoint: Checkpoint, scored_video: ScoredVideo, spot: _Spot) -> tuple[Tensor, int]:
    """The network's input for a window that judges the spot, and the spot's place in it."""
    network, track = checkpoint.network, scored_video.entry.track(spot.track)
    spans = checkpoint.recipe.rows_to_score(track, network.window, checkpoint.clip_length)
    span = next(span for span in spans if spot.row in span)
    start = span.index(spot.row) - network.judged[len(network.judged) // 2]
    rows = span[max(min(start, len(span) - network.window), 0) :][: network.window]
    return checkpoint.view(read_crops(track.folder, rows)), rows.index(spot.row)


def moments(checkpoint: Checkpoint, scored_video: ScoredVideo, detection: Detection) -> list[Moment]:
    """Up to three peaks in the flagged stretches of the faces that the verdict rests on. A real video has none."""
    faces = {face.number: face for face in detection.tracks if face.verdict == detection.verdict}
    threshold = checkpoint.calibration.band()[1]
    scores = [(t, _suspicious(t, faces[t.track], threshold)) for t in scored_video.timelines if t.track in faces]
    found = []
    for spot, logit in islice(_peaks(scores), _MOMENTS):
        frames, place = _window(checkpoint, scored_video, spot)
        heat = heat_maps(checkpoint.network, frames)[place, 0].cpu().numpy()
        face = (frames[place] * 255).round().byte().permute(1, 2, 0).cpu().numpy()
        found.append(Moment(spot.track, spot.time_s, float(checkpoint.calibration.probability(logit)), face, heat))
    return found


@torch.no_grad()
def correlations(checkpoint: Checkpoint, scored_video: ScoredVideo) -> list[Correlation]:
    """At the highest and the lowest score, from a network that predicts frames."""
    if (correlation := getattr(checkpoint.network, "correlation", None)) is None:
        return []
    found = []
    for title, sign in (("Highest score", 1), ("Lowest score", -1)):
        spot, _ = next(_peaks([(t, sign * t.running_mean(EDGE_S)) for t in deciding(scored_video.timelines)]))
        codes = checkpoint.network.encode(_window(checkpoint, scored_video, spot)[0])
        found.append(Correlation(title, spot.track, spot.time_s, correlation(codes[None])[0].cpu().numpy()))
    return found
