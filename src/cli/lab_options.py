"""What the command lines of `annotate` and `study` share. Imports nothing from the extra."""

import argparse
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tellframe.datamodules.errors import TellframeError

_EXTRA = ("flask", "pandas", "pydantic", "statsmodels", "waitress")


def require_extra() -> None:
    if missing := [name for name in _EXTRA if find_spec(name) is None]:
        raise TellframeError(
            f"This command needs the `lab` extra ({', '.join(missing)}). "
            "Install it with `pip install '.[lab]'` in tellframe's source folder."
        )


def add_action(actions: Any, name: str, summary: str) -> argparse.ArgumentParser:
    parser = actions.add_parser(name, help=summary, description=summary)
    parser.add_argument("folder", type=Path, help="holds the clips, and all that people enter")
    return parser


def add_serve(actions: Any) -> None:
    parser = add_action(actions, "serve", "serve the page until Ctrl+C")
    parser.add_argument("--host", default="127.0.0.1", help="any address but loopback needs the link's secret token")
    parser.add_argument("--port", type=int, default=8360, help="0 takes a free one (default: 8360)")
    parser.add_argument("--token", action="store_true", help="require the token on loopback too, as behind a proxy")


def parse(parser: argparse.ArgumentParser) -> tuple[argparse.Namespace, list[str]]:
    """The options, and the data set's `name=value` settings, which `prepare` takes anywhere among them."""
    options, settings = parser.parse_known_args()
    if unknown := [s for s in settings if options.action != "prepare" or s.startswith("-") or "=" not in s]:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    require_extra()
    return options, settings
