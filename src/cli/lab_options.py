"""What the command lines of `annotate`, `study` and `serve` share. Imports nothing from the extra."""

import argparse
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tellframe.datamodules.errors import TellframeError

if TYPE_CHECKING:
    from flask import Flask
    from pandas import DataFrame

_EXTRA = ("pandas", "statsmodels")


def require_extra() -> None:
    """Say how to install the `lab` extra, if part of it is missing."""
    if missing := [name for name in _EXTRA if find_spec(name) is None]:
        raise TellframeError(
            f"This command needs the `lab` extra ({', '.join(missing)}). "
            "Install it with `pip install '.[lab]'` in tellframe's source folder."
        )


def add_action(actions: Any, name: str, summary: str) -> argparse.ArgumentParser:
    """A subcommand whose first argument is the folder."""
    parser = actions.add_parser(name, help=summary, description=summary)
    parser.add_argument("folder", type=Path, help="holds the clips, and all that people enter")
    return parser


def add_serve(
    actions: Any, name: str = "serve", summary: str = "serve the page until Ctrl+C", port: int = 8360
) -> None:
    """A subcommand with the options that `serve` reads."""
    add_address(add_action(actions, name, summary), port)


def add_address(parser: argparse.ArgumentParser, port: int) -> None:
    """The options that say where a server listens, and whom it lets in."""
    parser.add_argument("--host", default="127.0.0.1", help="any address but loopback needs the link's secret token")
    parser.add_argument("--port", type=int, default=port, help=f"0 takes a free one (default: {port})")
    parser.add_argument("--token", action="store_true", help="require the token on loopback too, as behind a proxy")


def add_progress(actions: Any) -> argparse.ArgumentParser:
    """The `progress` subcommand, with the option that `show_progress` reads."""
    parser = add_action(actions, "progress", "show who has finished what")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="also write it here, or beside a table that differs")
    return parser


def add_withdraw(actions: Any) -> None:
    """The `withdraw` subcommand, which takes one ID."""
    parser = add_action(actions, "withdraw", "delete one person's data, for good")
    parser.add_argument("person", help="their name or ID, as `progress` shows it")


def serve(options: argparse.Namespace, secret: str, make_app: Callable[[str | None], Flask]) -> None:
    """Serve until Ctrl+C. `make_app` is given `secret` as its token, if these options call for one."""
    from tellframe.web import listening, server

    token = server.link_token(secret, options.host, options.token)
    listening.run(listening.listen(make_app(token), options.host, options.port), options.host, token)


def show_progress(options: argparse.Namespace, table: DataFrame) -> None:
    """Print the table without its empty columns, and save it whole if `--csv` is given."""
    from tellframe.keeping import save_table
    from tellframe.lab.tables import as_text, cells

    print(
        f"Nobody has taken part in {options.folder} yet." if table.empty else as_text(table.dropna(axis=1, how="all"))
    )
    if options.csv:
        print(f"The table is in {save_table(options.csv, list(table), cells(table))}")


def parse(parser: argparse.ArgumentParser) -> tuple[argparse.Namespace, list[str]]:
    """The options, and the data set's `name=value` settings, which `prepare` takes anywhere among them."""
    options, settings = parser.parse_known_args()
    if unknown := [s for s in settings if options.action != "prepare" or s.startswith("-") or "=" not in s]:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    require_extra()
    return options, settings
