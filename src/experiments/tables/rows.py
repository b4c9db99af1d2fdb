"""The rows of a table of checkpoints. Those that were trained alike, but for their seed, share one."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.faces.store import sha256
from tellframe.engine.run_folder import settings_of
from tellframe.experiments.origins import training_record
from tellframe.experiments.tables.jobs import best_of
from tellframe.inference import hub, shipped
from tellframe.inference.checkpoint import checkpoint_file, read_checkpoint
from tellframe.sweeps.ranking import find_trials
from tellframe.sweeps.seeds import recipe_of, varied

log = logging.getLogger(__name__)

_MOST_SETTINGS = 2  # in a row's name


def checkpoints_in(name: str) -> list[Path]:
    """The checkpoint of that name or, for a folder of runs, the best one of each that has finished."""
    path = checkpoint_file(name).absolute()
    trials = find_trials(Path(name).expanduser().absolute()) if Path(name).expanduser().is_dir() else []
    if not trials:
        read_checkpoint(path)  # a mistake shows now, and not after the rows before it
        return [path]
    for trial in trials:
        if not (trial.metrics and best_of(trial.folder).is_file()):
            log.warning(
                f"{trial.folder} is left out: {'its best.ckpt is gone' if trial.metrics else 'it is unfinished'}."
            )
    if not (found := [best_of(t.folder) for t in trials if t.metrics and best_of(t.folder).is_file()]):
        raise TellframeError(f"There is no finished training run in {name}.")
    return found


def _distinct(paths: Iterable[Path]) -> list[Path]:
    """A copy of a checkpoint is no further seed."""
    first: dict[str, Path] = {}
    for path in paths:
        first.setdefault(sha256(path), path)
    return list(first.values())


def _own_name(path: Path) -> str:
    if path == shipped.FILE:
        return shipped.NAME
    if path.name == hub.CONFIG:
        return path.parent.name
    if path.parent.name == "checkpoints":
        return path.parents[1].name + f" {path.stem}" * (path.stem != "best")
    return path.stem


def _stem(group: list[Path], settings: dict[str, Any]) -> str:
    """The name of the runs' experiment or, with none, that of their own folder or the one that holds them."""
    if not settings or group[0].stem != "best":
        return _own_name(group[0])
    if settings["name"] != "run":
        return str(settings["name"])
    run = group[0].parents[1]
    return run.parent.name if group[1:] or re.fullmatch("run-[0-9a-f]{8}", run.name) else run.name


def _names(groups: Sequence[list[Path]]) -> list[str]:
    """Each row's stem, with the settings that tell it from others of that stem. Failing that, its folder."""
    settings = [settings_of(training_record(group[0])) for group in groups]
    stems, names = list(map(_stem, groups, settings, strict=True)), []
    for group, own, stem in zip(groups, settings, stems, strict=True):
        differing = varied([other for other, theirs in zip(settings, stems, strict=True) if theirs == stem])
        spelled = " ".join([stem, *(f"{name}={own.get(name)}" for name in differing)])
        names.append(spelled if len(differing) <= _MOST_SETTINGS else _own_name(group[0]))
    for fallback in (_own_name, str):
        counts = Counter(names)
        names = [fallback(group[0]) if counts[name] > 1 else name for name, group in zip(names, groups, strict=True)]
    return names


def table_rows(names: Sequence[str], labelled: Sequence[Sequence[str]]) -> dict[str, list[Path]]:
    """By heading, the checkpoints of each row. Each of `labelled` is a heading and then that row's checkpoints."""
    groups: dict[object, list[Path]] = defaultdict(list)
    for path in _distinct(path for name in names for path in checkpoints_in(name)):
        record = training_record(path)
        groups[(recipe_of(record), path.name) if record else path].append(path)
    rows = dict(zip(_names(list(groups.values())), groups.values(), strict=True))
    for label, *members in labelled:
        if not members or label in rows:
            raise TellframeError(f"--row takes a heading of its own and then checkpoints, and has {label!r}.")
        rows[label] = _distinct(path for name in members for path in checkpoints_in(name))
    if not rows:
        raise TellframeError("Name a checkpoint, a run's folder, a folder of runs, or `shipped`.")
    return rows
