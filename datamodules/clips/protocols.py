"""Which frames of a validation or test video are scored: all, or the few that published figures rest on."""

from dataclasses import replace

import numpy as np

from tellframe.datamodules.clips.reading import spans_to_score
from tellframe.datamodules.clips.recipe import Recipe
from tellframe.datamodules.faces.geometry import box_side
from tellframe.datamodules.faces.store import StoredVideo

PROTOCOLS = ("tellframe", "frames32")
FIELD_FRAMES = 32


def evenly_spaced(stored: StoredVideo, recipe: Recipe, window: int) -> list[tuple[int, range]]:
    """The track and rows of 32 frames, or clips of `window` frames, from the first with a face to the last.

    Of the faces that are in view together, the one that is larger on the whole is taken. A short video gives fewer.
    """
    every = replace(recipe, eval_selection="sliding", frame_step=1)
    covered, entry = recipe.frames_covered(window), stored.entry
    sides = [float(np.median(box_side(entry.track(number).points))) for number in range(entry.track_count)]
    starts: dict[int, tuple[int, int]] = {}  # by frame: the track and its row
    for number, span in sorted(spans_to_score(stored, every, covered, covered), key=lambda found: sides[found[0]]):
        rows = span[: len(span) - covered + 1]
        starts |= {frame: (number, row) for frame, row in zip(entry.track(number).frames[rows], rows, strict=True)}
    frames = sorted(starts)
    places = np.linspace(0, len(frames) - 1, min(FIELD_FRAMES, len(frames))).astype(int)
    chosen = sorted(starts[frames[place]] for place in places)
    return [(number, range(row, row + covered, recipe.frame_step)) for number, row in chosen]
