"""The folder layout of the Hugging Face hub: weights as safetensors, and a checkpoint's other contents as JSON."""

import json
import re
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.faces.store import sha256

CONFIG, WEIGHTS = "config.json", "model.safetensors"
HUB_FORMAT = 1
_NEEDED = {"format", "model", "recipe", "clip_length", "calibration", "trained_on"}
_ADDRESS = re.compile(r"hf://?([^@]*)(?:@(.+))?")  # a Path drops the second slash


def downloaded(name: str) -> Path | None:
    """The cached folder of `hf://OWNER/NAME[@REVISION]`, fetched if need be. None for any other name."""
    if not (address := _ADDRESS.fullmatch(name)):
        return None
    from huggingface_hub import snapshot_download

    try:
        folder = Path(snapshot_download(address[1], revision=address[2], allow_patterns=[CONFIG]))
        _read_config(folder)  # before the weights of what may be any model at all
        return Path(snapshot_download(address[1], revision=address[2], allow_patterns=[CONFIG, WEIGHTS]))
    except (OSError, ValueError) as error:
        raise TellframeError(f"{name} cannot be had from the Hugging Face hub: {error}") from None


def write_folder(folder: Path, card: dict[str, Any], weights: dict[str, Tensor]) -> None:
    """`card` is what a checkpoint holds under "tellframe", and `weights` the network's state."""
    # Copies, because safetensors refuses tensors that share memory or are laid out channels last.
    save_file({name: weight.contiguous().clone() for name, weight in weights.items()}, folder / WEIGHTS)
    config = {"library_name": "tellframe", "format": HUB_FORMAT, "weights_sha256": sha256(folder / WEIGHTS)}
    (folder / CONFIG).write_text(json.dumps(config | {"tellframe": card}, indent=2) + "\n")


def _read_config(folder: Path) -> dict[str, Any]:
    try:
        config = json.loads((folder / CONFIG).read_bytes())
        if config["library_name"] == "tellframe" and config["format"] > HUB_FORMAT:
            raise TellframeError(f"{folder} was written by a newer tellframe. Upgrade to open it.")
        if config["weights_sha256"] and config["tellframe"].keys() >= _NEEDED and config["tellframe"]["format"] > 0:
            return config
    except FileNotFoundError, ValueError, LookupError, TypeError, AttributeError:
        pass
    raise TellframeError(f"{folder / CONFIG} is damaged, or was not written by `tellframe export`.")


def read_folder(folder: Path) -> dict[str, Any]:
    """The folder's detector, in the form of a checkpoint."""
    config, file = _read_config(folder), folder / WEIGHTS
    if not file.is_file():
        raise TellframeError(f"{folder} has no {WEIGHTS}. Copy the whole folder.")
    try:
        if sha256(file) != config["weights_sha256"]:
            raise ValueError(f"its hash is not the one in {CONFIG}")
        weights = load_file(file)
    except (ValueError, SafetensorError) as error:
        raise TellframeError(
            f"{file} is damaged or is another detector's: {error}. Copy it again; in a git clone, run `git lfs pull`."
        ) from None
    return {
        "state_dict": {f"network.{name}": value for name, value in weights.items()},
        "tellframe": config["tellframe"],
    }
