"""A run's folder. It belongs to one config on one set of videos, and no other run writes into it."""

import hashlib
import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf

from tellframe.configuration import leaves, plain
from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.index import Video
from tellframe.files import replacing

RUN_FORMAT = 1
# These change where or how fast a run goes, and not its result.
_INCIDENTAL = ("run_dir", "wandb.", "data.workers", "data.cache", "trainer.enable_", "written_by.")


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def fingerprint(videos: list[Video]) -> str:
    """Changes when a video is added, removed, relabelled, or replaced by one of another size."""
    return _digest([(v.name, v.label, v.split, v.path.is_file() and v.path.stat().st_size) for v in videos])[:16]


def _identity(record: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in leaves(record) if not name.startswith(_INCIDENTAL)}


class RunFolder:
    """`inputs` are fingerprints of what the run reads. With the config, they name the default folder."""

    def __init__(self, config: DictConfig, inputs: dict[str, str]) -> None:
        self.record = plain(config) | {"inputs": inputs}
        self.id = _digest(_identity(self.record))[:8]
        self.path = Path(config.run_dir or Path("runs") / f"{config.name}-{self.id}").expanduser().absolute()
        self.config_file, self.metrics_file = self.path / "config.yaml", self.path / "metrics.json"
        self.best, self.last = (
            self.path / "checkpoints" / "best.ckpt",
            self.path / "checkpoints" / "last.ckpt",
        )
        if any(file.exists() for file in (self.metrics_file, self.path / "predictions.csv", self.best.parent)):
            self._check_owner()

    def _check_owner(self) -> None:
        saved: Any = OmegaConf.to_container(OmegaConf.load(self.config_file)) if self.config_file.is_file() else {}
        theirs, ours = _identity(saved), _identity(self.record)
        if changed := sorted(name for name in theirs | ours if theirs.get(name) != ours.get(name)):
            raise TellframeError(
                f"{self.path} holds the results of another run (it differs in {', '.join(changed[:4])}). "
                "Set run_dir to a new folder, or delete that one."
            )

    def write_config(self) -> None:
        written_by = {"format": RUN_FORMAT, "tellframe": version("tellframe"), "torch": version("torch")}
        with replacing(self.config_file) as draft:
            OmegaConf.save(self.record | {"written_by": written_by}, draft)

    def write_metrics(self, metrics: dict[str, Any]) -> None:
        """The last thing that a run writes: a folder with this file is finished."""
        with replacing(self.metrics_file) as draft:
            draft.write_text(json.dumps(metrics, indent=2, allow_nan=False) + "\n")

    def read_metrics(self) -> dict[str, Any] | None:
        return json.loads(self.metrics_file.read_text()) if self.metrics_file.is_file() else None
