"""Which frames of a track a detector sees (ADA-FInfer, section 3.3)."""

import numpy as np

from tellframe.datamodules.faces.entry import Track

SELECTIONS = ("adaptive", "random", "first")
# RMS flow in pixels of a 64 px crop. Without a floor, scaling would turn the noise of a still face into cuts.
_MOTION_FLOOR = 0.6


def calm_clip(motion: np.ndarray, stretches: list[range], frame_count: int, zeta: float) -> range:
    """The median-length clip of those that stay under `zeta` for `frame_count` frames, else the calmest window."""
    distance = (motion / max(float(np.quantile(motion, 0.98)), _MOTION_FLOOR)).clip(max=1)
    clips = []
    for stretch in stretches:
        cuts = np.flatnonzero(distance[stretch.start : stretch.stop] > zeta) + stretch.start
        clips += [range(a, b) for a, b in zip([stretch.start, *cuts], [*cuts, stretch.stop], strict=True)]
    if long_enough := sorted((clip for clip in clips if len(clip) >= frame_count), key=len, reverse=True):
        return long_enough[len(long_enough) // 2]
    total = distance.cumsum()
    starts = np.concatenate([np.arange(s.start, s.stop - frame_count + 1) for s in stretches])
    start = int(starts[np.argmin(total[starts + frame_count - 1] - total[starts])])
    return range(start, start + frame_count)


def long_stretches(track: Track, frame_count: int, within: list[range] | None = None) -> list[range]:
    """The unbroken spans of at least `frame_count` rows, cut down to `within` if that is given."""
    limits = [range(len(track.frames))] if within is None else within
    spans = (range(max(a, part.start), min(b, part.stop)) for a, b in track.stretches.tolist() for part in limits)
    return [span for span in spans if len(span) >= frame_count]


def candidates(track: Track, stretches: list[range], frame_count: int, selection: str, zeta: float) -> list[range]:
    """The spans of rows from which `selection` lets a clip of `frame_count` rows be taken."""
    if not stretches or selection == "random":
        return stretches
    return [
        calm_clip(track.motion, stretches, frame_count, zeta) if selection == "adaptive" else stretches[0][:frame_count]
    ]


def draw(spans: list[range], frame_count: int, rng: np.random.Generator) -> tuple[int, range]:
    """The number of a span, and up to `frame_count` rows in it. Every possible start is as likely as any other."""
    starts = np.array([max(len(span) - frame_count, 0) + 1 for span in spans])
    number = int(rng.choice(len(spans), p=starts / starts.sum()))
    return number, spans[number][int(rng.integers(starts[number])) :][:frame_count]
