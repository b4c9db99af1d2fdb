"""From settings to a config, and from a config to objects, with short messages for what users get wrong."""

import difflib
import inspect
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import hydra
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from tellframe.datamodules.errors import TellframeError

CONFIGS = "tellframe.configs"
_PATH_OPTION = re.compile(
    r"(\+{0,2}(?:checkpoint|runs?_dir|[\w.]+\.(?:root|cache|manifest|annotations|\w+_dir|\w+_from)))=(.+)"
)


def _quoted(path: str) -> str:
    if "${" in path and Path(path).expanduser().exists():  # a file's name, and not an interpolation
        path = path.replace("${", "\\${")
    return "'" + path.replace("'", "\\'") + "'"


def for_hydra(argument: str, sweeping: bool) -> str:
    """Paths may hold spaces, brackets and accents, and any of Lightning's options needs no `+`."""
    if re.match(r"trainer\.\w+=", argument):
        return f"++{argument}"
    if (match := _PATH_OPTION.fullmatch(argument)) and match[2][0] not in "'\"" and match[2] != "null":
        paths = match[2].split(",") if sweeping else [match[2]]
        return f"{match[1]}=" + ",".join(map(_quoted, paths))
    return argument


def leaves(node: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The dotted names and values of a nested dict."""
    for key, value in node.items():
        yield from (leaves(value, f"{prefix}{key}.") if isinstance(value, dict) else [(f"{prefix}{key}", value)])


def _no_such_option(name: str, known: list[str], hint: str) -> TellframeError:
    close = difflib.get_close_matches(name, known, n=3)
    return TellframeError(f"There is no option {name}. " + (f"Did you mean {' or '.join(close)}?" if close else hint))


def explain(error: Exception, config_name: str, arguments: Sequence[str]) -> TellframeError:
    if isinstance(error, MissingMandatoryValue):
        return TellframeError(f"{error.full_key} is not set. Add {error.full_key}=... to the command.")
    if isinstance(error, MissingConfigException) and error.options:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        choices = ", ".join(option for option in error.options if not option.startswith("_"))
        return TellframeError(f"There is no {group} called {name!r}. Choose from: {choices}.")
    if match := re.match(r"Could not override '([\w.]+)'", str(error)):
        groups = [argument for argument in arguments if re.match(r"(experiment|data|model)=\w+$", argument)]
        with hydra.initialize_config_module(CONFIGS):
            config = hydra.compose(config_name, [g for g in groups if not g.startswith(f"{match[1]}=")])
        known = [name for name, _ in leaves(OmegaConf.to_container(config))] + ["experiment", "data", "model"]
        return _no_such_option(match[1], [name for name in known if name != match[1]], "--help lists them.")
    return TellframeError(f"{str(error).splitlines()[0]}\nOptions are written name=value, and --help lists them.")


def check_options(prefix: str, given: DictConfig, function: Callable[..., Any]) -> None:
    known = [f"{prefix}.{name}" for name in inspect.signature(function).parameters]
    for name in (f"{prefix}.{key!s}" for key in given):
        if name not in known:
            raise _no_such_option(name, known, f"The options are those of {function.__name__}.")


def plain(node: DictConfig) -> Any:
    return OmegaConf.to_container(node, resolve=True, throw_on_missing=True)


def build(config: DictConfig, name: str) -> Any:
    """The object that `config[name]` describes."""
    settings = leaves(plain(config[name]), ".")  # names an option that is not set
    # The config is the user's own, so it may name any package. A checkpoint may not, and is never built here.
    packages = [f"{value.partition('.')[0]}.*" for key, value in settings if key.endswith("._target_")]
    try:
        return hydra.utils.instantiate(config[name], _convert_="all", _execution_whitelist_=packages)
    except TellframeError:
        raise
    except Exception as error:  # a constructor may refuse its arguments in any way
        raise TellframeError(f"The {name} cannot be built from these settings: {error}") from None


def compose(config_name: str, settings: Sequence[str]) -> DictConfig:
    """The config that a command would get from these settings."""
    try:
        with hydra.initialize_config_module(CONFIGS):
            return hydra.compose(config_name, [for_hydra(setting, sweeping=False) for setting in settings])
    except (HydraException, OmegaConfBaseException) as error:
        raise explain(error, config_name, settings) from None
