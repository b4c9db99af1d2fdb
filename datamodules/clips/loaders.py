"""DataLoaders that suit the device and the rank."""

from itertools import zip_longest
from typing import Any

import cv2
import torch
from lightning import Trainer
from torch.utils.data import DataLoader, Dataset

from tellframe.datamodules.clips.reading import SplitVideo
from tellframe.datamodules.faces.resources import available_cores
from tellframe.datamodules.hardware import reuse_freed_memory

_MOST_LOADERS = 16


def _start_worker(_number: int) -> None:
    cv2.setNumThreads(0)
    reuse_freed_memory()


def unchanged[Item](item: Item) -> Item:
    """A `collate_fn` for items that are batches already."""
    return item


def rank_of(trainer: Trainer | None) -> tuple[int, int]:
    """This process's rank, and how many there are."""
    return (trainer.global_rank, trainer.world_size) if trainer else (0, 1)


def loader(dataset: Dataset, trainer: Trainer | None, workers: int | None, **options: Any) -> DataLoader:
    """It has `workers`, by default one for each spare core, where the trainer runs on a GPU."""
    # On the CPU the detector needs every core, and reading is a small part of a step.
    if trainer and trainer.strategy.root_device.type != "cpu":
        # Forked, or each worker would spend seconds importing torch and unpickling the index.
        options |= {"multiprocessing_context": "fork", "worker_init_fn": _start_worker, "pin_memory": True}
        options["num_workers"] = workers or min(max(available_cores() - 1, 1), _MOST_LOADERS)
    # A generator of its own keeps the loader from drawing on the random state that the detector uses.
    return DataLoader(dataset, generator=torch.Generator(), **options)


def scoring_order(sources: list[SplitVideo], rank: int, ranks: int) -> list[int]:
    """The places of the videos that this rank scores."""
    # The classes alternate, so that a pass cut short by trainer.limit_val_batches still sees both.
    by_class = ([i for i, s in enumerate(sources) if s.spans and s.video.label == label] for label in (0, 1))
    scorable = [i for pair in zip_longest(*by_class) for i in pair if i is not None]
    # A rank with no batch would miss a collective call and hang the others. It repeats a video, and the
    # scores are merged by video.
    return scorable[rank::ranks] or scorable[:1]
