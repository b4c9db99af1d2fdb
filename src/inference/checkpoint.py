"""Checkpoints hold plain data only, and all that is needed to score a video as training did."""

import importlib
import inspect
import pickle
import textwrap
import zipfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from tellframe.analysis.calibration import Calibration
from tellframe.blueprint import built_from
from tellframe.datamodules.clips.recipe import Recipe
from tellframe.datamodules.errors import TellframeError, check_choice
from tellframe.datamodules.hardware import check_gpu, device_of
from tellframe.files import replacing
from tellframe.inference import hub, shipped
from tellframe.models.network import Network
from tellframe.plugins import GROUP, registered_class

CHECKPOINT_FORMAT = 2
HOW_TO_TRAIN = "`tellframe train` prints where its checkpoints/best.ckpt is."
_OURS = ("tellframe.models.", "tellframe.datamodules.")
_ONLY_AT_THE_START = {
    "pretrained": False,
    "attention_from": None,
}  # the saved weights replace what these load


@dataclass(frozen=True)
class TrainedOn:
    """The training data in brief, for whoever must judge how far to trust a verdict."""

    dataset: str
    generated: bool
    methods: list[str]
    reals: int
    fakes: int
    self_blended: bool
    version: str = ""  # of the shipped detector
    blind_to: str = ""  # kinds of fake that it is known to miss


def network_input(network: Network, recipe: Recipe, crops: Tensor) -> Tensor:
    """Stored (N, 3, H, W) uint8 crops as the network's input, on its device."""
    return recipe.view(crops.to(next(network.parameters()).device) / 255).contiguous()


@dataclass(frozen=True)
class Checkpoint:
    """A trained detector, ready to score."""

    path: Path
    network: Network
    recipe: Recipe
    clip_length: int
    calibration: Calibration
    trained_on: TrainedOn
    model: dict[str, Any]  # the network's config

    @property
    def frames_needed(self) -> int:
        """The frames in a row that a face needs to be scored."""
        sliding = self.recipe.eval_selection == "sliding"
        return self.recipe.frames_covered(self.network.window if sliding else self.clip_length)

    def view(self, crops: Tensor) -> Tensor:
        """Stored (N, 3, H, W) uint8 crops as the network's input, on its device."""
        return network_input(self.network, self.recipe, crops)


def _class_named(target: str) -> type[nn.Module]:
    module, _, name = target.rpartition(".")
    if f"{module}.".startswith(_OURS):
        kind = getattr(importlib.import_module(module), name)
        kind = kind if getattr(kind, "__module__", "").startswith(_OURS) else None
    else:
        kind = registered_class(target)
    if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
        raise ValueError(
            f"{target} is not one of tellframe's networks, and no installed package exports it through the entry "
            f"point group {GROUP}"
        )
    return kind


def check_nameable(blueprint: Any) -> None:
    """Raises ValueError unless a checkpoint may name every class in this blueprint."""
    if isinstance(blueprint, dict) and "_target_" in blueprint:
        _class_named(blueprint["_target_"])
    for part in blueprint.values() if isinstance(blueprint, dict) else blueprint if isinstance(blueprint, list) else ():
        check_nameable(part)


def _build(node: Any) -> Any:
    """Make a network from its saved config. Hydra would call anything that a stranger's checkpoint names."""
    if isinstance(node, list):
        return [_build(item) for item in node]
    if not isinstance(node, dict):
        return node
    arguments: dict[str, Any] = {name: _build(value) for name, value in node.items()}
    if (target := arguments.pop("_target_", None)) is None:
        return arguments
    kind = _class_named(target)
    taken = inspect.signature(kind.__init__).parameters
    return kind(**arguments | {name: value for name, value in _ONLY_AT_THE_START.items() if name in taken})


def checkpoint_file(name: Path | str) -> Path:
    """The file that a user means by a file, a run's folder, a folder in the hub's layout, hf://OWNER/NAME or "shipped".

    That of the hub's layout is its config, which holds the hash of its weights.
    """
    if str(name) == shipped.NAME:
        return shipped.FILE
    path = hub.downloaded(str(name)) or Path(name).expanduser()
    if path.name == hub.WEIGHTS:
        path = path.parent
    return next((file for file in (path / hub.CONFIG, path / "checkpoints" / "best.ckpt") if file.is_file()), path)


