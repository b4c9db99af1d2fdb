"""The `tellframe` command. It imports a command only when that is run, so that help is instant."""

import argparse
import importlib
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tellframe.datamodules.errors import TellframeError

COMMANDS = {
    "train": ("train", "train a detector and test it: experiment=NAME data.root=DIR"),
    "prepare": ("prepare", "find and store a data set's faces: data=NAME data.root=DIR"),
    "evaluate": ("evaluate", "score a data set: checkpoint=FILE data=NAME data.root=DIR"),
    "detect": ("detect_command", "is this video forged? VIDEO... --checkpoint FILE [--report DIR]"),
    "caricature": ("caricature", "amplify a fake's artifacts: VIDEO --checkpoint FILE --out FILE"),
    "profile": ("profiling", "each model's parameters, Multi-Adds and speed"),
}


@contextmanager
def as_command() -> Iterator[None]:
    """Show our log on standard error, and turn errors that the user can put right into a message."""
    logger = logging.getLogger("tellframe")
    if not logger.handlers:
        logger.addHandler(logging.StreamHandler())
        logger.setLevel(logging.INFO)
        logger.propagate = False
    try:
        yield
    except (TellframeError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def main() -> None:
    listing = "\n".join(f"  {name:<12}{summary}" for name, (_, summary) in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="tellframe",
        usage="tellframe COMMAND ...",
        description=f"Detect deepfake videos, and show why.\n\ncommands:\n{listing}",
        epilog="`tellframe COMMAND --help` lists a command's options.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=COMMANDS, help=argparse.SUPPRESS)
    command = parser.parse_args(sys.argv[1:2] or ["--help"]).command
    with as_command():
        module = importlib.import_module(f"tellframe.{COMMANDS[command][0]}")
        # Lightning starts further ranks from sys.argv, which must therefore run the command by itself.
        sys.argv[:2] = [str(module.__file__)]
        module.main()
