"""The adaptive attack of ADA-FInfer's section 5.3, as a test of a detector's robustness.

One stretch of a labelled fake is spliced into its original. Both are cropped along the fake's tracks, so a splice
is a choice between two stored crops for each frame, and each crop is encoded once for all splices and selections.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from tellframe.analysis.metrics import measure_with_intervals, paired_test
from tellframe.analysis.pooling import video_logit
from tellframe.analysis.tables import markdown
from tellframe.checkpoint import Checkpoint
from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.clips import CHUNK_FRAMES, runs_to_score
from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.faces.continuity import face_change, find_stretches
from tellframe.datamodules.faces.crops import read_crops
from tellframe.datamodules.faces.entry import Entry, Track
from tellframe.datamodules.faces.extract import measure_crop
from tellframe.datamodules.faces.pool import fill
from tellframe.datamodules.faces.store import Job, Stored
from tellframe.datamodules.flow import motion
from tellframe.datamodules.index import Video
from tellframe.datamodules.selection import SELECTIONS
from tellframe.models.network import Network
from tellframe.models.windows import WindowScorer
from tellframe.scoring import VideoScores

WAYS = ("sliding", *SELECTIONS)
_PLACES = 16  # evenly spaced starts that the attacker tries, besides the random one
_GUESSES = 4  # where a selection draws its clip, the attacker averages over this many draws, none of them ours


class Outcome(NamedTuple):
    video: str
    label: int
    group: str
    selection: str
    condition: str  # whole, random_<budget> or lowest_<budget>
    first_forged_frame: int | None
    logit: float | None


def small_greys(crops: Path, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """A track's first `rows` frames as flow sees them, and the sharpness of each."""
    chunks = (read_crops(crops, range(rows)[start : start + CHUNK_FRAMES]) for start in range(0, rows, CHUNK_FRAMES))
    small, sharp = zip(
        *(measure_crop(crop) for chunk in chunks for crop in chunk.permute(0, 2, 3, 1).numpy()), strict=True
    )
    return np.stack(small), np.array(sharp)


def _steps(greys: np.ndarray) -> np.ndarray:
    """(2, T - 1): the motion and the change of face into each frame after the first."""
    flows = [motion(torch.from_numpy(greys[i : i + 129]) / 255) for i in range(0, len(greys) - 1, 128)]
    return np.stack([torch.cat(flows).numpy(), [face_change(a, b) for a, b in pairwise(greys)]])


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

    def takes(self, forged: range) -> np.ndarray:
        return ((self.track.frames >= forged.start) & (self.track.frames < forged.stop)).astype(int)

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
        wanted = list(zip(self.takes(forged)[rows].tolist(), rows, strict=True))
        for take, video in enumerate(self.videos):
            if new := [row for which, row in wanted if which == take and (take, row) not in self.known]:
                codes = self.encode(read_crops(video, new))
                self.known |= {(take, row): code for row, code in zip(new, codes, strict=True)}
        return torch.stack([self.known[place] for place in wanted])


@dataclass(frozen=True)
class _InMemory(Entry):
    held: list[Track] = field(default_factory=list)

    def track(self, number: int) -> Track:
        return self.held[number]


class Splicer:
    """Scores splices of one video. A real one, which has no original, is its own other take."""

    def __init__(self, checkpoint: Checkpoint, stored: Stored) -> None:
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
        recipe, scores = replace(checkpoint.recipe, eval_selection=way), VideoScores(entry)
        for number, run in runs_to_score(Stored(entry), recipe, checkpoint.network.window, checkpoint.clip_length):
            for start in range(0, len(run), CHUNK_FRAMES):
                rows = run[start : start + CHUNK_FRAMES]
                scores.add(number, *self.scorer.feed(self.tracks[number].codes(forged, rows), list(rows), start > 0))
        timelines = [timeline for timeline in scores.timelines() if len(timeline.rows)]
        return video_logit(timelines) if timelines else None


def _expected(logits: list[float | None]) -> float:
    """What the attacker expects. A video that gets no score has passed."""
    return float(np.mean([-np.inf if logit is None else logit for logit in logits[1:] or logits]))


