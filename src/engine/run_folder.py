"""A run's folder. It belongs to one config on one set of videos, and no other run writes into it."""

import glob
import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.index import Video
from tellframe.datamodules.progress import listing_progress
from tellframe.datamodules.video.inputs import size_bytes
from tellframe.engine.configuration import plain
from tellframe.engine.known_options import default_settings, leaves
from tellframe.files import replacing

if TYPE_CHECKING:
    from tellframe.datamodules.base import VideoDataModule

RUN_FORMAT = 1
LOCK_WAIT_S = 20  # long enough for a job that was just killed to end
# These change where or how fast a run goes, and not its result.
_INCIDENTAL = (
    *("run_dir", "runs_dir", "save_every_minutes", "wandb.", "data.workers", "data.cache", "written_by."),
    *("trainer.enable_", "trainer.log_every_n_steps", "trainer.profiler"),
)
_EPOCHS = "trainer.max_epochs"


def digest(value: object) -> str:
    """A hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def fingerprint(videos: list[Video]) -> str:
    """Changes when a video is added, removed, relabelled or resized, or gains an original or a mask."""
    facts = [(v.name, v.label, v.split, v.group, v.segments, bool(v.original), bool(v.mask)) for v in videos]
    return digest([facts, [v.path.exists() and size_bytes(v) for v in listing_progress(videos, "sizes")]])[:16]


def training_inputs(data: VideoDataModule) -> dict[str, str]:
    """Fingerprints of what training reads. With more painted maps, it is another run."""
    inputs = {"videos": fingerprint(data.listed)}
    if data.annotations:
        files = sorted(data.annotations.rglob("*.npz"))
        inputs["annotations"] = digest([hashlib.sha256(file.read_bytes()).hexdigest() for file in files])[:16]
    return inputs


def read_record(file: Path) -> dict[str, Any]:
    """A run's config.yaml."""
    try:
        record: Any = OmegaConf.to_container(OmegaConf.load(file))
    except (YAMLError, OmegaConfBaseException, ValueError) as error:
        raise TellframeError(f"The run in {file.parent} cannot be read: {error}") from None
    return record


def settings_of(record: dict[str, Any]) -> dict[str, Any]:
    """The settings and inputs that decide a run's result, by dotted name."""
    return {name: value for name, value in leaves(record) if not name.startswith(_INCIDENTAL)}


def _chosen(settings: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name not in defaults or value != defaults[name]}


def identity(record: dict[str, Any]) -> dict[str, Any]:
    """Those settings that differ from the defaults. An option that a later release adds leaves it as it was."""
    return _chosen(settings_of(record), default_settings(record))


@lru_cache(maxsize=4096)
def _saved_settings(file: Path, _changed_ns: int) -> dict[str, Any]:
    """Each trial of a sweep looks through the folders of the others."""
    record = read_record(file)
    return settings_of(record) if isinstance(record, dict) and "written_by" in record else {}


def _differences(theirs: dict[str, Any], ours: dict[str, Any], defaults: dict[str, Any]) -> list[str]:
    """An option that one of them lacks counts as at its default."""
    theirs, ours = _chosen(theirs, defaults), _chosen(ours, defaults)
    return sorted(name for name in theirs | ours if theirs.get(name, ...) != ours.get(name, ...))


def default_folder(parent: Path, record: dict[str, Any]) -> Path:
    """`<name>-<hash of the identity>`, unless the run already has a folder in `parent`.

    Release 0.1.0 hashed every setting that it had. Its folders keep their names, which users have written down.
    """
    ours, defaults, stem = settings_of(record), default_settings(record), parent / f"{record['name']}-"
    chosen = _chosen(ours, defaults)
    if (folder := stem.with_name(stem.name + digest(chosen)[:8])).exists():
        return folder
    for file in sorted(stem.parent.glob(f"{glob.escape(stem.name)}{'[0-9a-f]' * 8}/config.yaml")):
        with suppress(TellframeError, OSError):  # another run's damage is not this one's concern
            theirs = _saved_settings(file, file.stat().st_mtime_ns)
            then = {name: value for name, value in ours.items() if name in theirs or name in chosen}
            if file.parent.name.endswith(digest(then)[:8]) or not _differences(theirs, ours, defaults):
                return file.parent
    return folder


