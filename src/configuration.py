"""Runs a command under Hydra, with short messages for what users get wrong."""

import difflib
import inspect
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import hydra
from hydra.errors import HydraException, InstantiationException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException
from submitit.core.utils import UncompletedJobError

from tellframe.cli import as_command
from tellframe.datamodules.errors import TellframeError

_CONFIGS = "tellframe.configs"
_PATH_OPTION = re.compile(
    r"(\+{0,2}(?:checkpoint|runs?_dir|[\w.]+\.(?:root|cache|manifest|annotations|\w+_dir|\w+_from)))=(.+)"
)


def _quoted(path: str) -> str:
    if "${" in path and Path(path).expanduser().exists():  # a file's name, and not an interpolation
        path = path.replace("${", "\\${")
    return "'" + path.replace("'", "\\'") + "'"


def _for_hydra(argument: str, sweeping: bool) -> str:
    """Paths may hold spaces, brackets and accents, and any of Lightning's options needs no `+`."""
    if re.match(r"trainer\.\w+=", argument):
        return f"++{argument}"
    if (match := _PATH_OPTION.fullmatch(argument)) and match[2][0] not in "'\"" and match[2] != "null":
        paths = match[2].split(",") if sweeping else [match[2]]
        return f"{match[1]}=" + ",".join(map(_quoted, paths))
    return argument


def for_trials(arguments: Sequence[str]) -> list[str]:
    """In a sweep, a single run_dir is the folder that holds the trials, each in a folder named for its settings."""
    arguments = [re.sub(r"^run_dir=(?!null$|.*,|.*\$\{)", "runs_dir=", argument) for argument in arguments]
    if not any(argument.startswith("runs_dir=") for argument in arguments):
        # Beside another setting, because Hydra's parser takes no flag between two of them.
        place = next((i for i, argument in enumerate(arguments) if re.match(r"[+~\w][^=]*=", argument)), 0)
        arguments.insert(place, "runs_dir=runs/sweeps/${name}")
    return arguments


def leaves(node: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The dotted names and values of a nested dict."""
    for key, value in node.items():
        yield from (leaves(value, f"{prefix}{key}.") if isinstance(value, dict) else [(f"{prefix}{key}", value)])


def _no_such_option(name: str, known: list[str], hint: str) -> TellframeError:
    close = difflib.get_close_matches(name, known, n=3)
    return TellframeError(f"There is no option {name}. " + (f"Did you mean {' or '.join(close)}?" if close else hint))


def _explain(error: Exception, config_name: str, arguments: Sequence[str]) -> TellframeError:
    if isinstance(error, MissingMandatoryValue):
        return TellframeError(f"{error.full_key} is not set. Add {error.full_key}=... to the command.")
    if isinstance(error, MissingConfigException) and error.options:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        choices = ", ".join(option for option in error.options if not option.startswith("_"))
        return TellframeError(f"There is no {group} called {name!r}. Choose from: {choices}.")
    if match := re.match(r"Could not override '([\w.]+)'", str(error)):
        groups = [argument for argument in arguments if re.match(r"(experiment|data|model)=\w+$", argument)]
        with hydra.initialize_config_module(_CONFIGS, version_base="1.3"):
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
    plain(config[name])  # names an option that is not set
    try:
        return hydra.utils.instantiate(config[name], _convert_="all")
    except InstantiationException as error:
        if isinstance(error.__cause__, TellframeError):
            raise error.__cause__ from None
        raise TellframeError(f"The {name} cannot be built from these settings: {error.__cause__ or error}") from None


def compose(config_name: str, settings: Sequence[str]) -> DictConfig:
    """The config that a command would get from these settings."""
    try:
        with hydra.initialize_config_module(_CONFIGS, version_base="1.3"):
            return hydra.compose(config_name, [_for_hydra(setting, sweeping=False) for setting in settings])
    except (HydraException, OmegaConfBaseException) as error:
        raise _explain(error, config_name, settings) from None


def run_with_hydra(config_name: str, task: Callable[[DictConfig], Any]) -> None:
    sweeping = bool({"-m", "--multirun", "hydra.mode=MULTIRUN"} & set(sys.argv))
    if sweeping:
        sys.argv[1:] = for_trials(sys.argv[1:])
    elif any(a.startswith("hydra/launcher=") for a in sys.argv) and not any(a.startswith("-") for a in sys.argv):
        sys.exit("error: Hydra uses a launcher only with --multirun. Add -m, even for a single job.")
    sys.argv[1:] = [_for_hydra(argument, sweeping) for argument in sys.argv[1:]]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises its errors, where it would print them
    if not sweeping:
        task = as_command()(task)  # or Hydra would put a line of its own before our message
    with as_command():
        try:
            hydra.main(f"pkg://{_CONFIGS}", config_name, version_base="1.3")(task)()
        except (HydraException, OmegaConfBaseException) as error:
            raise _explain(error, config_name, sys.argv) from None
        except UncompletedJobError as error:
            raise TellframeError(f"A job failed. Put its cause right and run the same command.\n{error}") from None
