"""What `init_from` takes from its checkpoint, beside the weights."""

import json
import logging
from collections.abc import Collection, Iterable
from typing import Any

from omegaconf import DictConfig, OmegaConf, open_dict

from tellframe.datamodules.clips.maps import MAP_SOURCES
from tellframe.datamodules.errors import TellframeError
from tellframe.engine.configuration import plain
from tellframe.engine.known_options import leaves
from tellframe.inference.checkpoint import checkpoint_file, read_checkpoint, saved_network, without_start

log = logging.getLogger(__name__)


def option_names(settings: Iterable[str]) -> set[str]:
    """The names in settings such as "+optim.lr=1"."""
    return {setting.lstrip("+~").partition("=")[0] for setting in settings}


def _take_network(config: DictConfig, blueprint: dict[str, Any], typed: Collection[str]) -> None:
    before = plain(config.model)
    if without_start(before) == without_start(blueprint):
        return
    changes = {name: value for name, value in leaves(before, "model.") if name in typed}
    if foreign := changes.keys() - dict(leaves(blueprint, "model.")).keys():
        raise TellframeError(f"The network of init_from, {blueprint['_target_']}, has no option {min(foreign)}.")
    with open_dict(config):
        config.model = without_start(blueprint)
    for name, value in changes.items():
        OmegaConf.update(config, name, value)


def start_from(config: DictConfig, typed: Collection[str]) -> None:
    """Put the network and the preprocessing of `config.init_from`, if any, in the config. `typed` options stay.

    Where no experiment or model is named to say how to train, the checkpoint's optimiser is taken too.
    """
    if not config.init_from or "faces" not in config.data:
        return
    saved = read_checkpoint(path := checkpoint_file(config.init_from))
    card, wanted = saved["tellframe"], {}
    if "${" in json.dumps(card, default=str):  # a config would resolve it
        raise TellframeError(f"{path} holds an interpolation, which no checkpoint of tellframe's does.")
    if "recipe" in card:
        wanted["data"] = card["recipe"] | {"clip_length": card["clip_length"]}
    if "model" not in typed:
        # Built here first, under the rules for checkpoints: a config may name any class, and a stranger's file may not.
        network = saved_network(path, saved)
        _take_network(config, card["model"], typed)
        if "experiment" not in typed:
            how = {"selection": "random", "maps": list(MAP_SOURCES) * network.learns_maps, "augment": {"flip": True}}
            wanted = {"data": wanted.get("data", {}) | how, "optim": card.get("optimisation", {})}
    for name, value in leaves(wanted):
        if not any(name == one or ("." in one and name.startswith(f"{one}.")) for one in typed):
            OmegaConf.update(config, name, value)
    log.info(f"Starting from {config.init_from}: {config.model._target_.rpartition('.')[2]} at {config.data.size} px")
