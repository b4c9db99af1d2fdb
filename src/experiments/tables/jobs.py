"""Runs `train` and `evaluate` for table cells, each at most once.

A job's folder is named for its resolved settings and its videos, so tables share runs however they spell them.
"""

import json
import logging
import multiprocessing
import os
import shlex
from collections.abc import Iterable, Sequence
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import NamedTuple

from omegaconf import OmegaConf

from tellframe.datamodules.errors import DatasetError, TellframeError
from tellframe.datamodules.faces.store import sha256
from tellframe.datamodules.sets.celebdf import PLUS_PLUS
from tellframe.engine.configuration import build, compose, plain
from tellframe.engine.fine_tuning import option_names, start_from
from tellframe.engine.idle_options import only_in_training
from tellframe.engine.known_options import leaves
from tellframe.engine.ranks import PRELOADED
from tellframe.engine.run_folder import default_folder, training_inputs
from tellframe.engine.training import train
from tellframe.experiments.tables.definitions import Cell, Settings
from tellframe.experiments.tasks import evaluate
from tellframe.process import as_command

log = logging.getLogger(__name__)

_GROUPS = {"train": ("experiment", "model", "trainer"), "evaluate": ("trainer",)}
_OURS = ("data", "data.root", "seed", "name", "test", "run_dir", "checkpoint")
_INSIDE_FFPP = ("faceshifter", "deepfakedetection", "undercover")

_compose = cache(compose)


class NotRun(Exception):
    """A data set that the job needs is absent."""


class Failed(Exception):
    """A job ended without results, and has printed its own error."""


class Job(NamedTuple):
    """One `train` or `evaluate` command, without its seed, checkpoint and folder."""

    command: str
    dataset: str
    overrides: tuple[str, ...]

    def line(self, *more: str) -> str:
        """The command as it would be typed in a shell, with `more` overrides at its end."""
        return shlex.join(["tellframe", self.command, *self.overrides, *more])


def _key(override: str) -> str:
    return override.lstrip("+~").partition("=")[0]


def _override(name: str, value: object) -> str:
    if isinstance(value, list):
        return f"{name}=[{','.join(map(str, value))}]"
    return f"{name}={value if isinstance(value, str | Path) else json.dumps(value)}"


def _work(command: str, overrides: Sequence[str]) -> None:
    os.dup2(2, 1)  # standard output is for the tables
    multiprocessing.set_start_method(None, force=True)  # loader workers start as they do in the plain command
    with as_command():
        config = compose(command, overrides)
        if command == "train":
            start_from(config, option_names(overrides))
            train(config)
        else:
            evaluate(config, option_names(overrides))


