"""Makes fakes from a split's real videos: for training, and to stand in where validation has none."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from tellframe.datamodules.clips.arrays import as_face, with_pictures
from tellframe.datamodules.clips.augment import Augment
from tellframe.datamodules.clips.batch import ClipBatch
from tellframe.datamodules.clips.reading import Excerpt, SplitVideo, chunks
from tellframe.datamodules.clips.rebuilds import Rebuilds
from tellframe.datamodules.errors import TellframeError, check_choice
from tellframe.datamodules.forgeries.kinds import KINDS, Face, Material, forge
from tellframe.datamodules.forgeries.regions import pose

_CANDIDATES = 48  # people among whom a donor is the nearest in pose
_STAND_IN_FRAMES = 8


def check_odds(odds: dict[str, float]) -> None:
    """Refuse a `data.forgeries` that names an unknown kind, or none."""
    for kind in odds:
        check_choice("data.forgeries", kind, KINDS)
    if not all(isinstance(value, int | float) and value >= 0 for value in odds.values()) or not sum(odds.values()):
        raise TellframeError(f"data.forgeries must give odds from 0 up, and not all 0. It is {odds}.")


class Forger:
    """Forges `reals`, with one another as donors. `odds` gives the share of each kind of forgery."""

    def __init__(self, reals: Sequence[SplitVideo], odds: dict[str, float], rebuilds: Rebuilds) -> None:
        self.reals, self.odds, self.rebuilds = reals, odds, rebuilds
        firsts = ((real.stored.entry.track(real.spans[0][0]), real.spans[0][1][0]) for real in reals)
        self._poses = pose(np.stack([track.points[row, 2:] for track, row in firsts]))
        self._groups = np.array([real.video.group for real in reals])

    @property
    def rebuilds_any(self) -> bool:
        """Whether the autoencoder is needed."""
        return any(odds and KINDS[kind].rebuilt for kind, odds in self.odds.items())

    def kind(self, seed: int) -> str:
        """The kind of forgery that `seed` draws."""
        odds = np.array(list(self.odds.values()))
        return str(np.random.default_rng([seed, 4]).choice(list(self.odds), p=odds / odds.sum()))

    def _donor(self, face: Face, group: str, rng: np.random.Generator) -> Face:
        drawn = rng.integers(len(self.reals), size=_CANDIDATES)
        distance = abs(self._poses[drawn] - pose(face.landmarks[:1])).sum(axis=1) + 100 * (self._groups[drawn] == group)
        donor = self.reals[drawn[distance.argmin()]]
        return as_face(donor.read(donor.spans[0][0], donor.spans[0][1][:1]))

    def pair(self, excerpt: Excerpt, kind: str, seed: int) -> tuple[ClipBatch, ClipBatch]:
        """The real clip and its fake."""
        clip, rng = excerpt.source.read(excerpt.track, excerpt.rows, seed), np.random.default_rng([seed, 1])
        face, rebuilt = as_face(clip), self.rebuilds.read(excerpt) if KINDS[kind].rebuilt else None
        made = Material(face, rng, lambda: self._donor(face, excerpt.source.video.group, rng), rebuilt)
        real, fake, mask = forge(kind, made)
        return (
            with_pictures(clip, real, np.zeros_like(mask))._replace(labels=torch.zeros(1)),
            with_pictures(clip, fake, mask)._replace(labels=torch.ones(1)),
        )

    def stand_ins(self, window: int) -> list[SplitVideo]:
        """A fake of the start of each real video. Each has its kind as its method."""
        fakes = []
        for real in self.reals:
            (track, rows), kind = real.spans[0], self.kind(real.seed)
            video = replace(real.video, name=f"{real.video.name} ({kind})", label=1, method=kind)
            spans = [(track, rows[: max(window, _STAND_IN_FRAMES)])]
            fakes.append(replace(real, video=video, spans=spans, stand_in=True))
        self.rebuilds.prepare(
            Excerpt(fake, fake.spans[0][0], rows, fake.seed)
            for fake in fakes
            if KINDS[fake.video.method].rebuilt
            for rows, _ in chunks(fake.spans[0][1])
        )
        return fakes


@dataclass(frozen=True)
class StandIns:
    """Reads a split whose fakes are stand-ins. Both classes are degraded, or thresholds would suit clean faces only."""

    forger: Forger
    degrade: float

    def __call__(self, source: SplitVideo, track: int, rows: range) -> ClipBatch:
        """As `SplitVideo.read`."""
        if source.stand_in:
            _, clip = self.forger.pair(Excerpt(source, track, rows, source.seed), source.video.method, source.seed)
        else:
            clip = source.read(track, rows, source.seed)
        return Augment(degrade=self.degrade)(clip)
