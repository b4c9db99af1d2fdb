"""The detectors in configs/model, found by themselves and built without a download."""

from collections.abc import Sequence
from importlib import resources

import hydra
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf

from tellframe.configuration import build, leaves, plain
from tellframe.datamodules.errors import TellframeError
from tellframe.models.network import Network


def _compose(name: str, settings: Sequence[str] = ()) -> DictConfig:
    try:
        with hydra.initialize_config_module("tellframe.configs", version_base="1.3"):
            return hydra.compose("train", [f"model={name}", *settings])
    except HydraException as error:
        raise TellframeError(f"{name}: {str(error).splitlines()[0]}") from None


def model_names() -> list[str]:
    files = (file.name for file in (resources.files("tellframe.configs") / "model").iterdir())
    return sorted(name.removesuffix(".yaml") for name in files if name.endswith(".yaml") and name[0] not in "_.")


def is_detector(name: str) -> bool:
    return issubclass(hydra.utils.get_class(_compose(name).model._target_), Network)


def untrained(name: str, settings: Sequence[str] = ()) -> tuple[Network, DictConfig]:
    """A detector with random weights, in eval mode, and the training config that it came from."""
    config = _compose(name, settings)
    for key, _ in leaves(plain(config.model)):
        if key.rpartition(".")[2] == "pretrained":
            OmegaConf.update(config.model, key, False)
    return build(config, "model").eval(), config