class Jobs:
    """`data` maps each data set's name to its `root` and any other options. `extras` go to each job that has them."""

    def __init__(self, folder: Path, data: dict[str, Settings], extras: Sequence[str] = ()) -> None:
        self.folder, self.data = folder.absolute(), deepcopy(data)
        self.extras = extras
        if "root" in (ffpp := data.get("ffpp", {})):
            self.data |= {name: {"root": ffpp["root"]} | data.get(name, {}) for name in _INSIDE_FFPP}
            for name in ("faceshifter", "undercover") if "split_dir" in ffpp else ():
                self.data[name].setdefault("split_dir", ffpp["split_dir"])
            self.data["deeperforensics"] = {"ffpp_dir": ffpp["root"]} | data.get("deeperforensics", {})
        self._videos: dict[str, dict[str, str] | NotRun] = {}
        self._failed: set[Path] = set()
        self._sha256 = cache(sha256)

    def job(self, command: str, settings: Settings) -> Job:
        """A table's `settings`, with the data set's options and those extras that the command has."""
        dataset = settings.get("data", "folder")
        settings = settings | {f"data.{name}": value for name, value in self.data.get(dataset, {}).items()}
        overrides = [_override(name, value) for name, value in settings.items() if value is not None]
        overrides += [extra for extra in self.extras if _key(extra) in _GROUPS[command]]
        if options := [extra for extra in self.extras if _key(extra) not in _GROUPS["train"]]:
            groups = tuple(override for override in overrides if _key(override) in ("data", *_GROUPS[command]))
            known = {name for name, _ in leaves(OmegaConf.to_container(_compose(command, groups)))}
            parents = {name.rpartition(".")[0] for name in known}
            known.update(_key(o) for o in options if o.startswith("trainer."))  # any of Lightning's needs no +
            overrides += [
                o for o in options if _key(o) in known or (o[0] == "+" and _key(o).rpartition(".")[0] in parents)
            ]
        read = (override for override in overrides if command == "train" or not only_in_training(_key(override)))
        return Job(command, dataset, tuple(read))

    def of_cell(self, cell: Cell, training: bool = True) -> list[Job]:
        """The jobs that a cell needs, in order. Without `training`, only its evaluations."""
        if cell.profile:
            return [self.job("train", {"model": cell.profile})]
        trained = [self.job("train", settings) for settings in (cell.attention, cell.train) if settings and training]
        return trained + [self.job("evaluate", settings) for settings in cell.evaluations]

    def check(self, cells: Iterable[Cell], training: bool = True) -> None:
        """Refuses bad settings before the first job starts, and not hours later."""
        taken: set[str] = set()
        for cell in cells:
            for settings in (cell.train, *cell.evaluations, {"model": cell.profile} if cell.profile else {}):
                options = {f"data.{name}" for name in self.data.get(settings.get("data", ""), {})} - {"data.root"}
                if clashes := {*_OURS, *settings} & {*map(_key, self.extras), *options}:
                    raise TellframeError(f"The table sets {min(clashes)} itself, so it cannot be changed here.")
            for job in self.of_cell(cell, training):
                _compose(job.command, job.overrides)
                taken.update(job.overrides)
        if unused := [extra for extra in self.extras if extra not in taken]:
            raise TellframeError(f"No job of these tables has the option {_key(unused[0])}.")

    def videos(self, job: Job) -> dict[str, str]:
        """The fingerprints of the job's data set. Raises NotRun if that is absent."""
        if "root" not in self.data.get(job.dataset, {}):
            raise NotRun(f"add --data {job.dataset}=DIR")
        config = _compose(job.command, job.overrides)
        if (key := json.dumps(plain(config.data))) not in self._videos:
            try:
                data = build(config, "data")
                if not any(video.label and video.present for video in data.listed):
                    raise DatasetError(f"{data.root} holds none of the fakes of {data.title} that this needs.")
                if data.title == PLUS_PLUS:
                    raise DatasetError(f"{data.root} is {PLUS_PLUS}, whose figures cannot stand for Celeb-DF's.")
                self._videos[key] = training_inputs(data)
            except DatasetError as error:
                self._videos[key] = NotRun(str(error).removesuffix("."))
        if isinstance(found := self._videos[key], NotRun):
            raise found
        return found

    def _run(self, job: Job, more: Settings, inputs: dict[str, str]) -> Path:
        more = more | {"name": f"{job.command}-{job.dataset}"}
        inputs = inputs | self.videos(job)
        config = deepcopy(_compose(job.command, job.overrides))
        for name, value in more.items():
            OmegaConf.update(config, name, str(value) if isinstance(value, Path) else value)
        folder = default_folder(self.folder, plain(config) | {"inputs": inputs})
        if not (folder / "metrics.json").is_file() and folder not in self._failed:
            added = [_override(name, value) for name, value in (more | {"run_dir": folder}).items()]
            log.info(f"\n$ {job.line(*added)}")
            # A process for each job frees its memory, and the server spares each the import of torch.
            context = multiprocessing.get_context("forkserver")
            context.set_forkserver_preload(PRELOADED)
            process = context.Process(target=_work, args=(job.command, [*job.overrides, *added]))
            process.start()
            process.join()
        if not (folder / "metrics.json").is_file():
            self._failed.add(folder)
            raise Failed(f"{folder.name} did not finish; its error is above")
        return folder

    def train(self, cell: Cell, seed: int) -> Path:
        """The folder of the cell's finished run, trained now if need be. Raises NotRun or Failed."""
        more: Settings = {"seed": seed, "test": False}
        job = self.job("train", cell.train)
        self.videos(job)
        if cell.attention:
            lender = self.job("train", cell.attention)
            if "annotations" not in self.videos(lender):
                raise NotRun(f"add --data {lender.dataset}.annotations=DIR")
            more["model.attention_from"] = best_of(self._run(lender, more, {}))
        return self._run(job, more, {})

    def evaluate(self, job: Job, checkpoint: Path) -> Path:
        """The folder of the finished evaluation, run now if need be. Raises NotRun or Failed."""
        # An option that is typed wins over the checkpoint's recipe, even where it has its default value.
        typed = {_key(o) for o in job.overrides if o.startswith("data.")} - {"data.workers", "data.cache"}
        inputs = {"checkpoint": self._sha256(checkpoint), "typed": " ".join(sorted(typed))}
        return self._run(job, {"checkpoint": checkpoint}, inputs)


def best_of(run: Path) -> Path:
    """The checkpoint that a training run's folder offers for testing."""
    return run / "checkpoints" / "best.ckpt"
