"""The detector that comes with tellframe. Its file holds what training changed, and the rest is the hub's encoder."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from tellframe import models
from tellframe.datamodules.errors import TellframeError

NAME = "shipped"  # stands for its file wherever a checkpoint is named
FILE = Path(models.__file__).with_name("weights") / "detector.ckpt"
_ENCODER = "timm/vit_small_patch14_dinov2.lvd142m"
# With a commit named, the weights cannot change under ours, and a copy in the cache is used without asking the hub.
_COMMIT = "4610ca143709d58a633b6397a74412c2c3842454"
_BLIND_TO = "wholly generated pictures and video, or talking heads made from a photograph"  # see the model card


def encoder_weights() -> dict[str, Tensor]:
    """The pretrained weights, under the names that they have in a checkpoint. The first call downloads them."""
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    try:
        file = hf_hub_download(_ENCODER, "model.safetensors", revision=_COMMIT)
    except OSError as error:
        raise TellframeError(
            f"The shipped detector needs its encoder, {_ENCODER} (88 MB), once from huggingface.co, and could not get "
            f"it. Connect to the internet, or copy the Hugging Face cache (HF_HOME) from another machine. {error}"
        ) from None
    return {f"network.encoder.body.{name}": weight for name, weight in load_file(file).items()}


def is_packed(saved: dict[str, Any]) -> bool:
    """Whether `pack` wrote this checkpoint, which then lacks the encoder's frozen weights."""
    versioned = saved["tellframe"].get("trained_on", {}).get("version")
    return bool(versioned) and "network.encoder.body.cls_token" not in saved["state_dict"]


def pack(checkpoint: Path | str, version: str, file: Path = FILE) -> None:
    """Make a checkpoint of `experiment=shipped` the shipped detector."""
    saved: dict[str, Any] = torch.load(checkpoint, map_location="cpu", weights_only=True)
    pretrained = {name: weight.float() for name, weight in encoder_weights().items()}
    tuned = {
        name: weight.half()
        for name, weight in saved["state_dict"].items()
        if not (name in pretrained and weight.equal(pretrained[name]))
    }
    card = saved["tellframe"] | {
        "trained_on": saved["tellframe"]["trained_on"] | {"version": version, "blind_to": _BLIND_TO}
    }
    torch.save({"state_dict": tuned, "tellframe": card}, file)
