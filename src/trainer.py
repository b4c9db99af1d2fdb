"""Builds Lightning's Trainer and its loggers from a config."""

import logging
import os
import warnings
from typing import Any

from lightning import Callback, Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.callbacks import TQDMProgressBar
from lightning.pytorch.loggers import CSVLogger, Logger, WandbLogger
from omegaconf import DictConfig

from tellframe.checkpoint import AtomicCheckpointIO
from tellframe.configuration import check_options, plain
from tellframe.datamodules.errors import TellframeError, check_choice
from tellframe.hardware import fastest_precision, reuse_freed_memory
from tellframe.run_folder import RunFolder


def _loggers(config: DictConfig, run: RunFolder) -> list[Logger]:
    check_choice("wandb.mode", config.wandb.mode, ("offline", "online", "disabled"))
    loggers: list[Logger] = [CSVLogger(run.path, name="logs")]
    if config.wandb.mode != "disabled":
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        os.environ.setdefault("WANDB_SILENT", str(config.wandb.mode == "offline").lower())
        loggers.append(WandbLogger(name=run.path.name, save_dir=run.path, config=run.record, **plain(config.wandb)))
    return loggers


def make_trainer(config: DictConfig, run: RunFolder, callbacks: list[Callback]) -> Trainer:
    check_options("trainer", config.trainer, Trainer)
    logging.getLogger("lightning.pytorch.utilities.rank_zero").setLevel(logging.WARNING)
    for deliberate in (
        "does not have many workers",
        "exists and is not empty",
        "in eval mode",
        "sync_dist",
        "LeafSpec",
    ):
        warnings.filterwarnings("ignore", f".*{deliberate}")
    options: dict[str, Any] = plain(config.trainer)
    if options["precision"] == "auto":
        options["precision"] = fastest_precision(options["accelerator"])
    if options.get("enable_progress_bar", True):
        callbacks = [*callbacks, TQDMProgressBar(refresh_rate=1 if os.isatty(1) else 50)]
    ours = {"logger": _loggers(config, run), "plugins": [AtomicCheckpointIO()], "default_root_dir": run.path}
    try:
        # The data modules shard by rank themselves: Lightning's sampler would pad a split with repeats.
        trainer = Trainer(**ours | options, callbacks=callbacks, use_distributed_sampler=False)
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise TellframeError(f"Lightning refuses the trainer options: {error}") from None
    if trainer.strategy.root_device.type == "cpu":
        reuse_freed_memory()
    if trainer.is_global_zero:
        run.write_config()
    return trainer
