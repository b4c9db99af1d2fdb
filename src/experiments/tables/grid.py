"""A table of any checkpoints against any data sets. Each cell is an `evaluate` run, which is made once."""

import logging
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

from tellframe.analysis.breakdown import parts_of
from tellframe.analysis.metrics import Estimate
from tellframe.datamodules.errors import TellframeError
from tellframe.engine.configuration import build, compose, plain
from tellframe.engine.evaluation import open_evaluation
from tellframe.engine.fine_tuning import option_names
from tellframe.engine.idle_options import check_typed
from tellframe.engine.run_folder import fingerprint
from tellframe.experiments.origins import trained_on_these
from tellframe.experiments.tables.definitions import AVERAGE, Table
from tellframe.experiments.tables.filling import Result, row_average
from tellframe.experiments.tables.writing import Results
from tellframe.experiments.tasks import evaluate

log = logging.getLogger(__name__)

_OURS = ("checkpoint", "run_dir", "runs_dir", "name", "task")
_WORDS = {"auc": "AUC", "ap": "AP", "eer": "EER", "tpr_at_1pct": "TPR at 1% FPR", "tpr_at_5pct": "TPR at 5% FPR"}

type _Scored = dict[Path, dict[str, Any]]  # the metrics of each of a row's checkpoints, by their folder


class Column(NamedTuple):
    """A data set: its heading, and the settings of `evaluate` that name it."""

    heading: str
    settings: list[str]
    note: str = ""


@contextmanager
def each_warning_once() -> Iterator[None]:
    """A data set is listed again for every cell, and would repeat what it says of itself."""
    said: Counter[str] = Counter()

    def is_new(record: logging.LogRecord) -> bool:
        said[message := record.getMessage()] += 1
        return said[message] == 1 or record.levelno != logging.WARNING

    with ExitStack() as stack:
        for handler in logging.getLogger("tellframe").handlers[:1]:  # the command's own
            handler.addFilter(is_new)
            stack.callback(handler.removeFilter, is_new)
        yield


def checked_column(label: str | None, settings: list[str], checkpoints: Sequence[Path]) -> Column:
    """Lists the data set, so that a mistake shows before anything is scored.

    One with no test list is scored whole, unless a checkpoint learned from it: all then get the held-out part.
    """
    config, typed = compose("evaluate", ["wandb.mode=disabled", *settings]), option_names(settings)
    if ours := typed.intersection(_OURS):
        raise TellframeError(f"The table sets {min(ours)} itself, so it cannot be changed here.")
    check_typed(config, "evaluate", typed)
    data = build(config, "data")
    videos, heading = fingerprint(data.listed), label or data.title
    seen = any(trained_on_these(checkpoint, plain(config.data), videos) for checkpoint in checkpoints)
    if seen and config.split is None and not any(video.split == "test" for video in data.listed):
        note = f"A detector was trained on {heading}, so all were scored on its held-out part."
        return Column(heading, [*settings, "split=test"], note)
    note = f"The column {heading} includes videos that a detector was trained or chosen on."
    return Column(heading, settings, note * (seen and config.split not in (None, "test")))


def _evaluated(checkpoint: Path, column: Column, folder: Path) -> _Scored:
    settings = ["wandb.mode=disabled", *column.settings, f"checkpoint={checkpoint}", f"runs_dir={folder}"]
    config, typed = compose("evaluate", settings), option_names(settings)
    *_, run = open_evaluation(deepcopy(config), typed)
    with redirect_stdout(sys.stderr):  # standard output is for the table
        return {run.path: run.read_metrics() or evaluate(config, typed)}


def score_grid(
    rows: Mapping[str, Sequence[Path]], columns: Sequence[Column], folder: Path
) -> dict[tuple[str, str], _Scored | str]:
    """By row and column, the metrics of each checkpoint, or else the error that stopped one."""
    if twice := [name for name, count in Counter([AVERAGE, *(c.heading for c in columns)]).items() if count > 1]:
        raise TellframeError(f"Two columns are called {twice[0]}. Give each a label, as in --data 'Mine:folder=DIR'.")
    found: dict[tuple[str, str], _Scored | str] = {}
    total, done = len(columns) * sum(map(len, rows.values())), 0
    for column in columns:
        for row, checkpoints in rows.items():
            scored: _Scored = {}
            for checkpoint in checkpoints:
                log.info(f"[{(done := done + 1)}/{total}] {row} on {column.heading}")
                try:
                    scored |= _evaluated(checkpoint, column, folder)
                except (TellframeError, RuntimeError) as error:  # torch's lack of memory is a RuntimeError
                    log.error(f"error: {error}")
                    found[row, column.heading] = f"{row} on {column.heading}; its error is above"
            found.setdefault((row, column.heading), scored)
    return found


def _result(scored: _Scored | str, key: str) -> Result:
    if isinstance(scored, str):
        return Result("failed", scored)
    if any(metrics.get(key) is None for metrics in scored.values()):
        return Result("undefined", f"the scored videos give no {key}")
    runs = [Estimate(one[key], one.get(f"{key}_low"), one.get(f"{key}_high")) for one in scored.values()]
    # So that the notes count the videos of the part that the cell shows.
    part = key.removeprefix("test/").rpartition("/")[0]
    counts = {
        folder: metrics | {"test/videos": metrics[f"test/{part}/videos"]} for folder, metrics in scored.items() if part
    }
    return Result("ok", "", runs, counts or scored)


def _prefixes(grid: Mapping[tuple[str, str], _Scored | str], columns: Sequence[Column], by: str | None) -> dict:
    """By the heading of each column of figures, its data set's heading and the start of its keys."""
    prefixes: dict[str, tuple[str, str]] = {}
    for heading, *_ in columns:
        runs = (
            m for (_, at), cell in grid.items() if at == heading and not isinstance(cell, str) for m in cell.values()
        )
        every = sorted({part for metrics in runs for part in parts_of(metrics, "test")})
        parts = [part for part in every if part.casefold().startswith(f"{by}/".casefold())]
        if by and not parts:
            others = ", ".join(dict.fromkeys(part.partition("/")[0] for part in every)) or "nothing"
            log.warning(f"{heading} has no metrics by {by}, so it is shown whole. It has them by {others}.")
        start = f"{heading}: " * (len(columns) > 1)
        split = {start + part.partition("/")[2]: (heading, f"test/{part}") for part in parts}
        prefixes |= split or {heading: (heading, "test")}
    return prefixes


def as_table(
    grid: Mapping[tuple[str, str], _Scored | str], columns: Sequence[Column], metric: str, by: str | None
) -> tuple[Table, Results]:
    """One metric, such as `video_auc`, of a scored grid. With `by`, each data set has a column for each such value."""
    rows, prefixes = list(dict.fromkeys(row for row, _ in grid)), _prefixes(grid, columns, by)
    results = {
        (row, heading): _result(grid[row, dataset], f"{prefix}/{metric}")
        for row in rows
        for heading, (dataset, prefix) in prefixes.items()
    }
    if average := len(prefixes) > 1:
        results |= {(row, AVERAGE): row_average([results[row, heading] for heading in prefixes]) for row in rows}
    level, _, name = metric.partition("_")
    title = f"{level.capitalize()} {_WORDS.get(name, name)} (%)"
    note = " ".join(filter(None, (column.note for column in columns)))
    name = metric + "_by_column" * bool(by)
    return Table(name, title, rows, list(prefixes), {}, {}, note=note, average=average, spread=True), results
