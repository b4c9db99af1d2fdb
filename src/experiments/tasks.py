"""`tellframe evaluate`'s tasks: scoring, the adaptive attack, and timing."""

from collections.abc import Collection
from typing import Any

from omegaconf import DictConfig

from tellframe.analysis.tables import write_csv
from tellframe.datamodules.errors import TellframeError, check_choice
from tellframe.datamodules.hardware import reuse_freed_memory
from tellframe.engine.configuration import plain
from tellframe.engine.evaluation import open_evaluation, score
from tellframe.engine.results import show
from tellframe.experiments.attack import Outcome, attack, show_attack, summarise
from tellframe.experiments.timing import time_phases
from tellframe.inference.checkpoint import HOW_TO_TRAIN
from tellframe.models.windows import CONTROLS

TASKS = ("score", "attack", "timing")


def _probe(config: DictConfig, typed: Collection[str]) -> dict[str, Any]:
    """The attack or the timing, on one device."""
    checkpoint, data, run = open_evaluation(config, typed)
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
    return score(config, typed) if config.task == "score" else _probe(config, typed)
