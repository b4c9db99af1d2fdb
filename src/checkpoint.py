"""Checkpoints hold plain data only, and all that is needed to score a video as training did."""

import importlib
import pickle
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.plugins.io import TorchCheckpointIO
from torch import nn

from tellframe.analysis.calibration import Calibration
from tellframe.callbacks.metrics import DetectionMetrics
from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.recipe import Recipe
from tellframe.files import replacing
from tellframe.models.network import Network

CHECKPOINT_FORMAT = 1
HOW_TO_TRAIN = (
    "Train one with `tellframe train experiment=recommended data.root=DIR`, or try `tellframe train "
    "experiment=demo`; each prints where its checkpoints/best.ckpt is."
)
_ONLY_AT_THE_START = {
    "pretrained": False,
    "attention_from": None,
}  # the saved weights replace what these load


@dataclass(frozen=True)
class TrainedOn:
    dataset: str
    generated: bool
    methods: list[str]
    reals: int
    fakes: int
    self_blended: bool


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    network: Network
    recipe: Recipe
    clip_length: int
    calibration: Calibration
    trained_on: TrainedOn
    model: dict[str, Any]  # the network's config

    @property
    def span(self) -> int:
        """The frames in a row that a face needs to be scored."""
        sliding = self.recipe.eval_selection == "sliding"
        return self.recipe.span(self.network.window if sliding else self.clip_length)


def _build(node: Any) -> Any:
    """Make a network from its saved config. Hydra would call anything that a stranger's checkpoint names."""
    if not isinstance(node, dict):
        return node
    arguments = {name: _ONLY_AT_THE_START.get(name, _build(value)) for name, value in node.items()}
    if (target := arguments.pop("_target_", None)) is None:
        return arguments
    module, _, name = target.rpartition(".")
    ours = module.startswith(("tellframe.models.", "tellframe.datamodules."))
    kind = getattr(importlib.import_module(module), name) if ours else None
    if not (isinstance(kind, type) and issubclass(kind, nn.Module) and kind.__module__ == module):
        raise ValueError(f"{target} is not one of tellframe's networks")
    return kind(**arguments)


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise TellframeError(f"No checkpoint file at {path}. {HOW_TO_TRAIN}")
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, LookupError, ValueError):
        saved = None
    if not isinstance(saved, dict) or "tellframe" not in saved:
        raise TellframeError(f"{path} is damaged, or is not a tellframe detector's checkpoint. {HOW_TO_TRAIN}")
    if saved["tellframe"]["format"] > CHECKPOINT_FORMAT:
        raise TellframeError(f"{path} was written by a newer tellframe. Upgrade to open it.")
    return saved


def load_checkpoint(path: Path | str) -> Checkpoint:
    path = Path(path).expanduser()
    saved = _read(path)
    card = saved["tellframe"]
    if card["calibration"] is None:
        raise TellframeError(f"{path} was saved before any validation, so it has no threshold. Train for longer.")
    try:
        network = _build(card["model"])
        network.load_state_dict({name.removeprefix("network."): value for name, value in saved["state_dict"].items()})
    except (ImportError, AttributeError, TypeError, ValueError, RuntimeError) as error:
        raise TellframeError(f"The network in {path} cannot be built here: {error}") from None
    calibration, trained_on = Calibration(**card["calibration"]), TrainedOn(**card["trained_on"])
    recipe = Recipe.from_dict(card["recipe"])
    return Checkpoint(path, network.eval(), recipe, card["clip_length"], calibration, trained_on, card["model"])


def record_error_rates(path: Path, calibration: Calibration) -> None:
    """Replace the counts from validation, which flatter a threshold chosen there, with those from the test."""
    saved = _read(path)
    saved["tellframe"]["calibration"] = asdict(calibration)
    AtomicCheckpointIO().save_checkpoint(saved, path)


class AtomicCheckpointIO(TorchCheckpointIO):
    """A kill while saving leaves the previous checkpoint whole."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        with replacing(Path(path)) as draft, draft.open("wb") as file:
            torch.save(checkpoint, file)


class CheckpointCard(Callback):
    """Writes the `tellframe` section of each checkpoint."""

    def __init__(self, model: dict[str, Any], metrics: DetectionMetrics) -> None:
        self.model, self.metrics = model, metrics

    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        data, calibration = self.metrics.data, self.metrics.calibration
        videos = [source.video for source in data.sources["train"] if source.runs]
        fakes = [video for video in videos if video.label and data.self_blend < 1]
        methods = sorted({video.method for video in fakes if video.method})
        reals = sum(not video.label for video in videos)
        checkpoint["tellframe"] = {
            "format": CHECKPOINT_FORMAT,
            "model": self.model,
            "recipe": asdict(data.recipe),
            "clip_length": data.length,
            "calibration": asdict(calibration) if calibration else None,
            "trained_on": asdict(
                TrainedOn(data.title, data.generated, methods, reals, len(fakes), data.self_blend > 0)
            ),
        }
