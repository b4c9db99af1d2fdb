"""Scores a data set with a checkpoint, preprocessing it as the checkpoint's training did."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from omegaconf import DictConfig

from tellframe.analysis.tables import write_csv
from tellframe.attack import Outcome, attack, show_attack, summarise
from tellframe.callbacks.measures import Measures
from tellframe.checkpoint import HOW_TO_TRAIN, Checkpoint, load_checkpoint
from tellframe.configuration import plain
from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.errors import TellframeError, check_choice
from tellframe.datamodules.faces.store import sha256
from tellframe.datamodules.memory import reuse_freed_memory
from tellframe.hardware import device_of
from tellframe.models.detector import Detector
from tellframe.models.windows import CONTROLS
from tellframe.ranks import on_every_rank
from tellframe.results import finish, run_test, show
from tellframe.run_folder import RunFolder, fingerprint
from tellframe.testing_data import data_to_test
from tellframe.timing import time_phases
from tellframe.trainer import make_trainer

TASKS = ("score", "attack", "timing")


def _open(config: DictConfig, typed: Collection[str]) -> tuple[Checkpoint, VideoDataModule, RunFolder]:
    checkpoint = load_checkpoint(config.checkpoint)
    data = data_to_test(config, checkpoint, typed)
    data.device = device_of(config.trainer.accelerator)
    run = RunFolder(config, {"videos": fingerprint(data.splits["test"]), "checkpoint": sha256(checkpoint.path)})
    return replace(checkpoint, recipe=data.recipe, clip_length=data.length), data, run


@on_every_rank
def _score(config: DictConfig, typed: Collection[str]) -> dict[str, Any]:
    checkpoint, data, run = _open(config, typed)
    network = checkpoint.network
    data.strangers = config.control == "other_source"
    if data.strangers and len(network.judged) == network.window:
        raise TellframeError("control=other_source needs a detector that predicts from source frames, as FInfer does.")
    measures = Measures(data, checkpoint.calibration)
    trainer = make_trainer(config, run, measures.callbacks)
    results = run_test(trainer, Detector(network, control=config.control), measures, run)
    results["generated_data"] = checkpoint.trained_on.generated
    finish(trainer, run, results)
    return results


def _probe(config: DictConfig, typed: Collection[str]) -> dict[str, Any]:
    """The attack or the timing, on one device."""
    checkpoint, data, run = _open(config, typed)
    checkpoint.network.to(data.device)
    reuse_freed_memory()
    run.write_config()
    if config.task == "attack":
        outcomes = attack(checkpoint, data, plain(config)["budgets"], config.seed)
        write_csv(run.path / "attack.csv", Outcome._fields, outcomes)
        show_attack(results := summarise(outcomes))
    else:
        results = time_phases(checkpoint, data)
        print(*(f"{name}: {value:.3g}" for name, value in results.items()), sep="\n")
    results["generated_data"] = checkpoint.trained_on.generated
    results["test/partial"] = data.partial
    run.write_metrics(results)
    show(results, run.path)
    return results


def evaluate(config: DictConfig, typed: Collection[str] = ()) -> dict[str, Any]:
    """Returns what metrics.json holds. The checkpoint's recipe sets each option that is not among those `typed`."""
    if not config.checkpoint:
        raise TellframeError(f"Add checkpoint=FILE to the command. {HOW_TO_TRAIN}")
    check_choice("task", config.task, TASKS)
    check_choice("control", config.control, (*CONTROLS, None))
    if config.control and config.task != "score":
        raise TellframeError("control works only with task=score.")
    return _score(config, typed) if config.task == "score" else _probe(config, typed)
