"""Where in a flagged track the forgery lies."""

import numpy as np

from tellframe.analysis.pooling import WINDOW_S, Timeline

EDGE_S = 0.5  # the smoothing that places a stretch's ends
_BRIDGE_S = 0.75  # a shorter dip or gap does not end a stretch


def longest_bridge_s(times_s: np.ndarray) -> float:
    """The longest time between scores that is no gap. Slow videos and a large frame step space them widely."""
    return max(_BRIDGE_S, 1.5 * float(np.median(np.diff(times_s)))) if len(times_s) > 1 else _BRIDGE_S


def flagged_stretches(timeline: Timeline, threshold: float, allowance: float) -> list[slice]:
    """At least one span of the timeline that is above `threshold`.

    A span needs the evidence that flags a track, so that a real part's chance peaks are not listed beside a forgery.
    """
    fine, coarse = timeline.running_mean(EDGE_S), timeline.running_mean(WINDOW_S)
    if np.average(timeline.logits, weights=timeline.weights) <= threshold:
        coarse = coarse - allowance
    above = np.flatnonzero(fine >= min(threshold, fine.max()))
    parts = np.split(above, np.flatnonzero(np.diff(timeline.times_s[above]) > longest_bridge_s(timeline.times_s)) + 1)
    spans = [slice(part[0], part[-1] + 1) for part in parts]
    return [span for span in spans if coarse[span].max() > threshold] or [
        max(spans, key=lambda span: coarse[span].max())
    ]
