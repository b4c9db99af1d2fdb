"""Which options exist, and what they are by default. Both come from the config files and from constructors."""

import dataclasses
import difflib
import inspect
import pkgutil
import re
from collections.abc import Collection, Iterator
from functools import cache
from importlib import resources
from typing import Any

from omegaconf import DictConfig, OmegaConf

from tellframe.datamodules.errors import TellframeError

CONFIGS = "tellframe.configs"
COMMANDS = ("train", "evaluate", "analyze", "audit", "prepare")
_GROUPS = ("data", "model", "trainer", "callbacks")
_HYDRAS_OWN = ("_target_", "_args_", "_partial_", "_recursive_", "_convert_")


def leaves(node: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The dotted names and values of a nested dict."""
    for key, value in node.items():
        yield from (leaves(value, f"{prefix}{key}.") if isinstance(value, dict) else [(f"{prefix}{key}", value)])


@cache
def _file(name: str) -> dict[str, Any]:
    """A file's own settings, with those of the top-level files that it lists and the names of its groups."""
    own: Any = OmegaConf.to_container(OmegaConf.create((resources.files(CONFIGS) / f"{name}.yaml").read_text()))
    listed: dict[str, Any] = {}
    for entry in own.pop("defaults", []):
        if isinstance(entry, dict):
            listed |= {group: {} for group in entry if group in _GROUPS}
        elif entry != "_self_":
            listed |= _file(entry)
    return listed | own


def _parameters(function: Any) -> dict[str, Any]:
    """By name, each one's default. The name "**" stands for any other."""
    # Of a class, `signature` would read a `__new__` that takes anything.
    signature = inspect.signature(function.__init__ if inspect.isclass(function) else function)
    found = {
        "**" if parameter.kind is parameter.VAR_KEYWORD else name: parameter.default
        for name, parameter in signature.parameters.items()
        if name != "self" and parameter.kind is not parameter.VAR_POSITIONAL
    }
    for field in dataclasses.fields(function) if dataclasses.is_dataclass(function) else ():
        if callable(field.default_factory) and field.name in found:
            found[field.name] = field.default_factory()
    return found


def parameters_of(target: str, prefix: str) -> dict[str, Any]:
    """The parameters and defaults of the `_target_` that a config has under `prefix`."""
    try:
        found = pkgutil.resolve_name(target)
    except Exception as error:  # another's module may fail in any way
        raise TellframeError(f"{prefix}_target_ is {target!r}, which cannot be imported: {error}") from None
    return _parameters(found)


def _constructors(node: Any, prefix: str = "") -> Iterator[tuple[str, dict[str, Any], dict[str, Any]]]:
    """The dotted prefix, the settings and the constructor's parameters of each part of a config with a `_target_`."""
    if not isinstance(node, dict):
        return
    if "_target_" in node:
        yield prefix, node, parameters_of(node["_target_"], prefix)
    for key, value in node.items():
        yield from _constructors(value, f"{prefix}{key}.")


def default_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """By dotted name, the value that an option has when nobody chooses it. The `settings` say which classes count."""
    found: dict[str, Any] = {}
    for prefix, _, parameters in _constructors(settings):
        found |= leaves(parameters, prefix)
    for command in COMMANDS:
        found |= leaves(_file(command))
    found |= leaves({"data": _file("data/_base"), "trainer": _file("trainer/auto")})
    del found["name"]  # each command has its own
    return found


def no_such_option(name: str, known: Collection[str], hint: str = "--help lists them.") -> TellframeError:
    """The error for an option that does not exist, with the nearest names that do."""
    parent, _, last = name.rpartition(".")
    others = [other for other in known if other != name and not other.endswith(_HYDRAS_OWN)]
    beside = {other.rpartition(".")[2]: other for other in others if other.rpartition(".")[0] == parent}
    close = [other for other in others if other.rpartition(".")[2] == last]  # the right name in the wrong place
    close += [beside[other] for other in difflib.get_close_matches(last, beside)]
    close = close[:3] or difflib.get_close_matches(name, others, cutoff=0.75)
    return TellframeError(f"There is no option {name}. " + (f"Did you mean {' or '.join(close)}?" if close else hint))


def hint_for(name: str) -> str:
    """What to say of an unknown option that resembles no other."""
    if readers := [command for command in COMMANDS if name in _file(command)]:
        return f"Only {' and '.join(readers)} {'read' if readers[1:] else 'reads'} it."
    return "--help lists them."


def refuse_unread(config: DictConfig, command: str) -> None:
    """Hydra accepts any setting that has a `+` or stands in a file. One that nothing would read is an error."""
    settings: Any = OmegaConf.to_container(config)
    known = {name for name, _ in leaves(_file(command))} | {"experiment"}
    known |= {group for group in _GROUPS if group in _file(command)}
    built = list(_constructors({group: settings.get(group) for group in _GROUPS if group in known}))
    if "trainer" in known and "trainer" in settings:
        from lightning import Trainer  # late, so that --help does not wait for torch

        built.append(("trainer.", settings["trainer"], _parameters(Trainer)))
    open_ended: list[str] = []  # below these, the settings are a constructor's own business
    for prefix, given, parameters in built:
        tables = _file("data/_base") if prefix == "data." else {}
        for key in [*_HYDRAS_OWN, *parameters, *(given if "**" in parameters else ())]:
            if isinstance(tables.get(key), dict):
                known |= {name for name, _ in leaves(tables[key], f"{prefix}{key}.")}
            elif key not in tables and isinstance(given.get(key), dict) and "_target_" not in given[key]:
                open_ended.append(f"{prefix}{key}.")
            known.add(f"{prefix}{key}")
    flat = dict(leaves(settings))
    interpolated = set(re.findall(r"[\w.]+", " ".join(str(value) for value in flat.values() if "${" in str(value))))
    for name, value in flat.items():
        if value is None and re.fullmatch(r"callbacks\.\w+", name):
            continue  # switched off
        if name not in known and name not in interpolated and not name.startswith(tuple(open_ended)):
            if (callback := ".".join(name.split(".")[:2])).startswith(
                "callbacks."
            ) and f"{callback}._target_" not in flat:
                raise TellframeError(f"{callback} needs a _target_, as in +{callback}._target_=my_package.MyCallback.")
            raise no_such_option(name, sorted(known), hint_for(name))
