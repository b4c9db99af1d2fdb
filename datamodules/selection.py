"""Which frames of a track a detector sees (ADA-FInfer, section 3.3)."""

import numpy as np

from tellframe.datamodules.faces.entry import Track

SELECTIONS = ("adaptive", "random", "first")
# RMS flow in pixels of a 64 px crop. Without a floor, scaling would turn the noise of a still face into cuts.
_MOTION_FLOOR = 0.6


def calm_clip(motion: np.ndarray, stretches: list[range], span: int, zeta: float) -> range:
    """The clip of median length among those that stay under `zeta` for `span` frames, else the calmest window."""
    distance = (motion / max(float(np.quantile(motion, 0.98)), _MOTION_FLOOR)).clip(max=1)
    clips = []
    for stretch in stretches:
        cuts = np.flatnonzero(distance[stretch.start : stretch.stop] > zeta) + stretch.start
        clips += [range(a, b) for a, b in zip([stretch.start, *cuts], [*cuts, stretch.stop], strict=True)]
    if long_enough := sorted((clip for clip in clips if len(clip) >= span), key=len, reverse=True):
        return long_enough[len(long_enough) // 2]
    total = distance.cumsum()
    starts = np.concatenate([np.arange(s.start, s.stop - span + 1) for s in stretches])
    start = int(starts[np.argmin(total[starts + span - 1] - total[starts])])
    return range(start, start + span)


def long_stretches(track: Track, span: int, within: list[range] | None = None) -> list[range]:
    """The unbroken runs of at least `span` rows, cut down to `within` if that is given."""
    limits = [range(len(track.frames))] if within is None else within
    runs = (range(max(a, part.start), min(b, part.stop)) for a, b in track.stretches.tolist() for part in limits)
    return [run for run in runs if len(run) >= span]


def candidates(track: Track, stretches: list[range], span: int, selection: str, zeta: float) -> list[range]:
    """The runs of rows from which `selection` lets a clip of `span` rows be taken."""
    if not stretches or selection == "random":
        return stretches
    return [calm_clip(track.motion, stretches, span, zeta) if selection == "adaptive" else stretches[0][:span]]


def draw(runs: list[range], span: int, rng: np.random.Generator) -> tuple[int, range]:
    """The number of a run, and `span` rows in it. Every possible start is as likely as any other."""
    starts = np.array([len(run) - span + 1 for run in runs])
    number = int(rng.choice(len(runs), p=starts / starts.sum()))
    return number, runs[number][int(rng.integers(starts[number])) :][:span]
