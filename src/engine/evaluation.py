"""Scores a data set with a checkpoint, preprocessing it as the checkpoint's training did."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from omegaconf import DictConfig

from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.faces.store import sha256
from tellframe.datamodules.hardware import device_of
from tellframe.engine.evaluation_data import data_to_test
from tellframe.engine.ranks import on_every_rank
from tellframe.engine.results import finish, run_test
from tellframe.engine.run_folder import RunFolder, fingerprint
from tellframe.engine.trainer import make_trainer
from tellframe.inference.checkpoint import Checkpoint, load_checkpoint
from tellframe.models.detector import Detector


def open_evaluation(config: DictConfig, typed: Collection[str]) -> tuple[Checkpoint, VideoDataModule, RunFolder]:
    """The checkpoint with the recipe as the user changed it, the videos to test, and the folder for the results."""
    checkpoint = load_checkpoint(config.checkpoint)
    data = data_to_test(config, checkpoint, typed)
    data.device = device_of(config.trainer.accelerator)
    run = RunFolder(config, {"videos": fingerprint(data.splits["test"]), "checkpoint": sha256(checkpoint.path)})
    return replace(checkpoint, recipe=data.recipe, clip_length=data.length), data, run


@on_every_rank
def score(config: DictConfig, typed: Collection[str]) -> dict[str, Any]:
    """Score the videos, write the run's folder, and return what metrics.json holds."""
    checkpoint, data, run = open_evaluation(config, typed)
    detector = Detector(checkpoint.network, control=config.control)
    detector.configure_data(data)
    detector.calibration = checkpoint.calibration
    trainer = make_trainer(config, run, [])
    results = run_test(trainer, detector, data, run)
    results["generated_data"] = checkpoint.trained_on.generated
    finish(trainer, run, results)
    return results