def _read_file(path: Path) -> Any:
    try:
        return torch.load(path, map_location="cpu", weights_only=True) if is_whole(path) else None
    except pickle.UnpicklingError, RuntimeError, EOFError, OSError, LookupError, ValueError:
        return None


def read_checkpoint(path: Path) -> dict[str, Any]:
    """A detector's checkpoint as it was saved, on the CPU."""
    if not path.is_file():
        raise TellframeError(f"No checkpoint file at {path}. {HOW_TO_TRAIN}")
    saved = hub.read_folder(path.parent) if path.name == hub.CONFIG else _read_file(path)
    if not isinstance(saved, dict) or "tellframe" not in saved:
        raise TellframeError(f"{path} is damaged, or is not a tellframe detector's checkpoint. {HOW_TO_TRAIN}")
    if saved["tellframe"]["format"] > CHECKPOINT_FORMAT:
        raise TellframeError(f"{path} was written by a newer tellframe. Upgrade to open it.")
    if shipped.is_packed(saved):
        saved["state_dict"] = shipped.encoder_weights() | saved["state_dict"]
    return saved


def without_start(blueprint: Any) -> Any:
    """A network's config with nothing that loads first weights: no download, and no path on its maker's machine."""
    if not isinstance(blueprint, dict):
        return blueprint
    return {name: _ONLY_AT_THE_START.get(name, without_start(value)) for name, value in blueprint.items()}


def saved_network(path: Path, saved: dict[str, Any], network: Network | None = None) -> Network:
    """The network of the checkpoint that was read from `path`, or the given one with that checkpoint's weights."""
    problem = "cannot be built here" if network is None else f"does not fit this {type(network).__name__}"
    try:
        if network is None:
            if (blueprint := saved["tellframe"]["model"]) is None:
                raise ValueError("the checkpoint does not describe it. Pass network= to Detector.load_from_checkpoint")
            network = built_from(_build(blueprint), blueprint)
        network.load_state_dict({name.removeprefix("network."): value for name, value in saved["state_dict"].items()})
    except (ImportError, AttributeError, TypeError, ValueError, RuntimeError) as error:
        raise TellframeError(f"The network in {path} {problem}: {textwrap.shorten(str(error), 400)}") from None
    return network


def load_checkpoint(path: Path | str = shipped.NAME, device: str = "cpu") -> Checkpoint:
    """`path` is a checkpoint, a run's folder, a folder in the hub's layout, "hf://OWNER/NAME" or "shipped".

    `device` is "cpu", "cuda", or "auto" for the GPU if there is one.
    """
    check_choice("device", device, dict.fromkeys(["auto", "cpu", device_of()]))
    check_gpu(device_of(device))
    path = checkpoint_file(path)
    saved = read_checkpoint(path)
    card = saved["tellframe"]
    if card["calibration"] is None:
        raise TellframeError(f"{path} was saved before any validation, so it has no threshold. Train for longer.")
    if "recipe" not in card:
        raise TellframeError(
            f"{path} was saved without training, so it names no preprocessing. Call trainer.fit first."
        )
    try:
        calibration, trained_on = Calibration(**card["calibration"]), TrainedOn(**card["trained_on"])
        recipe = Recipe.from_dict(card["recipe"])
    except (TypeError, KeyError) as error:  # the hub's config is text, which people edit
        raise TellframeError(f"The settings in {path} are not as tellframe wrote them: {error}.") from None
    network = saved_network(path, saved).eval().to(device_of(device))
    return Checkpoint(path, network, recipe, card["clip_length"], calibration, trained_on, card["model"])


def record_error_rates(path: Path, calibration: Calibration) -> None:
    """Replace the counts from validation, which flatter a threshold chosen there, with those from the test."""
    saved = read_checkpoint(path)
    saved["tellframe"]["calibration"] = asdict(calibration)
    save_checkpoint(saved, path)


def is_whole(path: Path) -> bool:
    """Whether every part of a saved file matches its checksum. torch would load one with a stretch of zeros."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except zipfile.BadZipFile, EOFError, OSError, ValueError, NotImplementedError:
        return False


def save_checkpoint(saved: dict[str, Any], path: Path) -> None:
    """A kill while saving leaves the previous checkpoint whole."""
    with replacing(path) as draft, draft.open("wb") as file:
        torch.save(saved, file)
