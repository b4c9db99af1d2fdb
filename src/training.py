"""One training run: fit, choose the best epoch on validation, then test it."""

import logging
import time
from typing import Any

import torch
from lightning import LightningDataModule, LightningModule, seed_everything
from lightning.pytorch.callbacks import LearningRateMonitor, ModelCheckpoint
from omegaconf import DictConfig
from timm.optim import list_optimizers

from tellframe.callbacks.measures import Measures
from tellframe.checkpoint import CheckpointCard, record_error_rates
from tellframe.configuration import build, plain
from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.errors import check_choice
from tellframe.models.detector import SCHEDULES, Detector, Optimisation
from tellframe.results import finish, run_test, show, write_predictions
from tellframe.run_folder import RunFolder, fingerprint
from tellframe.trainer import make_trainer

log = logging.getLogger(__name__)


def _keepers(config: DictConfig, run: RunFolder) -> list[Any]:
    """Two callbacks, because Lightning's `save_last` only saves when the best checkpoint changes."""
    shared: dict[str, Any] = {"dirpath": run.best.parent, "enable_version_counter": False}
    best = ModelCheckpoint(filename="best", monitor=config.monitor.metric, mode=config.monitor.mode, **shared)
    return [best, ModelCheckpoint(filename="last", **shared), LearningRateMonitor()]


def _train_detector(config: DictConfig, data: VideoDataModule, run: RunFolder) -> dict[str, Any]:
    check_choice("optim.schedule", config.optim.schedule, SCHEDULES)
    check_choice("optim.name", config.optim.name.removeprefix("lookahead_"), list_optimizers())
    detector = Detector(build(config, "model"), Optimisation(**plain(config.optim)))
    data.window = detector.network.window
    measures, keepers = Measures(data), _keepers(config, run)
    metrics = measures.detection
    trainer = make_trainer(config, run, [*measures.callbacks, CheckpointCard(plain(config.model), metrics), *keepers])

    data.setup("fit")
    started = time.monotonic()
    trainer.fit(detector, datamodule=data, ckpt_path=run.last if run.last.is_file() else None, weights_only=True)
    results: dict[str, Any] = {
        "train/seconds": round(time.monotonic() - started, 1),
        "generated_data": data.generated,
    }
    best = torch.load(run.best, map_location="cpu", weights_only=True) if run.best.is_file() else None
    if not (best and best["global_step"] == trainer.global_step and metrics.timelines):
        detector.load_state_dict(best["state_dict"] if best else detector.state_dict())
        trainer.validate(detector, datamodule=data, verbose=False)
    if best is None:  # training was stopped before its first validation
        trainer.save_checkpoint(run.best)
        trainer.save_checkpoint(run.last)
    results |= measures.summary("val")
    if trainer.is_global_zero:
        write_predictions(metrics, "val", run.path / "val_predictions.csv")

    if config.test:
        results |= run_test(trainer, detector, measures, run)
        videos, _ = metrics.levels("test")
        if trainer.is_global_zero and metrics.calibration and len(set(videos.labels)) == 2:
            record_error_rates(run.best, metrics.calibration.measured("test", videos.logits, videos.labels))
    finish(trainer, run, results)
    return results


def _train_module(config: DictConfig, data: LightningDataModule, run: RunFolder) -> dict[str, Any]:
    """For a model that is a LightningModule of its own, as the magnifier is."""
    module: LightningModule = build(config, "model")
    trainer = make_trainer(config, run, _keepers(config, run))
    trainer.fit(module, datamodule=data, ckpt_path=run.last if run.last.is_file() else None, weights_only=True)
    results = {name: float(value) for name, value in trainer.callback_metrics.items()}
    finish(trainer, run, results)
    return results


def train(config: DictConfig) -> dict[str, Any]:
    """Returns what metrics.json holds. A stopped run goes on, and a finished one is left alone."""
    seed_everything(config.seed, verbose=False)
    data = build(config, "data")
    on_videos = isinstance(data, VideoDataModule)
    run = RunFolder(config, {"videos": fingerprint(data.listed)} if on_videos else {})
    if (results := run.read_metrics()) is not None:
        log.info("This run has already finished. Delete its folder to train it again.")
        show(results, run.path)
        return results
    return _train_detector(config, data, run) if on_videos else _train_module(config, data, run)
