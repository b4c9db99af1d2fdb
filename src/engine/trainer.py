"""Builds Lightning's Trainer and its loggers from a config."""

import logging
import sys
import warnings
from typing import Any

import torch
from lightning import Callback, Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.callbacks import ProgressBar, TQDMProgressBar
from lightning.pytorch.loggers import CSVLogger, Logger
from lightning.pytorch.strategies import ParallelStrategy
from omegaconf import DictConfig

from tellframe.datamodules.errors import TellframeError, check_choice
from tellframe.datamodules.hardware import check_gpu, device_of, fastest_precision, reuse_freed_memory
from tellframe.engine.callbacks.checkpointer import AtomicCheckpointIO
from tellframe.engine.callbacks.guards import PlainSigterm, SameVideos
from tellframe.engine.callbacks.throughput import LoaderClock, Throughput
from tellframe.engine.cluster import environment
from tellframe.engine.configuration import build, plain
from tellframe.engine.run_folder import RunFolder
from tellframe.engine.wandb.logger import ShowData, WandbLog, mode_of

_STRATEGIES = ("auto", "ddp", "ddp_find_unused_parameters_true", "ddp_find_unused_parameters_false")
_DELIBERATE = (
    "does not have many workers",
    "in eval mode",
    "sync_dist",
    "LeafSpec",
    "smaller than the logging interval",
    "GPU available but not used",
    "`srun` command is available",
    "your dataloader is not resumable",
)


def _trainer(**options: Any) -> Trainer:
    for package in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(package).setLevel(logging.WARNING)
    for deliberate in _DELIBERATE:
        warnings.filterwarnings("ignore", f".*{deliberate}")
    check_choice("trainer.strategy", options.get("strategy", "auto"), _STRATEGIES)
    options.setdefault("plugins", [AtomicCheckpointIO(), environment()])
    try:
        return Trainer(**options)
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise TellframeError(f"Lightning refuses the trainer options: {error}") from None


def layout(config: DictConfig) -> tuple[int, int, bool]:
    """The devices on each node, the nodes, and whether they train under DDP."""
    placing = {
        k: v for k, v in plain(config.trainer).items() if k in ("accelerator", "devices", "num_nodes", "strategy")
    }
    trainer = _trainer(**placing, logger=False)
    return trainer.num_devices, trainer.num_nodes, isinstance(trainer.strategy, ParallelStrategy)


def _chosen_callbacks(config: DictConfig) -> list[Callback]:
    """Those under `callbacks`. One that is set to null is left out."""
    built = build(config, "callbacks") if isinstance(config.callbacks, DictConfig) else None
    if not isinstance(built, dict):
        raise TellframeError("callbacks holds callbacks by name, as in +callbacks.mine._target_=my_package.MyCallback.")
    for name, callback in built.items():
        if not isinstance(callback, Callback | None):
            raise TellframeError(f"callbacks.{name} is a {type(callback).__name__}, and not a Lightning Callback.")
    return [callback for callback in built.values() if callback is not None]


def make_trainer(config: DictConfig, run: RunFolder, callbacks: list[Callback]) -> Trainer:
    """The Trainer of a run, with the config's callbacks before `callbacks`. It writes the run's config.yaml."""
    options: dict[str, Any] = plain(config.trainer)
    if "callbacks" in options:
        raise TellframeError(
            "trainer.callbacks cannot be set: use the callbacks group, as in callbacks=[early_stopping]."
        )
    if options["precision"] == "auto":
        options["precision"] = fastest_precision(options["accelerator"])
    if options.get("log_every_n_steps") == "auto":
        options["log_every_n_steps"] = 20 if device_of(options["accelerator"]) == "cuda" else 1
    if steps := options.pop("fast_dev_run", 0):  # Lightning's would cut validation short of seeing both classes
        options |= {"max_epochs": 1, "limit_train_batches": int(steps)}
    progress = options.get("enable_progress_bar", True)
    chosen = _chosen_callbacks(config)
    own_bar = any(isinstance(callback, ProgressBar) for callback in chosen)
    options["enable_progress_bar"] = bar = progress and (own_bar or sys.stdout.isatty())
    callbacks = [*chosen, *callbacks, PlainSigterm(), SameVideos(), Throughput(lines=progress and not bar)]
    callbacks += [TQDMProgressBar()] if bar and not own_bar else []
    loggers: list[Logger] = [CSVLogger(run.path, name="logs")]
    if mode_of(config) != "disabled":
        loggers.append(wandb := WandbLog(config, run))
        callbacks.append(ShowData(wandb))
    ours = {"logger": loggers, "profiler": LoaderClock(), "default_root_dir": run.path}
    # The data modules shard by rank themselves: Lightning's sampler would pad a split with repeats.
    trainer = _trainer(**{"use_distributed_sampler": False} | ours | options, callbacks=callbacks)
    if trainer.strategy.root_device.type == "cpu":
        reuse_freed_memory()
    else:
        check_gpu(str(trainer.strategy.root_device))
        torch.set_float32_matmul_precision("high")  # TF32, for what trains in float32. Scoring turns it off.
    if trainer.is_global_zero:
        run.write_config()
    return trainer
