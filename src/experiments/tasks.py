"""`tellframe evaluate`'s tasks: scoring, the adaptive attack, and timing."""

from collections.abc import Collection
from typing import Any, Literal

from omegaconf import DictConfig
from pydantic import Field, PositiveInt

from tellframe.analysis.tables import write_csv
from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.hardware import reuse_freed_memory
from tellframe.datamodules.options import Options
from tellframe.engine.configuration import options_in
from tellframe.engine.evaluation import open_evaluation, score
from tellframe.engine.known_options import default_settings
from tellframe.engine.results import show
from tellframe.experiments.attack import Outcome, attack, show_attack, summarise
from tellframe.experiments.timing import time_phases
from tellframe.inference.checkpoint import HOW_TO_TRAIN

_READ_ONLY_BY = {"control": "score", "callbacks": "score", "budgets": "attack"}


class _Task(Options):
    task: Literal["score", "attack", "timing"]
    budgets: list[PositiveInt] = Field(min_length=1)


def _probe(config: DictConfig, typed: Collection[str]) -> dict[str, Any]:
    """The attack or the timing, on one device."""
    checkpoint, data, run = open_evaluation(config, typed)
    checkpoint.network.to(data.device)
    reuse_freed_memory()
    run.write_config()
    if config.task == "attack":
        outcomes = attack(checkpoint, data, list(config.budgets), config.seed)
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
        raise TellframeError(f"Add checkpoint=shipped or checkpoint=FILE to the command. {HOW_TO_TRAIN}")
    task, defaults = options_in(config, _Task).task, default_settings({})
    for name, reader in _READ_ONLY_BY.items():
        if task != reader and config[name] != defaults.get(name, {}):
            raise TellframeError(f"{name} works only with task={reader}.")
    return score(config, typed) if task == "score" else _probe(config, typed)
