"""Other people's packages, which bring networks, data sets, callbacks and their configs.

A package registers one module under the entry point group `tellframe.plugins`. The folder `configs` in that package
joins ours, and a checkpoint may name the package's own networks that the module imports.
"""

from importlib import import_module
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from tellframe.datamodules.errors import TellframeError

GROUP = "tellframe.plugins"


def _package(module: str) -> str:
    return module.partition(".")[0]


def config_folders() -> dict[str, Path]:
    """By the plugin's name. Nothing is imported, so a plugin slows or breaks only the commands that use it."""
    return {
        plugin.name: folder
        for plugin in entry_points(group=GROUP)
        if (spec := find_spec(_package(plugin.module)))
        for place in spec.submodule_search_locations or ()
        if (folder := Path(place) / "configs").is_dir()
    }


def _load(module: str) -> ModuleType:
    try:
        return import_module(module)
    except Exception as error:  # another's module may fail in any way
        raise TellframeError(f"The plugin {module} cannot be imported: {error!r}") from error


def registered_class(target: str) -> type | None:
    """The class of this dotted name that a plugin exports, if any. No module that `target` names is imported."""
    for plugin in entry_points(group=GROUP):
        if _package(plugin.module) == _package(target):
            for name, kind in vars(_load(plugin.module)).items():
                ours = isinstance(kind, type) and _package(kind.__module__) == _package(target)
                if ours and target in (f"{kind.__module__}.{kind.__qualname__}", f"{plugin.module}.{name}"):
                    return kind
    return None
