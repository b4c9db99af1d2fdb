"""A sweep's trials, best first, on a validation metric."""

import json
import re
import shlex
from pathlib import Path
from typing import Any, NamedTuple

from tellframe.datamodules.errors import TellframeError, check_choice
from tellframe.engine.run_folder import read_record, settings_of
from tellframe.keeping import save_table
from tellframe.sweeps.sweep_file import check_validation

_LOWER_IS_BETTER = re.compile(r"loss|_eer|_kl")
_AUC = ("val/video_auc", "val/video_auc_low", "val/video_auc_high", "val/videos")


class Trial(NamedTuple):
    """One run of a sweep, with its settings by their dotted names."""

    folder: Path
    settings: dict[str, Any]
    metrics: dict[str, Any]  # empty until it has finished


def _trials(folder: Path) -> list[Trial]:
    trials = []
    for file in sorted(folder.rglob("config.yaml")):
        results = file.with_name("metrics.json")
        try:
            record = read_record(file)
            if "written_by" in record and "monitor" in record:  # ours, and a training run
                metrics = json.loads(results.read_text()) if results.is_file() else {}
                trials.append(Trial(file.parent, settings_of(record), metrics))
        except ValueError as error:
            raise TellframeError(f"The run in {file.parent} cannot be read: {error}") from None
    return trials


def _cell(value: object) -> str:
    return "-" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


def _notes(ranked: list[Trial], others: list[Trial]) -> list[str]:
    notes = [f"Not ranked: {t.folder} ({'no such metric' if t.metrics else 'unfinished'})" for t in others]
    if len({(t.settings.get("inputs.videos"), t.metrics.get("val/videos")) for t in ranked}) > 1:
        notes.append("These trials were not all validated on the same videos, so their scores differ for that too.")
    best = ranked[0]
    low = best.metrics.get("val/video_auc_low")
    if low is not None and (close := sum((t.metrics.get("val/video_auc") or 0) >= low for t in ranked[1:])):
        notes.append(f"The best one's 95% interval for video AUC holds {close} more: their order may be luck.")
    if "val/videos" in best.metrics:
        checkpoint = shlex.quote(f"checkpoint={best.folder / 'checkpoints' / 'best.ckpt'}")
        notes.append(f"Test the best one, once: tellframe evaluate {checkpoint} data=NAME data.root=DIR split=test")
    return notes


def show_ranking(folder: Path, metric: str | None = None, lower: bool | None = None, csv: Path | None = None) -> None:
    """Print the trials in `folder`, best first: by default on the metric that they monitored."""
    trials = _trials(folder)
    finished = [trial for trial in trials if trial.metrics]
    if not finished:
        raise TellframeError(f"There is no finished training run in {folder} ({len(trials)} unfinished).")
    first = finished[0].settings
    key = metric or first["monitor.metric"]
    check_validation(key)
    ranked = [trial for trial in finished if trial.metrics.get(key) is not None]
    if not ranked:
        known = (name for name, value in finished[0].metrics.items() if name.startswith("val/") and value is not None)
        check_choice("--metric", key, [name for name in known if not name.endswith(("_low", "_high"))])
    if lower is None:
        lower = first["monitor.mode"] == "min" if key == first["monitor.metric"] else bool(_LOWER_IS_BETTER.search(key))
    ranked.sort(key=lambda trial: trial.metrics[key], reverse=not lower)

    names = sorted({name for trial in ranked for name in trial.settings if not name.startswith("inputs.")})
    varied = [name for name in names if len({repr(trial.settings.get(name)) for trial in ranked}) > 1]
    measures = list(dict.fromkeys([key, *_AUC]))
    header = ["rank", *varied, *measures, "folder"]
    rows = [
        [place, *map(t.settings.get, varied), *map(t.metrics.get, measures), str(t.folder.relative_to(folder))]
        for place, t in enumerate(ranked, 1)
    ]
    table = [header, *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for line in table:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
    print(*_notes(ranked, [trial for trial in trials if trial.metrics.get(key) is None]), sep="\n")
    if csv:
        print(f"The table is in {save_table(csv, header, rows)}")
