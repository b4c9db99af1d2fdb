"""A network as plain data: the classes that it is made of, and their arguments. Checkpoints carry it."""

import inspect
import os
from typing import Any, Self

from torch import nn

_BLUEPRINT = "_blueprint"


class Rebuildable(nn.Module):
    """A module that remembers its constructor's arguments, so that a checkpoint can say how to build it again."""

    _made_with: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, *arguments: Any, **options: Any) -> Self:
        """Notes the arguments here, so that a subclass's constructor has nothing to pass on."""
        module = super().__new__(cls)
        vars(module)["_made_with"] = arguments, options
        return module


def built_from[Module: nn.Module](module: Module, blueprint: dict[str, Any]) -> Module:
    """Note the config that `module` was built from. Its parts then need not be `Rebuildable`."""
    vars(module)[_BLUEPRINT] = blueprint
    return module


def _arguments(module: Rebuildable) -> dict[str, Any]:
    """With the defaults filled in, and the parts made in their place, since a later release may change them."""
    arguments, options = module._made_with
    found = {}
    for name, parameter in inspect.signature(module.__init__).parameters.items():  # type: ignore[misc]
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        found[name], arguments = (arguments[0], arguments[1:]) if arguments else (parameter.default, ())
    if arguments:
        raise TypeError(f"{type(module).__name__} was given arguments that have no name")
    parts = {name: part for name, part in module.named_children() if name in found and isinstance(part, Rebuildable)}
    return found | options | {k: v for k, v in parts.items() if not isinstance((found | options)[k], nn.Module)}


def blueprint_of(value: Any) -> Any:
    """A module in the form of a Hydra config. Raises TypeError if one of its arguments has no such form."""
    match value:
        case nn.Module() if _BLUEPRINT in vars(value):
            return vars(value)[_BLUEPRINT]
        case Rebuildable():
            return {"_target_": f"{type(value).__module__}.{type(value).__qualname__}"} | blueprint_of(
                _arguments(value)
            )
        case dict():
            return {name: blueprint_of(item) for name, item in value.items()}
        case list() | tuple():
            return [blueprint_of(item) for item in value]
        case os.PathLike():
            return os.fspath(value)
        case _ if value is None or type(value) in (str, bool, int, float):
            return value
    raise TypeError(f"its argument of type {type(value).__name__} is neither a plain value nor a Rebuildable module")
