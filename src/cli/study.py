"""`tellframe study`: runs and analyses a real-or-fake viewer study."""

import argparse
import shlex
from functools import partial
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from tellframe.cli.lab_options import add_action, add_progress, add_serve, add_withdraw, parse, serve, show_progress
from tellframe.datamodules.errors import TellframeError
from tellframe.lab.database import Database


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tellframe study", description="Run and analyse a real-or-fake viewer study.")
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("example", help="print a config that explains each setting")
    prepare = add_action(actions, "prepare", "make the clips: FOLDER CONFIG data=NAME data.root=DIR")
    prepare.add_argument("config", type=Path, help="a YAML file, like the one that `example` prints")
    add_serve(actions, "preview", "try the study as a participant would, and store nothing", port=8361)
    add_serve(actions)
    add_progress(actions)
    analyze = add_action(actions, "analyze", "write the tables and the plot to FOLDER/results, or beside other results")
    analyze.add_argument(
        "--min-answered",
        type=float,
        default=0.8,
        metavar="SHARE",
        help="leave out those who answered less of their test trials (default: 0.8)",
    )
    add_withdraw(actions)
    return parser


def _prepare(database: Database, config: Path, settings: list[str]) -> None:
    from tellframe.lab.design import Design

    design = Design.read(config)  # before the seconds that torch takes to import
    from tellframe.lab.face_clips import open_data
    from tellframe.lab.stimuli import prepare

    study, folder = prepare(database, design, open_data(settings)), shlex.quote(str(database.folder))
    if design.conditions != ["unaided"]:
        reals, fakes = (sum(stimulus.flagged for stimulus in study.of("test", label)) for label in (0, 1))
        print(f"The aids go on {fakes} fakes and {reals} reals, of {design.videos_per_class} each.")
    print(f"{2 * design.videos_per_class} videos are ready. Try them with: tellframe study preview {folder}")
    print(f"Next: tellframe study serve {folder}")


def main() -> None:
    """Run the action that the command line names. Each imports only what it needs."""
    options, settings = parse(_parser())
    if options.action == "example":
        print((files("tellframe.lab") / "example.yaml").read_text(encoding="utf-8"), end="")
        return
    database = Database(options.folder, "study")
    match options.action:
        case "prepare":
            _prepare(database, options.config, settings)
        case "preview":
            from tellframe.lab.study_app import study_app

            with TemporaryDirectory() as scratch:
                (preview := Database(Path(scratch), "study")).create()
                serve(options, preview.token, partial(study_app, database, preview=preview))
        case "serve":
            from tellframe.lab.study_app import study_app

            serve(options, database.token, partial(study_app, database))
        case "progress":
            from tellframe.lab.progress import viewers

            show_progress(options, viewers(database))
        case "analyze":
            if not 0 <= options.min_answered <= 1:
                raise TellframeError(f"--min-answered must be a share from 0 to 1, not {options.min_answered:g}.")
            from tellframe.lab.study_results import analyze

            analyze(database, options.folder / "results", options.min_answered)
        case "withdraw":
            from tellframe.lab.withdrawal import withdraw

            withdraw(database, options.person)
