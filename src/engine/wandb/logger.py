"""A run's W&B logger. Whatever goes wrong in W&B costs a warning, and the run goes on with its local files."""

import logging
import os
import secrets
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal, override

from lightning import Callback, LightningModule, Trainer
from lightning.fabric.loggers.logger import _DummyExperiment, rank_zero_experiment
from lightning.pytorch.loggers import WandbLogger
from lightning.pytorch.utilities import rank_zero_only
from omegaconf import DictConfig
from pydantic import field_validator

from tellframe.datamodules.options import Options
from tellframe.engine.configuration import options_in, plain
from tellframe.engine.run_folder import RunFolder
from tellframe.files import replacing

log = logging.getLogger(__name__)

STEP = "trainer/global_step"
_TIMEOUT_S = 300  # to send what is left at the end; `wandb sync` can do that later


def in_sweep() -> bool:
    """Whether a W&B agent started this process."""
    return "WANDB_SWEEP_ID" in os.environ and "WANDB_RUN_ID" in os.environ


class _WandbOptions(Options):
    prefix = "wandb."

    mode: Literal["disabled", "offline", "online"]
    upload: list[Literal["faces", "videos", "checkpoints"]]
    tags: list[str]

    @field_validator("upload", "tags", mode="before")
    @classmethod
    def _one_needs_no_brackets(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value


def allowed_mode() -> str:
    """The most that WANDB_MODE allows. Any word but W&B's own for sending, such as `dryrun`, keeps a run offline."""
    word = os.environ.get("WANDB_MODE", "").strip().lower()
    return "online" if word in ("", "online", "run", "shared") else "disabled" if word == "disabled" else "offline"


def mode_of(config: DictConfig) -> str:
    """The more private of wandb.mode and WANDB_MODE, so that a stray variable never sends anything."""
    asked = options_in(config.wandb, _WandbOptions).mode
    return min(asked, allowed_mode(), key=("disabled", "offline", "online").index)


class WandbLog(WandbLogger):
    """It opens on first use, and closes once the folder has its metrics, or when Lightning reports a failure."""

    def __init__(self, config: DictConfig, run: RunFolder) -> None:
        checked = options_in(config.wandb, _WandbOptions)
        options = plain(config.wandb) | {"mode": mode_of(config), "tags": checked.tags}
        self.uploads = checked.upload
        del options["upload"]
        super().__init__(name=run.path.name, save_dir=run.path, project=options["project"])
        self.run, self.options = run, options
        self.sources: Mapping[str, Any] = {}  # by split, for the faces and videos that the user asks to upload
        self._open: Any = None
        self._over = False

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            log.warning(f"W&B failed ({error or type(error).__name__}). The run goes on, with its files in full.")
            self._over = True

    def _run_id(self) -> str:
        """Kept in the folder: a job that starts again continues its run, and a deleted folder gets a new one."""
        file = self.run.path / "wandb" / "run-id"
        if in_sweep() or not file.is_file():
            with replacing(file) as draft:
                draft.write_text(os.environ["WANDB_RUN_ID"] if in_sweep() else secrets.token_hex(6))
        return file.read_text()

    def _start(self) -> None:
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        import wandb

        online = self.options["mode"] == "online"
        # No source code, commit, package list or console text: only what the docs list.
        private: dict[str, Any] = {
            "disable_code": True,
            "disable_git": True,
            "x_save_requirements": False,
            "console": "off",
        }
        self._open = wandb.init(
            id=self._run_id(),
            name=self.run.path.name,
            dir=self.run.path,
            config=self.run.record,
            resume="allow",
            reinit="create_new",
            settings=wandb.Settings(silent=not online, finish_timeout=_TIMEOUT_S, **private),
            **self.options,
        )
        self._open.define_metric("*", step_metric=STEP)
        if in_sweep():
            self._before = signal.signal(signal.SIGTERM, self._preempted)

    def _preempted(self, number: int, frame: object) -> None:
        """The sweep then hands this trial, with its run id, to the next agent."""
        with self._guarded():
            self._open.mark_preempting()
        sys.exit(128 + number)

    @property
    @rank_zero_experiment
    def experiment(self) -> Any:
        """The W&B run, or a stand-in that does nothing once it has failed or ended."""
        if self._open is None and not self._over:
            with self._guarded():
                self._start()
        return _DummyExperiment() if self._over else self._open

    @rank_zero_only
    def log_hyperparams(self, *_: Any, **__: Any) -> None:
        """The resolved config has them all."""

    @rank_zero_only
    @override
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        with self._guarded():
            self.experiment.log({**metrics, STEP: step or 0})

    @rank_zero_only
    def finalize(self, status: str) -> None:
        """Lightning calls this after each stage. Only the end of the whole run, or a failure, closes W&B's."""
        if self._open is None or (status == "success" and not self.run.finished):
            return
        if not self._over and self.run.finished:
            with self._guarded():
                from tellframe.engine.wandb.report import report

                report(self._open, self.run, self.sources, self.uploads)
        opened, self._open, self._over = self._open, None, True
        if signal.getsignal(signal.SIGTERM) == self._preempted:
            signal.signal(signal.SIGTERM, self._before)
        with self._guarded():
            opened.finish(exit_code=int(not self.run.finished))


class ShowData(Callback):
    """Tells the logger where the faces are, which Lightning does not."""

    def __init__(self, logger: WandbLog) -> None:
        self.logger = logger

    @override
    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        self.logger.sources = getattr(getattr(trainer, "datamodule", None), "sources", {})
