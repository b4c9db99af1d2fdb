"""The order of training clips: a real one, then a fake one, and so on."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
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


def _choose(weights: Mapping[str, float], rng: np.random.Generator) -> str:
    odds = np.array(list(weights.values()), float)
    return list(weights)[rng.choice(len(odds), p=odds / odds.sum()) if len(odds) > 1 else 0]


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
    datasets: Sequence[str] = ()  # of each video, where there are several
    weights: Mapping[str, float] = field(default_factory=lambda: {"": 1.0})  # each data set's odds of giving a pair
    done: Mapping[int, int] = field(default_factory=dict)  # by epoch, the batches that a stopped run had trained on

    def set_epoch(self, epoch: int) -> None:
        """Lightning calls this before each epoch."""
        self.epoch = epoch

    def __len__(self) -> int:
        return -(-self.clips // (self.batch_size * self.world_size)) * self.batch_size

    def _drawing(self, videos: Sequence[int], rng: np.random.Generator) -> Callable[[str], int]:
        """Gives the next of `videos` in a data set, or in another if that one has none."""
        by_set = defaultdict(list)
        for video in videos:
            by_set[self.datasets[video] if self.datasets else ""].append(video)
        cycles = {name: _cycle(found, rng) for name, found in by_set.items()}
        weights = {name: self.weights[name] for name in cycles}
        return lambda name: next(cycles[name if name in cycles else _choose(weights, rng)])

    def __iter__(self) -> Iterator[Draw]:
        rng = np.random.default_rng([self.seed, self.epoch])
        reals, fakes = self._drawing(self.reals, rng), self._drawing(self.fakes, rng)
        # Ranks take whole pairs in turn, so each sees both classes and no pair is split, whatever the batch size.
        draws: list[Draw] = []
        for place in range(-(-len(self) // 2) * self.world_size):
            # Both of a pair come from one data set, or its look would be a sign of the label.
            seed, dataset = int(rng.integers(2**31)), _choose(self.weights, rng)
            if rng.random() < self.self_blend or not self.fakes:
                pair = [Draw(real := reals(dataset), seed, "unforged"), Draw(real, seed, "forged")]
            elif (fake := fakes(dataset)) in self.with_original:
                pair = [Draw(fake, seed, "original"), Draw(fake, seed)]
            else:
                pair = [Draw(reals(dataset), seed), Draw(fake, seed)]
            if place % self.world_size == self.rank:
                draws += pair
        yield from draws[self.done.get(self.epoch, 0) * self.batch_size : len(self)]
