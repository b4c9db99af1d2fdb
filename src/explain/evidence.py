"""What a report shows of the detector's view: its most suspicious moments, and FInfer's correlation matrix."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tellframe.analysis.pooling import deciding
from tellframe.analysis.report.page import Correlation, Moment
from tellframe.analysis.stretches import EDGE_S
from tellframe.datamodules.faces.crops import read_crops
from tellframe.inference.checkpoint import Checkpoint
from tellframe.inference.scored_video import ScoredVideo
from tellframe.models.heatmaps import heat_maps

_MOMENTS = 3
_APART_S = 0.7


class _Spot(NamedTuple):
    track: int
    row: int
    time_s: float
    logit: float


def _peaks(scored_video: ScoredVideo, count: int, sign: int = 1) -> Iterator[_Spot]:
    """The highest scores, or with sign -1 the lowest, each apart from the others of its face."""
    timelines = deciding(scored_video.timelines)
    left = [sign * timeline.running_mean(EDGE_S) for timeline in timelines]
    for _ in range(count):
        timeline, scores = max(zip(timelines, left, strict=True), key=lambda pair: pair[1].max())
        at = scores.argmax()
        if scores[at] == -np.inf:
            return
        yield _Spot(timeline.track, int(timeline.rows[at]), float(timeline.times_s[at]), sign * float(scores[at]))
        scores[np.abs(timeline.times_s - timeline.times_s[at]) < _APART_S] = -np.inf


def _window(checkpoint: Checkpoint, scored_video: ScoredVideo, spot: _Spot) -> tuple[Tensor, int]:
    """The network's input for a window that judges the spot, and the spot's place in it."""
    network, track = checkpoint.network, scored_video.entry.track(spot.track)
    spans = checkpoint.recipe.rows_to_score(track, network.window, checkpoint.clip_length)
    span = next(span for span in spans if spot.row in span)
    start = span.index(spot.row) - network.judged[len(network.judged) // 2]
    rows = span[max(min(start, len(span) - network.window), 0) :][: network.window]
    return checkpoint.view(read_crops(track.folder, rows)), rows.index(spot.row)


def moments(checkpoint: Checkpoint, scored_video: ScoredVideo) -> list[Moment]:
    found = []
    for spot in _peaks(scored_video, _MOMENTS):
        frames, place = _window(checkpoint, scored_video, spot)
        heat = heat_maps(checkpoint.network, frames)[place, 0].cpu().numpy()
        face = (frames[place] * 255).round().byte().permute(1, 2, 0).cpu().numpy()
        found.append(Moment(spot.track, spot.time_s, float(checkpoint.calibration.probability(spot.logit)), face, heat))
    return found


@torch.no_grad()
def correlations(checkpoint: Checkpoint, scored_video: ScoredVideo) -> list[Correlation]:
    """At the most and the least suspicious moment, from a network that predicts frames."""
    if (correlation := getattr(checkpoint.network, "correlation", None)) is None:
        return []
    found = []
    for title, sign in (("Most suspicious", 1), ("Least suspicious", -1)):
        spot = next(_peaks(scored_video, 1, sign))
        codes = checkpoint.network.encode(_window(checkpoint, scored_video, spot)[0])
        found.append(Correlation(title, spot.track, spot.time_s, correlation(codes[None])[0].cpu().numpy()))
    return found
