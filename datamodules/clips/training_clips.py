"""The clips that a sampler's draws stand for."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
from torch.utils.data import Dataset

from tellframe.datamodules.clips.augment import Augment
from tellframe.datamodules.clips.batch import ClipBatch
from tellframe.datamodules.clips.forging import Forger
from tellframe.datamodules.clips.reading import Excerpt, SplitVideo
from tellframe.datamodules.clips.sampler import Draw
from tellframe.datamodules.clips.selection import draw
from tellframe.datamodules.forgeries.kinds import KINDS


@dataclass
class TrainingClips(Dataset[ClipBatch]):
    """Indexed by `Draw`. Forgeries by the autoencoder are drawn from `rebuilt_clips` clips, which are made at once."""

    sources: list[SplitVideo]
    frame_count: int
    frame_step: int
    augment: Augment
    forger: Forger | None
    rebuilt_clips: int
    _rebuilt: list[Excerpt] = field(init=False, default_factory=list)

    def __post_init__(self) -> None:
        if self.forger and self.forger.rebuilds_any:
            reals = self.forger.reals
            order = np.resize(np.random.default_rng(0).permutation(len(reals)), self.rebuilt_clips)
            self._rebuilt = [self._excerpt(reals[real], seed) for seed, real in enumerate(order.tolist())]
            self.forger.rebuilds.prepare(self._rebuilt)

    def _excerpt(self, source: SplitVideo, seed: int) -> Excerpt:
        span, rows = draw([rows for _, rows in source.spans], self.frame_count, np.random.default_rng([seed, 2]))
        return Excerpt(source, source.spans[span][0], rows[:: self.frame_step], seed)

    def _pair(self, video: int, seed: int) -> tuple[ClipBatch, ClipBatch]:
        assert self.forger
        if KINDS[kind := self.forger.kind(seed)].rebuilt:
            return self.forger.pair(self._rebuilt[seed % len(self._rebuilt)], kind, seed)
        return self.forger.pair(self._excerpt(self.sources[video], seed), kind, seed)

    def __getitems__(self, draws: list[Draw]) -> list[ClipBatch]:
        pair, clips = cache(self._pair), []
        for video, seed, kind in draws:
            if kind in ("unforged", "forged"):
                clips.append(pair(video, seed)[kind == "forged"])
            else:
                source, track, rows, _ = self._excerpt(self.sources[video], seed)
                clips.append(source.read(track, rows, seed, original=kind == "original"))
        return [self.augment(clip) for clip in clips]
