"""Turns the `data.sets` that a user types into the arguments of `Several`."""

import re
from importlib import resources
from importlib.resources.abc import Traversable
from typing import Any

from omegaconf import OmegaConf

from tellframe.datamodules.errors import TellframeError
from tellframe.engine.known_options import CONFIGS, no_such_option, parameters_of
from tellframe.plugins import config_folders

_NOT_MEMBERS = ("several", "synthetic_motion")
_OURS = ("data", "weight", "use")


def _kinds() -> dict[str, Traversable]:
    folders = [*config_folders().values(), resources.files(CONFIGS)]
    files = (file for folder in folders if (folder / "data").is_dir() for file in (folder / "data").iterdir())
    return {file.name.removesuffix(".yaml"): file for file in files if file.name.endswith(".yaml")}


def _own_settings(kind: str, kinds: dict[str, Traversable]) -> dict[str, Any]:
    """What the data set's file says, and the files that it builds on, but for the options of every data set."""
    own: Any = OmegaConf.to_container(OmegaConf.create(kinds[kind].read_text()))
    inherited: dict[str, Any] = {}
    for other in own.pop("defaults", []):
        if isinstance(other, str) and other in kinds and other != "_base":
            inherited |= _own_settings(other, kinds)
    return inherited | own


def _member(name: str, typed: Any, kinds: dict[str, Traversable]) -> dict[str, Any]:
    from tellframe.datamodules.sets.several import SHARED_OPTIONS  # late, so that --help does not wait for torch

    if not (isinstance(typed, dict) and re.fullmatch(r"[\w-]+", name)):
        raise TellframeError(f"data.sets.{name} must be a word, with settings such as data.sets.{name}.root=DIR.")
    choices = sorted(kind for kind in kinds if kind[0] != "_" and kind not in _NOT_MEMBERS)
    kind = typed.get("data", "manifest" if "manifest" in typed else name)
    if "_target_" not in typed and kind not in choices:
        raise TellframeError(f"Say what {name} is: set data.sets.{name}.data to one of {', '.join(choices)}.")
    usual = {} if "_target_" in typed else _own_settings(kind, kinds)
    settings = {key: value for key, value in usual.items() if key not in SHARED_OPTIONS}
    settings |= {key: value for key, value in typed.items() if key not in _OURS}
    prefix = f"data.sets.{name}."
    known = [*parameters_of(settings["_target_"], prefix), *_OURS, "_target_"]
    if unknown := [key for key in settings if key not in known and "**" not in known]:
        raise no_such_option(prefix + unknown[0], [prefix + key for key in known], f"It is not one of {kind}'s.")
    if unset := [key for key, value in ({"root": "???"} | settings).items() if value == "???"]:
        raise TellframeError(f"{prefix}{unset[0]} is not set. Add {prefix}{unset[0]}=... to the command.")
    return settings


def several_arguments(data: dict[str, Any]) -> dict[str, Any]:
    """The config `data`, with a `_target_` for each set. One that is set to null is left out."""
    kinds, typed = _kinds(), {str(name): settings for name, settings in data["sets"].items() if settings is not None}
    return data | {
        "sets": {name: _member(name, settings, kinds) for name, settings in typed.items()},
        "weights": {name: settings["weight"] for name, settings in typed.items() if "weight" in settings},
        "use": {name: settings["use"] for name, settings in typed.items() if "use" in settings},
    }
