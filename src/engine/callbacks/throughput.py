"""Measures how fast each epoch trains, and how long it waits for its clips."""

import time
from typing import Any, override

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.profilers import PassThroughProfiler

from tellframe.engine.callbacks.metrics import merge_ranks


class LoaderClock(PassThroughProfiler):
    """Adds up the time inside the training loader's `next`, and profiles nothing else."""

    waited_s = 0.0

    @override
    def start(self, action_name: str) -> None:
        if action_name.endswith("train_dataloader_next"):
            self.waited_s -= time.monotonic()

    @override
    def stop(self, action_name: str) -> None:
        if action_name.endswith("train_dataloader_next"):
            self.waited_s += time.monotonic()


class Throughput(Callback):
    """With `lines`, it also prints a line an epoch, which suits a log file better than a progress bar does."""

    def __init__(self, lines: bool) -> None:
        self.lines = lines
        self._clips, self._seconds, self._since = 0, 0.0, 0.0

    @override
    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._clips, self._seconds, self._since = 0, 0.0, time.monotonic()
        if isinstance(clock := getattr(trainer, "profiler", None), LoaderClock):
            clock.waited_s = 0.0

    @override
    def on_train_batch_end(self, trainer: Trainer, module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        now = time.monotonic()
        self._clips, self._seconds, self._since = self._clips + len(batch[0]), self._seconds + now - self._since, now

    @override
    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._since = time.monotonic()

    @override
    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not self._clips:
            return
        speed = {"speed/clips_per_s": self._clips * trainer.world_size / self._seconds}
        if isinstance(clock := getattr(trainer, "profiler", None), LoaderClock):
            waited_s = max(merge_ranks({trainer.global_rank: clock.waited_s}).values())  # all wait for the slowest
            speed |= {"speed/data_wait_s": waited_s, "speed/data_wait_share": waited_s / self._seconds}
        pl_module.log_dict(speed)
        if self.lines and trainer.is_global_zero:
            known = trainer.callback_metrics
            shown = [f"{key} {known[key]:.3f}" for key in ("train/loss", "val/loss", "val/video_auc") if key in known]
            shown.append(f"{speed['speed/clips_per_s']:.1f} clips/s")
            print(f"epoch {trainer.current_epoch + 1}: {', '.join(shown)}", flush=True)
