"""Saves best.ckpt and last.ckpt, with all that a run needs to go on as if it had never stopped."""

import logging
import math
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, override

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint, ProgressBar
from lightning.pytorch.plugins.io import TorchCheckpointIO

from tellframe.datamodules.clips.sampler import BalancedSampler
from tellframe.datamodules.errors import TellframeError, check_choice
from tellframe.datamodules.options import Options
from tellframe.engine.callbacks.metrics import merge_ranks
from tellframe.engine.callbacks.throughput import Throughput
from tellframe.engine.run_folder import RunFolder
from tellframe.inference.checkpoint import is_whole, save_checkpoint

log = logging.getLogger(__name__)


class Monitor(Options):
    """The validation metric that chooses the best epoch."""

    prefix = "monitor."

    metric: str
    mode: Literal["max", "min"]


class AtomicCheckpointIO(TorchCheckpointIO):
    """A kill while saving leaves the previous checkpoint whole."""

    @override
    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        save_checkpoint(checkpoint, Path(path))


def repair_checkpoints(run: RunFolder) -> None:
    """Put the save before in the place of a damaged last.ckpt. Our own saves are atomic, but a copy may not be."""
    if run.last.is_file() and not is_whole(run.last):
        if not is_whole(run.previous):
            usable = " Its best.ckpt is whole, and works in evaluate and detect." if is_whole(run.best) else ""
            raise TellframeError(
                f"{run.last} is damaged, and the folder holds no earlier state. Put back a whole copy, or delete "
                f"the file to train from the start.{usable}"
            )
        log.warning(f"{run.last} is damaged, so the run goes on from the save before it.")
        run.previous.replace(run.last)
    if run.last.is_file() and run.best.is_file() and not is_whole(run.best):
        raise TellframeError(
            f"{run.best} is damaged. Put back a whole copy, or delete the file to choose among the epochs to come."
        )


def _begin_afresh(trainer: Trainer) -> None:
    """Have Lightning start the epoch after a checkpoint as it starts any other.

    It would keep a loader whose workers drew the first epoch's clips, and with max_steps it would skip an epoch.
    """
    fit = trainer.fit_loop
    for counts in (fit.epoch_progress.current, fit.epoch_progress.total):
        counts.completed = counts.processed  # type: ignore[attr-defined]
    fit.epoch_loop.restarting = False
    for loop in (fit, fit.epoch_loop, fit.epoch_loop.val_loop):
        loop.on_iteration_done()


def _sampler(trainer: Trainer) -> BalancedSampler | None:
    sampler = getattr(trainer.train_dataloader, "sampler", None)
    return sampler if isinstance(sampler, BalancedSampler) else None


def _skip_batches(trainer: Trainer, done: int) -> None:
    """Go on in mid-epoch. Lightning restores its counts, but would read the first epoch's clips from their start."""
    sampler, fetcher = _sampler(trainer), trainer.fit_loop._data_fetcher
    assert sampler and fetcher is not None
    sampler.epoch, sampler.done = trainer.current_epoch, {trainer.current_epoch: done}
    iter(fetcher)
    for callback in trainer.callbacks:  # type: ignore[attr-defined]
        if isinstance(callback, ProgressBar | Throughput):
            callback.on_train_epoch_start(trainer, trainer.lightning_module)


