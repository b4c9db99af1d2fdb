"""The `tellframe` command. It imports a command only when that is run, so that help is instant."""

import argparse
import importlib
import sys

from tellframe.process import as_command

COMMANDS = {
    "serve": "check videos and photographs in your browser, on this machine",
    "train": "train a detector and test it: experiment=NAME data.root=DIR",
    "prepare": "find and store a data set's faces: data=NAME data.root=DIR",
    "evaluate": "score a data set: checkpoint=FILE data=NAME data.root=DIR",
    "calibrate": "fit thresholds on your own videos: CHECKPOINT data.root=DIR --out FILE",
    "export": "write a detector for the hub or for torch.export: CHECKPOINT OUT",
    "detect": "is this video forged? VIDEO... --checkpoint FILE [--report DIR]",
    "caricature": "amplify a fake's artifacts: VIDEO --checkpoint FILE --out FILE",
    "profile": "each model's parameters, Multi-Adds and speed",
    "audit": "check a data set for leaks and shortcuts: data=NAME data.root=DIR",
    "reproduce": "run the jobs for one of the papers' tables",
    "table": "any checkpoints against any data sets: CHECKPOINT... --data NAME=DIR",
    "compare": "test whether two runs, or a run and another tool's scores, differ",
    "review": "a run's page: worst errors, scores by method, an embedding plot",
    "analyze": "entropies, correlations and motion, as in the ADA-FInfer paper",
    "search": "search settings with Optuna, with no network",
    "rank": "rank a sweep's trials on validation",
    "dashboard": "create the W&B dashboard in your project",
    "annotate": "collect artifact maps painted by people",
    "study": "run and analyse a real-or-fake viewer study",
}


def main() -> None:
    """Run the command that `sys.argv` names."""
    listing = "\n".join(f"  {name:<12}{summary}" for name, summary in COMMANDS.items())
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
        module = importlib.import_module(f"tellframe.cli.{command}")
        # Hydra and each command's parser read sys.argv, and must not see the command's name.
        sys.argv[:2] = [str(module.__file__)]
        module.main()
