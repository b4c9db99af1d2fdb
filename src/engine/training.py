"""One training run: fit, choose the best epoch on validation, then test it."""

import logging
import math
from contextlib import nullcontext
from typing import Any

import torch
from lightning import LightningDataModule, LightningModule, Trainer, seed_everything
from lightning.pytorch.callbacks import LearningRateMonitor
from omegaconf import DictConfig
from pydantic import Field, NonNegativeFloat

from tellframe.blueprint import built_from
from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.faces.store import sha256
from tellframe.datamodules.hardware import device_of
from tellframe.datamodules.options import Options
from tellframe.engine.callbacks.checkpointer import Checkpointer, Monitor, repair_checkpoints
from tellframe.engine.cluster import rank
from tellframe.engine.configuration import build, options_in, plain
from tellframe.engine.ranks import on_every_rank
from tellframe.engine.results import finish, run_test, show, write_predictions
from tellframe.engine.run_folder import RunFolder, training_inputs
from tellframe.engine.trainer import make_trainer
from tellframe.engine.wandb.logger import WandbLog, in_sweep, mode_of
from tellframe.inference.checkpoint import checkpoint_file, read_checkpoint, record_error_rates, saved_network
from tellframe.models.detector import Detector, Optimisation

log = logging.getLogger(__name__)


class _Training(Options):
    seed: int = Field(ge=0, lt=2**32)
    test: bool
    save_every_minutes: NonNegativeFloat


def _checkpointer(config: DictConfig, run: RunFolder) -> Checkpointer:
    return Checkpointer(run, options_in(config.monitor, Monitor), 60 * options_in(config, _Training).save_every_minutes)


def _fit(trainer: Trainer, module: LightningModule, data: LightningDataModule, run: RunFolder) -> None:
    trainer.fit(module, datamodule=data, ckpt_path=run.last if run.last.is_file() else None, weights_only=True)


def _return_to_best(
    trainer: Trainer, detector: Detector, data: VideoDataModule, checkpointer: Checkpointer, scored: bool
) -> None:
    """Leave the best weights in the detector, and their validation scores in the callbacks."""
    run, done = checkpointer.run, False
    # Only the first rank reads the file, which other nodes may not see yet. Validating hands its weights on.
    if trainer.is_global_zero and run.best.is_file():
        best = torch.load(run.best, map_location="cpu", weights_only=True)
        detector.load_state_dict(best["state_dict"])
        latest = float(trainer.callback_metrics[checkpointer.metric]) if scored else None
        done = scored and (best["global_step"], checkpointer.best_score) == (trainer.global_step, latest)
    if not trainer.strategy.broadcast(done):
        trainer.validate(detector, datamodule=data, verbose=False)
    for file in (run.best, run.last):  # where training was stopped before its first validation
        if not trainer.strategy.broadcast(file.is_file()):
            trainer.save_checkpoint(file)


def _train_detector(config: DictConfig, data: VideoDataModule, run: RunFolder) -> dict[str, Any]:
    optimisation = options_in(config.optim, Optimisation)
    detector = Detector(built_from(build(config, "model"), plain(config.model)), optimisation)
    if config.init_from:
        start = checkpoint_file(config.init_from)
        saved_network(start, read_checkpoint(start), detector.network)
    detector.configure_data(data)
    data.device = device_of(config.trainer.accelerator)
    checkpointer = _checkpointer(config, run)
    metrics = detector.metric_callbacks.detection
    trainer = make_trainer(config, run, [checkpointer])

    # Before the ranks meet, so that however long the store takes to fill, none of them is waiting on a clock.
    data.setup("fit")
    _fit(trainer, detector, data, run)
    results: dict[str, Any] = {"train/seconds": round(checkpointer.seconds, 1), "generated_data": data.generated}
    _return_to_best(trainer, detector, data, checkpointer, scored="val" in metrics.timelines)
    chosen_by = {key: float(trainer.callback_metrics[key]) for key in ("val/loss", "val/merit", checkpointer.metric)}
    results |= {key: value if math.isfinite(value) else None for key, value in chosen_by.items()}
    results |= detector.metric_callbacks.summary("val")
    if trainer.is_global_zero:
        write_predictions(metrics, "val", run.predictions["val"])

    if config.test:
        results |= run_test(trainer, detector, data, run)
        videos, _ = metrics.levels("test")
        if trainer.is_global_zero and metrics.calibration and len(set(videos.labels)) == 2:
            record_error_rates(run.best, metrics.calibration.measured("test", videos.logits, videos.labels))
    finish(trainer, run, results)
    return results


def _train_module(config: DictConfig, data: LightningDataModule, run: RunFolder) -> dict[str, Any]:
    """For a model that is a LightningModule of its own, as the magnifier is."""
    if not isinstance(module := build(config, "model"), LightningModule):
        raise TellframeError(f"A {type(module).__name__} trains on videos, and {type(data).__name__} gives none.")
    if options_in(config.optim, Optimisation) != Optimisation():
        raise TellframeError(f"{type(module).__name__} does not read optim. Its optimiser's options are under model.")
    checkpointer = _checkpointer(config, run)
    trainer = make_trainer(config, run, [checkpointer, LearningRateMonitor()])
    if trainer.world_size > 1:
        raise TellframeError("This model's data is not sharded, so it trains on one device. Set trainer.devices=1.")
    _fit(trainer, module, data, run)
    results = {name: float(value) for name, value in trainer.callback_metrics.items()}
    finish(trainer, run, results)
    return results


def _repeat(config: DictConfig, run: RunFolder, results: dict[str, Any]) -> None:
    log.info("This run has already finished. Delete its folder to train it again.")
    if in_sweep() and mode_of(config) != "disabled":  # the sweep is waiting for this trial's metric
        logger = WandbLog(config, run)
        logger.log_metrics({key: value for key, value in results.items() if value is not None})
        logger.finalize("success")
    show(results, run.path)


@on_every_rank
def train(config: DictConfig) -> dict[str, Any]:
    """Returns what metrics.json holds. A stopped run goes on, and a finished one is left alone."""
    seed_everything(options_in(config, _Training).seed, verbose=False)
    data = build(config, "data")
    on_videos = isinstance(data, VideoDataModule)
    inputs = training_inputs(data) if on_videos else {}
    if config.init_from:
        if not on_videos:
            raise TellframeError("init_from works only for detectors.")
        read_checkpoint(start := checkpoint_file(config.init_from))
        inputs["init_from"] = sha256(start)[:16]
    run = RunFolder(config, inputs)
    with nullcontext() if rank() else run.claimed():
        if (results := run.read_metrics()) is None:
            if not rank():
                repair_checkpoints(run)
            return _train_detector(config, data, run) if on_videos else _train_module(config, data, run)
    if not rank():
        _repeat(config, run, results)
    return results
