"""The `tellframe` command. It imports a command only when that is run, so that help is instant."""

import argparse
import importlib
import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.memory import reuse_freed_memory

COMMANDS = {
    "train": ("train", "train a detector and test it: experiment=NAME data.root=DIR"),
    "prepare": ("prepare", "find and store a data set's faces: data=NAME data.root=DIR"),
    "evaluate": ("evaluate", "score a data set: checkpoint=FILE data=NAME data.root=DIR"),
    "detect": ("detect_command", "is this video forged? VIDEO... --checkpoint FILE [--report DIR]"),
    "caricature": ("caricature", "amplify a fake's artifacts: VIDEO --checkpoint FILE --out FILE"),
    "profile": ("profiling", "each model's parameters, Multi-Adds and speed"),
    "audit": ("audit", "check a data set for leaks and shortcuts: data=NAME data.root=DIR"),
    "reproduce": ("reproduce", "run the jobs for one of the papers' tables"),
    "compare": ("compare", "test whether two runs differ on the same videos"),
    "analyze": ("analyze", "entropies, correlations and motion, as in the ADA-FInfer paper"),
    "search": ("search", "search settings with Optuna, with no network"),
    "rank": ("rank", "rank a sweep's trials on validation"),
    "dashboard": ("dashboard", "create the W&B dashboard in your project"),
    "annotate": ("annotate", "collect artifact maps painted by people"),
    "study": ("study", "run and analyse a real-or-fake viewer study"),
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


def set_up_for_examining() -> None:
    """Changes to the whole process, which a command may make and the Python API may not."""
    reuse_freed_memory()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))  # so that the faces on disk are deleted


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
        # Hydra and each command's parser read sys.argv, and must not see the command's name.
        sys.argv[:2] = [str(module.__file__)]
        module.main()
