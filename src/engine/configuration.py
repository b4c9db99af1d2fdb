"""From settings to a config, and from a config to objects, with short messages for what users get wrong."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, override

import hydra
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.plugins import Plugins
from hydra.errors import HydraException, MissingConfigException
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from tellframe.datamodules.errors import TellframeError
from tellframe.engine.known_options import CONFIGS, hint_for, leaves, no_such_option, refuse_unread
from tellframe.engine.several_config import several_arguments
from tellframe.plugins import config_folders

if TYPE_CHECKING:
    from tellframe.datamodules.options import Options

_OWN = "tellframe"  # the default protocol
_PATH_OPTION = re.compile(
    r"(\+{0,2}(?:checkpoint|init_from|runs?_dir|[\w.-]+\.(?:root|cache|manifest|annotations|\w+_dir|\w+_from)))=(.+)"
)


class PluginConfigs(SearchPathPlugin):
    """Has Hydra look in each plugin's `configs` folder, after ours."""

    @override
    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        for name, folder in config_folders().items():
            search_path.append(name, f"file://{folder}")


Plugins.instance().register(PluginConfigs)


def _quoted(path: str) -> str:
    if "${" in path and Path(path).expanduser().exists():  # a file's name, and not an interpolation
        path = path.replace("${", "\\${")
    return "'" + path.replace("'", "\\'") + "'"


def for_hydra(argument: str, sweeping: bool) -> str:
    """Paths may hold spaces, brackets and accents, and Lightning's options and `data.sets` need no `+`."""
    if re.match(r"trainer\.\w+=", argument):
        return f"++{argument}"
    if re.match(r"data\.sets[.=]", argument):
        argument = f"++{argument}"
    if (match := _PATH_OPTION.fullmatch(argument)) and match[2][0] not in "'\"" and match[2] != "null":
        paths = match[2].split(",") if sweeping else [match[2]]
        return f"{match[1]}=" + ",".join(map(_quoted, paths))
    return argument


def explain(error: Exception, config_name: str, arguments: Sequence[str]) -> TellframeError:
    """Hydra's error as a short message with the remedy."""
    if isinstance(error, MissingMandatoryValue):
        return TellframeError(f"{error.full_key} is not set. Add {error.full_key}=... to the command.")
    if isinstance(error, MissingConfigException) and error.options:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        choices = ", ".join(option for option in error.options if not option.startswith("_"))
        return TellframeError(f"There is no {group} called {name!r}. Choose from: {choices}.")
    if match := re.match(r"Could not override '([\w.]+)'", str(error)):
        groups = [
            argument for argument in arguments if re.match(r"(experiment|data|model|callbacks)=[\w,\[\]]+$", argument)
        ]
        with hydra.initialize_config_module(CONFIGS):
            config = hydra.compose(
                config_name, [re.sub(r"=(\w+),.*", r"=\1", g) for g in groups if not g.startswith(f"{match[1]}=")]
            )
        known = [name for name, _ in leaves(OmegaConf.to_container(config))] + ["experiment", "data", "model"]
        return no_such_option(match[1], known, hint_for(match[1]))
    return TellframeError(f"{str(error).splitlines()[0]}\nOptions are written name=value, and --help lists them.")


def plain(node: DictConfig) -> Any:
    """A config as dicts and lists, with its interpolations resolved."""
    return OmegaConf.to_container(node, resolve=True, throw_on_missing=True)


def options_in[Kind: Options](node: DictConfig, kind: type[Kind]) -> Kind:
    """Those of the node's options that `kind` has, checked."""
    values = {name: node[name] for name in kind.model_fields if name in node}
    return kind(**{name: plain(value) if OmegaConf.is_config(value) else value for name, value in values.items()})


def build(config: DictConfig, name: str) -> Any:
    """The object that `config[name]` describes."""
    node = plain(config[name])  # names an option that is not set
    several = name == "data" and isinstance(node.get("sets"), dict)
    settings = leaves(node := several_arguments(node) if several else node, ".")
    # The config is the user's own, so it may name any package. A checkpoint may not, and is never built here.
    packages = [f"{value.partition('.')[0]}.*" for key, value in settings if key.endswith("._target_")]
    more = {"protocol": config.protocol} if name == "data" and config.get("protocol", _OWN) != _OWN else {}
    try:
        return hydra.utils.instantiate(
            node if several else config[name], **more, _convert_="all", _execution_whitelist_=packages
        )
    except TellframeError:
        raise
    except Exception as error:  # a constructor may refuse its arguments in any way
        raise TellframeError(f"The {name} cannot be built from these settings: {error}") from None


def compose(config_name: str, settings: Sequence[str]) -> DictConfig:
    """The config that a command would get from these settings."""
    try:
        with hydra.initialize_config_module(CONFIGS):
            config = hydra.compose(config_name, [for_hydra(setting, sweeping=False) for setting in settings])
    except (HydraException, OmegaConfBaseException) as error:
        raise explain(error, config_name, settings) from None
    refuse_unread(config, config_name)
    return config
