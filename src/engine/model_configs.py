"""The detectors in our configs/model and in those of plugins, found by themselves and built without a download."""

from collections.abc import Sequence
from importlib import resources

import hydra
from omegaconf import DictConfig, OmegaConf

from tellframe.engine.configuration import build, compose, plain
from tellframe.engine.known_options import CONFIGS, leaves
from tellframe.models.network import Network
from tellframe.plugins import config_folders


def model_names() -> list[str]:
    """Every choice of `model=`."""
    folders = [resources.files(CONFIGS), *config_folders().values()]
    files = (file.name for folder in folders if (folder / "model").is_dir() for file in (folder / "model").iterdir())
    return sorted({name.removesuffix(".yaml") for name in files if name.endswith(".yaml") and name[0] not in "_."})


def is_detector(name: str) -> bool:
    """Whether that model is a `Network`, as all but the magnifier are."""
    return issubclass(hydra.utils.get_class(compose("train", [f"model={name}"]).model._target_), Network)


def untrained(name: str, settings: Sequence[str] = ()) -> tuple[Network, DictConfig]:
    """A detector with random weights, in eval mode, and the training config that it came from."""
    config = compose("train", [f"model={name}", *settings])
    for key, _ in leaves(plain(config.model)):
        if key.rpartition(".")[2] == "pretrained":
            OmegaConf.update(config.model, key, False)
    return build(config, "model").eval(), config
