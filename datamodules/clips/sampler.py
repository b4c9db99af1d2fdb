"""The order of training clips: a real one, then a fake one, and so on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np


class Draw(NamedTuple):
    """One training clip: of a video, of its original, or of a real video before or after it is forged here."""

    video: int
    seed: int  # fixes the clip and its augmentation
    kind: Literal["itself", "original", "unforged", "forged"] = "itself"


def _cycle(items: Sequence[int], rng: np.random.Generator) -> Iterator[int]:
    while True:
        yield from rng.permutation(items).tolist()


@dataclass
class BalancedSampler:
    """An epoch depends only on the seed and its number, so a resumed run repeats an unbroken one."""

    reals: Sequence[int]
    fakes: Sequence[int]
    with_original: frozenset[int]  # fakes that are paired with the same frames of their original
    self_blend: float  # the share of fakes that are made from a real clip
    clips: int  # in an epoch, over all ranks
    batch_size: int
    seed: int
    rank: int = 0
    world_size: int = 1
    epoch: int = 0

    def set_epoch(self, epoch: int) -> None:
        """Lightning calls this before each epoch."""
        self.epoch = epoch

    def __len__(self) -> int:
        return -(-self.clips // (self.batch_size * self.world_size)) * self.batch_size

    def __iter__(self) -> Iterator[Draw]:
        rng = np.random.default_rng([self.seed, self.epoch])
        reals, fakes = _cycle(self.reals, rng), _cycle(self.fakes, rng)
        # Ranks take whole pairs in turn, so each sees both classes and no pair is split, whatever the batch size.
        draws: list[Draw] = []
        for place in range(-(-len(self) // 2) * self.world_size):
            seed = int(rng.integers(2**31))
            if rng.random() < self.self_blend or not self.fakes:
                pair = [Draw(real := next(reals), seed, "unforged"), Draw(real, seed, "forged")]
            elif (fake := next(fakes)) in self.with_original:
                pair = [Draw(fake, seed, "original"), Draw(fake, seed)]
            else:
                pair = [Draw(next(reals), seed), Draw(fake, seed)]
            if place % self.world_size == self.rank:
                draws += pair
        yield from draws[: len(self)]
