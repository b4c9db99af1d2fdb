"""Keeps a job from hanging, or from passing for finished when it is not."""

import signal
import threading
from typing import override

from lightning import Callback, LightningModule, Trainer

from tellframe.datamodules.errors import TellframeError
from tellframe.engine.callbacks.metrics import merge_ranks


class PlainSigterm(Callback):
    """Takes away Lightning's SIGTERM handler, which exits with status 0 and can deadlock the ranks.

    Nothing needs saving: a checkpoint is at most `save_every_minutes` old.
    """

    @override
    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        self._before = signal.getsignal(signal.SIGTERM)

    @override
    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, self._before)

    on_validation_start = on_test_start = on_train_start


class SameVideos(Callback):
    """Ranks that can use different videos would shard differently, and their merged scores would be mixed up."""

    @override
    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        sources = getattr(getattr(trainer, "datamodule", None), "sources", {})
        usable = {(split, source.video.name) for split in sources for source in sources[split] if source.spans}
        each = merge_ranks({trainer.global_rank: usable}).values()
        if disputed := set.union(*each) - set.intersection(*each):
            raise TellframeError(
                f"Only some of the ranks can use {min(disputed)[1]}. Check that data.root holds the same files on "
                "every node, fill the store with `tellframe prepare`, and run again."
            )
