"""Runs a sweep's trials under Optuna. Any number of workers can share one, through files alone."""

import itertools
import json
import logging
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import optuna
from filelock import BaseFileLock, FileLock, Timeout
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import TrialState

from tellframe.datamodules.errors import TellframeError, check_choice
from tellframe.engine.configuration import compose, plain
from tellframe.engine.run_folder import digest, identity
from tellframe.sweeps.sweep_file import Sweep

log = logging.getLogger(__name__)

MAX_GRID = 10_000


def _distribution(name: str, given: Any) -> BaseDistribution:
    try:
        if "values" in given or "value" in given:
            # As text, because Optuna cannot store a list as one choice.
            return CategoricalDistribution([json.dumps(value) for value in given.get("values") or [given["value"]]])
        low, high = given["min"], given["max"]
        kind = given.get("distribution", "int_uniform" if isinstance(low + high, int) else "uniform")
        check_choice(f"The distribution of {name}", kind, ("uniform", "int_uniform", "log_uniform_values"))
        if kind == "int_uniform":
            return IntDistribution(low, high)
        return FloatDistribution(float(low), float(high), log=kind == "log_uniform_values")
    except (KeyError, TypeError, ValueError) as error:
        raise TellframeError(f"The parameter {name} needs `values`, or a `min` below a `max` ({error}).") from None


def _grid(space: dict[str, BaseDistribution]) -> list[dict[str, Any]]:
    choices = {name: axis.choices for name, axis in space.items() if isinstance(axis, CategoricalDistribution)}
    if len(choices) < len(space) or math.prod(map(len, choices.values())) > MAX_GRID:
        raise TellframeError(f"A grid needs `values` for each parameter, and at most {MAX_GRID} points.")
    return [dict(zip(choices, point, strict=True)) for point in itertools.product(*choices.values())]


class Search:
    """A worker locks the trial that it runs. One that is unfinished and not locked was killed or failed: it is
    taken up again, and goes on from its checkpoint."""

    def __init__(self, sweep: Sweep, folder: Path, trials: int | None) -> None:
        self.sweep, self.folder = sweep, folder
        self.space = {name: _distribution(name, given) for name, given in sweep.file["parameters"].items()}
        self.grid = _grid(self.space) if sweep.file["method"] == "grid" else []
        asked = trials or sweep.file.get("run_cap") or len(self.grid)
        if not asked:
            raise TellframeError("This sweep has no end. Give --trials, or put a run_cap in its file.")
        self.trials = min(asked, len(self.grid) or asked)
        # Other settings make another study, whose trials must not be mistaken for these.
        fixed = identity(plain(compose("train", sweep.settings)))
        self.nodes = fixed.get("trainer.num_nodes", 1)
        self.name = digest([fixed, *(sweep.file[part] for part in ("parameters", "metric", "method"))])[:8]
        self.own = folder / "optuna"
        self.own.mkdir(parents=True, exist_ok=True)
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        storage = JournalStorage(JournalFileBackend(str(self.own / "journal.log")))
        goal = sweep.file["metric"]["goal"]
        self.study = optuna.create_study(storage=storage, study_name=self.name, direction=goal, load_if_exists=True)

    def _lock(self, number: int) -> BaseFileLock | None:
        lock = FileLock(self.own / f"{self.name}-{number}.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return None
        return lock

    def _ask(self, number: int) -> dict[str, Any]:
        if self.grid:
            self.study.enqueue_trial(self.grid[number])
        elif self.sweep.file["method"] == "bayes":
            # Seeded by the trial, so that workers differ. The "liar" keeps them away from each other's points.
            self.study.sampler = optuna.samplers.TPESampler(seed=number, constant_liar=True)
        else:
            self.study.sampler = optuna.samplers.RandomSampler(seed=number)
        return self.study.ask(self.space).params

    def _claim(self, tried: set[int]) -> tuple[int, dict[str, Any], BaseFileLock] | None:
        with FileLock(self.own / "asking.lock"):
            known = self.study.get_trials(deepcopy=False, states=(TrialState.RUNNING, TrialState.COMPLETE))
            for trial in known:
                if (
                    trial.state == TrialState.RUNNING
                    and trial.number not in tried
                    and (lock := self._lock(trial.number))
                ):
                    return trial.number, trial.params, lock
            if len(known) < self.trials and (lock := self._lock(len(known))):
                return len(known), self._ask(len(known)), lock
        return None

    def _work(self) -> Iterator[tuple[int, list[str]]]:
        tried: set[int] = set()
        while claim := self._claim(tried):
            number, values, lock = claim
            tried.add(number)
            try:
                yield number, [f"{name}={value}" for name, value in values.items()]
            finally:
                lock.release()

    def run(self) -> int:
        """Train trials until none is left for this worker. Returns how many of them failed."""
        from tellframe.engine.cluster import launched_ranks
        from tellframe.engine.fine_tuning import option_names, start_from
        from tellframe.engine.training import train

        if launched_ranks() or self.nodes > 1:  # each process would ask for a trial of its own
            raise TellframeError("A search worker is one process on one node, and starts each trial's ranks itself.")
        failed, metric = 0, self.sweep.file["metric"]["name"]
        for number, values in self._work():
            log.info(f"Trial {number + 1} of {self.trials}: {' '.join(values)}")
            config = compose("train", [*self.sweep.settings, *values, "run_dir=null", f"runs_dir={self.folder}"])
            try:
                start_from(config, option_names([*self.sweep.settings, *values]))
                results = train(config)
            except (TellframeError, RuntimeError) as error:  # torch's lack of memory is a RuntimeError
                log.error(f"Trial {number + 1} failed: {error}")
                failed += 1
                continue
            check_choice("The sweep's metric", metric, [key for key in results if key.startswith("val/")])
            worst = -math.inf if self.sweep.file["metric"]["goal"] == "maximize" else math.inf
            self.study.tell(number, worst if results[metric] is None else results[metric], skip_if_finished=True)
        return failed
