"""Public names that are imported on first use: `--help` must not wait for torch, nor `detect` for Lightning."""

import ast
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any


def on_first_use(package: str) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`. Each name in `__all__` comes from its import under TYPE_CHECKING."""
    module = sys.modules[package]

    def find(name: str) -> Any:
        if name not in module.__all__:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        source = module.__spec__.loader.get_source(package)  # type: ignore[union-attr]
        imports = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.ImportFrom))
        homes = {alias.name: str(node.module) for node in imports for alias in node.names}
        setattr(module, name, found := getattr(import_module(homes[name]), name))
        return found

    return find, lambda: sorted({*vars(module), *module.__all__})
