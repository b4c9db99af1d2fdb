"""Fills a table's cells from the results of its jobs."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tellframe.analysis.metrics import Estimate, average, over_seeds
from tellframe.experiments.profile import profile
from tellframe.experiments.tables.definitions import AVERAGE, Cell, Table
from tellframe.experiments.tables.jobs import Failed, Jobs, NotRun, best_of


@dataclass(frozen=True)
class Result:
    """One cell's figures, or the reason that it has none."""

    status: str  # ok, not run, failed or undefined
    reason: str = ""
    runs: list[Estimate] = field(default_factory=list)  # one for each seed or checkpoint
    metrics: dict[Path, dict[str, Any]] = field(default_factory=dict)  # of each job, by its folder

    def estimate(self, table: Table) -> Estimate:
        """In the table's unit."""
        found = over_seeds(self.runs, ceiling=1 if table.scale == 100 else np.inf)
        ends = (None if end is None else end * table.scale for end in (found.low, found.high))
        return Estimate(found.value * table.scale, *ends)

    def facts(self, name: str) -> list[Any]:
        """Each job's value of the metric `name`, whatever its prefix."""
        keys = (name, f"test/{name}", f"attack/{name}", f"timing/{name}")
        return [metrics[key] for metrics in self.metrics.values() for key in keys if key in metrics]


def _fill(cell: Cell, jobs: Jobs, origins: Sequence[int | Path]) -> Result:
    metric = cell.metric
    if cell.profile:
        settings = [override for override in jobs.of_cell(cell)[0].overrides if not override.startswith("model=")]
        return Result("ok", runs=[Estimate(profile(cell.profile, settings, seconds=0)[metric])])
    evaluations = jobs.of_cell(cell, training=False)
    for job in evaluations:
        jobs.videos(job)  # nothing is trained for a test that cannot follow
    runs, metrics = [], {}
    for origin in origins:
        if isinstance(origin, Path) and not evaluations:
            raise NotRun("a checkpoint was given, so nothing was trained")
        checkpoint = origin if isinstance(origin, Path) else best_of(jobs.train(cell, origin))
        parts = []
        for folder in [jobs.evaluate(job, checkpoint) for job in evaluations] or [checkpoint.parents[1]]:
            found = metrics[folder] = json.loads((folder / "metrics.json").read_bytes())
            if found.get(metric) is None:
                return Result("undefined", f"the videos scored in {folder.name} give no {metric}")
            parts.append(Estimate(found[metric], found.get(f"{metric}_low"), found.get(f"{metric}_high")))
        runs.append(average(parts))
    return Result("ok", "", runs, metrics)


def row_average(parts: list[Result]) -> Result:
    """Only of a whole row: the mean of some columns cannot be set beside the published mean of all."""
    if missing := [part for part in parts if part.status != "ok"]:
        return Result(missing[0].status, missing[0].reason)
    runs = [average(of_seed) for of_seed in zip(*(part.runs for part in parts), strict=True)]
    return Result("ok", "", runs, {folder: found for part in parts for folder, found in part.metrics.items()})


def fill_table(table: Table, jobs: Jobs, origins: Sequence[int | Path]) -> dict[tuple[str, str], Result]:
    """`origins` are seeds to train with, or checkpoints that take the place of training."""
    results = {}
    for place, cell in table.cells.items():
        try:
            results[place] = _fill(cell, jobs, origins)
        except (NotRun, Failed) as why:
            results[place] = Result("not run" if isinstance(why, NotRun) else "failed", str(why))
    for row in table.rows if table.average else ():
        results[row, AVERAGE] = row_average([results[place] for place in table.cells if place[0] == row])
    return results
