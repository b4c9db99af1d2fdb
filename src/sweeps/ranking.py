"""A sweep's trials, best first, on a validation metric. Trials that differ only in their seed share a row."""

import json
import re
import shlex
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from tellframe.datamodules.errors import TellframeError, check_choice
from tellframe.engine.run_folder import read_record, settings_of
from tellframe.keeping import save_table
from tellframe.sweeps.seeds import mean_and_spread, recipe_of, varied
from tellframe.sweeps.sweep_file import check_validation

_LOWER_IS_BETTER = re.compile(r"loss|_eer|_kl")
_AUC = ("val/video_auc", "val/video_auc_low", "val/video_auc_high", "val/videos")


class Trial(NamedTuple):
    """One run of a sweep, with its settings by their dotted names."""

    folder: Path
    settings: dict[str, Any]
    metrics: dict[str, Any]  # empty until it has finished
    recipe: str  # shared by the seeds of one trial


def find_trials(folder: Path) -> list[Trial]:
    """The training runs in `folder`, at any depth."""
    trials = []
    for file in sorted(folder.rglob("config.yaml")):
        results = file.with_name("metrics.json")
        try:
            record = read_record(file)
            if "written_by" in record and "monitor" in record:  # ours, and a training run
                metrics = json.loads(results.read_text()) if results.is_file() else {}
                trials.append(Trial(file.parent, settings_of(record), metrics, recipe_of(record)))
        except ValueError as error:
            raise TellframeError(f"The run in {file.parent} cannot be read: {error}") from None
    return trials


def _cell(value: object) -> str:
    return "-" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


def by_recipe(trials: list[Trial]) -> list[list[Trial]]:
    """The seeds of each trial, in order. A copy of a run is no further seed, and stands alone."""
    groups: dict[tuple[str, int], list[Trial]] = defaultdict(list)
    copies: dict[tuple[str, int], int] = defaultdict(int)
    for trial in trials:
        copies[run := (trial.recipe, trial.settings.get("seed", 0))] += 1
        groups[trial.recipe, copies[run]].append(trial)
    return [sorted(group, key=lambda trial: trial.settings.get("seed", 0)) for group in groups.values()]


def _mean(seeds: list[Trial], key: str) -> Any:
    return mean_and_spread(trial.metrics.get(key) for trial in seeds)[0]


def _notes(ranked: list[list[Trial]], others: list[Trial]) -> list[str]:
    notes = [f"Not ranked: {t.folder} ({'no such metric' if t.metrics else 'unfinished'})" for t in others]
    every = [trial for seeds in ranked for trial in seeds]
    if len({(t.settings.get("inputs.videos"), t.metrics.get("val/videos")) for t in every}) > 1:
        notes.append("These trials were not all validated on the same videos, so their scores differ for that too.")
    if len({t.metrics.get("val/protocol", "tellframe") for t in every}) > 1:
        notes.append("These trials were not all scored under one protocol.")
    if len(every) > len(ranked):
        notes.append("Figures are means over seeds, sd is the ranking metric's spread, and folder is the first seed's.")
    best, low = ranked[0][0], _mean(ranked[0], "val/video_auc_low")
    if low is not None and (close := sum((_mean(seeds, "val/video_auc") or 0) >= low for seeds in ranked[1:])):
        notes.append(f"The best one's 95% interval for video AUC holds {close} more: their order may be luck.")
    if "val/videos" in best.metrics:
        checkpoint = shlex.quote(f"checkpoint={best.folder / 'checkpoints' / 'best.ckpt'}")
        notes.append(f"Test the best one, once: tellframe evaluate {checkpoint} data=NAME data.root=DIR split=test")
    return notes


def show_ranking(folder: Path, metric: str | None = None, lower: bool | None = None, csv: Path | None = None) -> None:
    """Print the trials in `folder`, best first: by default on the metric that they monitored."""
    trials = find_trials(folder)
    finished = [trial for trial in trials if trial.metrics]
    if not finished:
        raise TellframeError(f"There is no finished training run in {folder} ({len(trials)} unfinished).")
    first = finished[0].settings
    key = metric or first["monitor.metric"]
    check_validation(key)
    ranked = by_recipe([trial for trial in finished if isinstance(trial.metrics.get(key), int | float)])
    if not ranked:
        known = (
            name
            for name, value in finished[0].metrics.items()
            if name.startswith("val/") and isinstance(value, int | float)
        )
        check_choice("--metric", key, [name for name in known if not name.endswith(("_low", "_high"))])
    if lower is None:
        lower = first["monitor.mode"] == "min" if key == first["monitor.metric"] else bool(_LOWER_IS_BETTER.search(key))
    ranked.sort(key=lambda seeds: _mean(seeds, key), reverse=not lower)

    names, measures = varied([seeds[0].settings for seeds in ranked]), list(dict.fromkeys([key, *_AUC]))
    seeded = len({trial.settings.get("seed") for seeds in ranked for trial in seeds}) > 1
    header = ["rank", *names, key, *["sd", "seeds"] * seeded, *measures[1:], "folder"]
    rows = []
    for place, seeds in enumerate(ranked, 1):
        mean, spread = mean_and_spread(trial.metrics[key] for trial in seeds)
        which = [spread, " ".join(str(trial.settings.get("seed")) for trial in seeds)] * seeded
        rest = [*(_mean(seeds, name) for name in measures[1:]), str(seeds[0].folder.relative_to(folder))]
        rows.append([place, *map(seeds[0].settings.get, names), mean, *which, *rest])
    table = [header, *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for line in table:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
    print(*_notes(ranked, [trial for trial in trials if trial.metrics.get(key) is None]), sep="\n")
    if csv:
        print(f"The table is in {save_table(csv, header, rows)}")