def attack_video(splicer: Splicer, video: Video, budgets: Sequence[int], seed: int) -> Iterator[Outcome]:
    who, frames = (video.name, video.label, video.group), splicer.frames
    for way, logits in splicer.logits(frames).items():
        yield Outcome(*who, way, "whole", None, logits[0])
    for budget in budgets if video.label else ():
        last = max(frames.start, frames.stop - budget)
        rng = np.random.default_rng([seed, budget, *video.name.encode(errors="replace")])
        chance = int(rng.integers(frames.start, last + 1))
        starts = sorted({chance, *np.linspace(frames.start, last, _PLACES).round().astype(int).tolist()})
        tried = {start: splicer.logits(range(start, start + budget), _GUESSES) for start in starts}
        for way in WAYS:
            lowest = starts[int(np.argmin([_expected(tried[start][way]) for start in starts]))]
            for placement, start in (("random", chance), ("lowest", lowest)):
                yield Outcome(*who, way, f"{placement}_{budget}", start, tried[start][way][0])


def summarise(outcomes: list[Outcome]) -> dict[str, Any]:
    """The video AUC of each condition's fakes against the untouched reals. An unscored video ranks lowest."""
    floor = min((outcome.logit for outcome in outcomes if outcome.logit is not None), default=0) - 1
    results: dict[str, Any] = {}
    for condition in dict.fromkeys(outcome.condition for outcome in outcomes):
        scores = {}
        for way in WAYS:
            rows = [o for o in outcomes if o.selection == way and (o.condition == condition or not o.label)]
            scores[way] = np.array([floor if row.logit is None else row.logit for row in rows])
            labels, groups = np.array([row.label for row in rows]), [row.group for row in rows]
            measured = measure_with_intervals(scores[way], labels, groups, 0)
            key = f"attack/{condition}/{way}"
            results |= {f"{key}_{name}": value for name, value in measured.items() if name.startswith("auc")}
            results[f"{key}_unscored"] = sum(row.logit is None for row in rows)
            if way != "sliding":
                gap = paired_test([scores["sliding"], scores[way]], labels, groups, [0, 0])["auc"]
                ends = {"": "difference", "_low": "low", "_high": "high"}
                results |= {f"{key}_minus_sliding{end}": gap[name] for end, name in ends.items()}
    return results | {"attack/videos": len(labels), "attack/fake_videos": int(labels.sum())}


@torch.inference_mode()
def attack(checkpoint: Checkpoint, data: VideoDataModule, budgets: Sequence[int], seed: int) -> list[Outcome]:
    """Attacks each fake of the test split that has an original, and scores each real."""
    if not (isinstance(budgets, Sequence) and budgets and all(type(n) is int and n > 0 for n in budgets)):
        raise TellframeError(f"budgets must be a list of numbers of frames, such as [15,30], not {budgets}.")
    videos = [v for v in data.splits["test"] if v.present and (not v.label or (v.original and not v.segments))]
    found = fill(data.store, [Job(video.footage, video.original) for video in videos], data.workers)
    usable = [
        (video, stored)
        for video, stored in zip(videos, found, strict=True)
        if stored.entry.status == "ok" and (not video.label or (stored.original and any(stored.original.rows)))
    ]
    if len({video.label for video, _ in usable}) < 2:
        raise TellframeError(
            f"The attack needs real videos, and whole fakes whose originals are at hand. This part of {data.title} "
            "lacks one or the other. FaceForensics++ has both."
        )
    return [
        outcome
        for video, stored in tqdm(usable, "Attacking", unit="video", delay=1)
        for outcome in attack_video(Splicer(checkpoint, stored), video, sorted(set(budgets)), seed)
    ]


def show_attack(results: dict[str, Any]) -> None:
    conditions = [key.split("/")[1] for key in results if key.endswith("/sliding_auc")]
    rows = [[name, *(f"{results[f'attack/{name}/{way}_auc']:.3f}" for way in WAYS)] for name in conditions]
    print(f"Video AUC on {results['attack/videos']} videos, {results['attack/fake_videos']} of them attacked:")
    print(markdown([["Forged frames", *WAYS], *([row[0].replace("_", " "), *row[1:]] for row in rows)]), end="")