class Checkpointer(Checkpoint):
    """Lightning's ModelCheckpoint forgets the best score when a folder is moved, and keeps no random state."""

    def __init__(self, run: RunFolder, monitor: Monitor, every_s: float) -> None:
        self.run, self.metric, self.sign = run, monitor.metric, 1 if monitor.mode == "max" else -1
        self.best_score: float | None = None
        self._every_s = every_s
        self._started = self._saved = time.monotonic()
        self._random: list[dict[str, list[int]]] = []  # by rank, as last.ckpt holds it
        self._batches = 0  # of the epoch that last.ckpt was saved in; 0 if at its end
        self._resumed = False
        self._stopped = False  # whether a callback such as EarlyStopping has ended the training

    @property
    def state_key(self) -> str:
        """Its place in a checkpoint of format 1."""
        return "Keeper"

    @property
    def seconds(self) -> float:
        """Spent on the steps that were kept, over all the starts of this run."""
        return time.monotonic() - self._started

    @override
    def state_dict(self) -> dict[str, Any]:
        return {
            "best_score": self.best_score,
            "seconds": self.seconds,
            "random": self._random,
            "stopped": self._stopped,
            "batches": self._batches,
        }

    @override
    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.best_score = state_dict["best_score"] if self.run.best.is_file() else None
        self._started = time.monotonic() - state_dict["seconds"]
        self._random, self._resumed = state_dict["random"], True
        self._stopped, self._batches = state_dict.get("stopped", False), state_dict.get("batches", 0)

    @override
    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        trainer.should_stop = self._stopped
        if not self._resumed:
            self._started = time.monotonic()
        if self._random and len(self._random) != trainer.world_size:
            raise TellframeError(
                f"The run in {self.run.path} began on {len(self._random)} devices, and this job has "
                f"{trainer.world_size}. That would change its batches: give it as many as before, or a new run_dir."
            )

    @override
    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._saved = time.monotonic()
        if not self._random:
            if trainer.global_rank:  # or every rank would drop the same units
                torch.manual_seed(torch.initial_seed() + trainer.global_rank)
            return
        if self._batches:
            _skip_batches(trainer, self._batches)
        else:
            _begin_afresh(trainer)
        if trainer.is_global_zero:
            batch = f", batch {self._batches + 1}," if self._batches else ""
            print(f"Going on from epoch {trainer.current_epoch + 1}{batch} in {self.run.path}", flush=True)
        ours = {
            kind: torch.tensor(state, dtype=torch.uint8) for kind, state in self._random[trainer.global_rank].items()
        }
        torch.set_rng_state(ours["cpu"])
        if "cuda" in ours and pl_module.device.type == "cuda":
            torch.cuda.set_rng_state(ours["cuda"], pl_module.device)

    @override
    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.state.fn != "fit" or trainer.sanity_checking:
            return
        check_choice("monitor.metric", self.metric, [key for key in trainer.callback_metrics if key.startswith("val/")])
        score = trainer.strategy.broadcast(float(trainer.callback_metrics[self.metric]))
        if math.isfinite(score) and (self.best_score is None or self.sign * score > self.sign * self.best_score):
            self.best_score = score
            trainer.save_checkpoint(self.run.best)

    @override
    def on_train_batch_end(self, trainer: Trainer, module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        done, loop = batch_idx + 1, trainer.fit_loop.epoch_loop
        # A gradient in the making is not saved, and a resumed run would skip a validation that was due.
        if loop._should_accumulate() or loop.done or loop._should_check_val_fx(trainer.fit_loop._data_fetcher):  # type: ignore[arg-type]
            return
        # The ranks agree by a message, which waits for the device, as a logged step does anyway.
        logged = trainer.global_step % max(trainer.log_every_n_steps, 1) == 0  # type: ignore[attr-defined]
        if logged and _sampler(trainer) and trainer.strategy.broadcast(time.monotonic() - self._saved >= self._every_s):
            self._save_last(trainer, module, done)

    @override
    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._save_last(trainer, pl_module, 0)

    def _save_last(self, trainer: Trainer, pl_module: LightningModule, batches: int) -> None:
        state = {"cpu": torch.get_rng_state().tolist()}
        if pl_module.device.type == "cuda":
            state["cuda"] = torch.cuda.get_rng_state(pl_module.device).tolist()
        self._random = list(merge_ranks({trainer.global_rank: state}).values())
        self._stopped, self._batches = trainer.should_stop, batches
        if trainer.is_global_zero:
            self.run.previous.unlink(missing_ok=True)
            with suppress(OSError):  # at the first save, or on a file system with no links
                self.run.previous.hardlink_to(self.run.last)
        trainer.save_checkpoint(self.run.last)
        self._saved = time.monotonic()