class RunFolder:
    """`inputs` are fingerprints of what the run reads. With the config, they name the default folder."""

    def __init__(self, config: DictConfig, inputs: dict[str, str]) -> None:
        self.record = plain(config) | {"inputs": inputs}
        if config.run_dir:
            self.path = Path(str(config.run_dir)).expanduser().absolute()
        else:
            self.path = default_folder(Path(str(config.get("runs_dir", "runs"))).expanduser().absolute(), self.record)
        self.config_file, self.metrics_file = self.path / "config.yaml", self.path / "metrics.json"
        self.best, self.last, self.previous = (
            self.path / "checkpoints" / f"{name}.ckpt" for name in ("best", "last", "previous")
        )
        self.predictions = {"val": self.path / "val_predictions.csv", "test": self.path / "predictions.csv"}
        self.finished = False  # whether this process has written or read the final metrics
        self._check_owner()

    def _check_owner(self) -> None:
        self._epochs_before: int | None = None  # set when the folder holds this run with fewer epochs
        if self.config_file.is_file() and "written_by:" not in self.config_file.read_text(errors="replace"):
            raise TellframeError(f"{self.path} holds a config.yaml that is not a run's. Set run_dir to a new folder.")
        if not any(file.exists() for file in (self.metrics_file, self.predictions["test"], self.best, self.last)):
            return
        record = read_record(self.config_file) if self.config_file.is_file() else {}
        if (record.get("written_by") or {}).get("format", RUN_FORMAT) > RUN_FORMAT:
            raise TellframeError(f"{self.path} was written by a newer tellframe. Upgrade, or set another run_dir.")
        theirs, ours = settings_of(record), settings_of(self.record)
        changed = _differences(theirs, ours, default_settings(self.record))
        reason = f"it differs in {', '.join(changed[:4])}"
        if changed == [_EPOCHS] and 0 < (theirs.get(_EPOCHS) or 0) < (ours.get(_EPOCHS) or 0) and self.last.is_file():
            if ours.get("optim.schedule") != "cosine" and "inputs.videos" in ours:
                self._epochs_before = theirs[_EPOCHS]
                return
            reason = f"its cosine schedule was laid out for {_EPOCHS}={theirs[_EPOCHS]}, so it cannot be extended"
        if changed:
            raise TellframeError(
                f"{self.path} holds the results of another run ({reason}). "
                "Set run_dir to a new folder, or delete that one."
            )

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keeps other jobs out. The system lets go of the lock when this process ends, however it ends."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(self.path / ".lock").acquire(timeout=LOCK_WAIT_S)
        except Timeout:
            raise TellframeError(f"Another job is using {self.path}. Wait for it, or set another run_dir.") from None
        with held:
            self._check_owner()  # the job before may have ended meanwhile
            yield

    def _set_aside(self) -> None:
        """The shorter run's results are kept, and must not pass for those of the longer one."""
        earlier = self.path / f"after-{self._epochs_before}-epochs"
        for file in (self.metrics_file, *self.predictions.values()):
            if file.is_file():
                earlier.mkdir(exist_ok=True)
                file.replace(earlier / file.name)

    def write_config(self) -> None:
        """Record every setting. From here on the folder is this run's."""
        if self._epochs_before:
            self._set_aside()
            self._epochs_before = None
        written_by = {"format": RUN_FORMAT, "tellframe": version("tellframe"), "torch": version("torch")}
        with replacing(self.config_file) as draft:
            OmegaConf.save(self.record | {"written_by": written_by}, draft)

    def write_metrics(self, metrics: dict[str, Any]) -> None:
        """The last thing that a run writes: a folder with this file is finished."""
        with replacing(self.metrics_file) as draft:
            draft.write_text(json.dumps(metrics, indent=2, allow_nan=False) + "\n")
        self.finished = True
        self.previous.unlink(missing_ok=True)

    def read_metrics(self) -> dict[str, Any] | None:
        """None if the run has not finished."""
        self.finished = not self._epochs_before and self.metrics_file.is_file()
        try:
            return json.loads(self.metrics_file.read_text()) if self.finished else None
        except ValueError:
            raise TellframeError(f"{self.metrics_file} is damaged. Delete it, and the run writes it again.") from None
