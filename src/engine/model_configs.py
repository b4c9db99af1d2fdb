"""The detectors in configs/model, found by themselves and built without a download."""

from collections.abc import Sequence
from importlib import resources

import hydra
from omegaconf import DictConfig, OmegaConf

from tellframe.engine.configuration import build, compose, leaves, plain
from tellframe.models.network import Network


def model_names() -> list[str]:
    files = (file.name for file in (resources.files("tellframe.configs") / "model").iterdir())
    return sorted(name.removesuffix(".yaml") for name in files if name.endswith(".yaml") and name[0] not in "_.")


def is_detector(name: str) -> bool:
    return issubclass(hydra.utils.get_class(compose("train", [f"model={name}"]).model._target_), Network)


def untrained(name: str, settings: Sequence[str] = ()) -> tuple[Network, DictConfig]:
    """A detector with random weights, in eval mode, and the training config that it came from."""
    config = compose("train", [f"model={name}", *settings])
    for key, _ in leaves(plain(config.model)):
        if key.rpartition(".")[2] == "pretrained":
            OmegaConf.update(config.model, key, False)
    return build(config, "model").eval(), config
