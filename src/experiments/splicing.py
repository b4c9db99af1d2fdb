"""Scores a fake that is spliced into its original, without making the video.

Both are cropped along the fake's tracks, so a splice is a choice between two stored crops for each frame, and each
crop is encoded once for all splices and selections.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from tellframe.analysis.pooling import video_logit
from tellframe.datamodules.clips.reading import each_crop, spans_to_score
from tellframe.datamodules.clips.selection import SELECTIONS
from tellframe.datamodules.faces.continuity import face_change, find_stretches
from tellframe.datamodules.faces.crops import read_crops
from tellframe.datamodules.faces.entry import StoreEntry, Track
from tellframe.datamodules.faces.extract import measure_crop
from tellframe.datamodules.faces.flow import motion
from tellframe.datamodules.faces.store import StoredVideo
from tellframe.inference.checkpoint import Checkpoint
from tellframe.inference.scoring import score_spans
from tellframe.models.network import Network
from tellframe.models.windows import WindowScorer

WAYS = ("sliding", *SELECTIONS)


def small_greys(crops: Path, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """A track's first `rows` frames as flow sees them, and the sharpness of each."""
    small, sharp = zip(*map(measure_crop, each_crop(crops, range(rows))), strict=True)
    return np.stack(small), np.array(sharp)


def _steps(greys: np.ndarray) -> np.ndarray:
    """(2, T - 1): the motion and the change of face into each frame after the first."""
    return np.stack([motion(torch.from_numpy(greys) / 255).numpy(), [face_change(a, b) for a, b in pairwise(greys)]])


class _Deciding(Network):
    """A network that is fed codes."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network, self.window, self.hop = network, network.window, network.hop

    @property
    def judged(self) -> Sequence[int]:
        return self.network.judged

    def encode(self, frames: Tensor) -> Tensor:
        return frames

    def decide(self, codes: Tensor) -> Tensor:
        return self.network.decide(codes)


class _TwoTakes:
    """One track, as the original (take 0) and as the fake (take 1) show it."""

    def __init__(self, track: Track, original: Path, rows: int, encode: Callable[[Tensor], Tensor]) -> None:
        arrays = {name: getattr(track, name)[:rows] for name in ("frames", "times_s", "points", "matrices")}
        self.track, self.videos, self.encode = replace(track, **arrays), (original, track.folder), encode
        greys, sharp = zip(*(small_greys(video, rows) for video in self.videos), strict=True)
        self.greys, self.sharpness = np.stack(greys), np.stack(sharp)
        self.steps = np.stack([np.pad(_steps(take), ((0, 0), (1, 0))) for take in greys])  # (take, measure, row)
        self.known: dict[tuple[int, int], Tensor] = {}

    def takes(self, forged: range, rows: range | slice = slice(None)) -> np.ndarray:
        frames = self.track.frames[rows]
        return ((frames >= forged.start) & (frames < forged.stop)).astype(int)

    def spliced(self, forged: range) -> Track:
        """The track as the store would measure it. The jump at a splice is motion, and may break the track."""
        takes, rows = self.takes(forged), np.arange(len(self.track.frames))
        steps = self.steps[takes, :, rows]
        for row in np.flatnonzero(np.diff(takes)) + 1:
            steps[row] = _steps(self.greys[takes[row - 1 : row + 1], [row - 1, row]])[:, 0]
        stretches = find_stretches(self.track.frames, steps[:, 1])
        steps[stretches[:, 0], 0] = 0
        return replace(self.track, motion=steps[:, 0], sharpness=self.sharpness[takes, rows], stretches=stretches)

    def codes(self, forged: range, rows: range) -> Tensor:
        wanted = list(zip(self.takes(forged, rows).tolist(), rows, strict=True))
        for take, video in enumerate(self.videos):
            if new := [row for which, row in wanted if which == take and (take, row) not in self.known]:
                codes = self.encode(read_crops(video, new))
                self.known |= {(take, row): code for row, code in zip(new, codes, strict=True)}
        return torch.stack([self.known[place] for place in wanted])


@dataclass(frozen=True)
class _InMemory(StoreEntry):
    held: list[Track] = field(default_factory=list)

    def track(self, number: int) -> Track:
        return self.held[number]


class Splicer:
    """Scores splices of one video. A real one, which has no original, is its own other take."""

    def __init__(self, checkpoint: Checkpoint, stored: StoredVideo) -> None:
        self.checkpoint, self.scorer = checkpoint, WindowScorer(_Deciding(checkpoint.network))
        network, original = checkpoint.network, stored.original

        def encode(crops: Tensor) -> Tensor:
            return network.encode(checkpoint.view(crops))

        others = (
            (track, original.crops(n), original.rows[n]) if original else (track, track.folder, len(track.frames))
            for n, track in enumerate(stored.entry.tracks)
        )
        self.tracks = [_TwoTakes(track, other, rows, encode) for track, other, rows in others if rows > 1]
        frames = [frame for takes in self.tracks for frame in takes.track.frames[[0, -1]].tolist()]
        self.frames = range(min(frames, default=0), max(frames, default=-1) + 1)

    def logits(self, forged: range, guesses: int = 0) -> dict[str, list[float | None]]:
        """The video's logit under each selection: with our draw of the clip, then with each of the attacker's."""
        tracks = [takes.spliced(forged) for takes in self.tracks]
        draws = {way: range(1 + guesses * (way in ("adaptive", "random"))) for way in WAYS}
        return {way: [self._logit(tracks, forged, way, draw) for draw in draws[way]] for way in WAYS}

    def _logit(self, tracks: list[Track], forged: range, way: str, draw: int) -> float | None:
        checkpoint = self.checkpoint
        # The landmarks seed the draw of a clip. A real splice moves them in a way that the attacker cannot foresee.
        held = [replace(track, points=track.points + draw) for track in tracks]
        entry = _InMemory(Path(), track_count=len(held), held=held)
        recipe = replace(checkpoint.recipe, eval_selection=way)
        spans = spans_to_score(StoredVideo(entry), recipe, checkpoint.network.window, checkpoint.clip_length)
        timelines = score_spans(entry, self.scorer, spans, lambda track, rows: self.tracks[track].codes(forged, rows))
        return video_logit(timelines) if timelines else None
