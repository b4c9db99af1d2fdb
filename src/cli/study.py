"""`tellframe study`: runs and analyses a real-or-fake viewer study."""

import argparse
from importlib.resources import files
from pathlib import Path

from tellframe.cli.lab_options import add_action, add_serve, parse
from tellframe.lab.database import Database


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tellframe study", description="Run and analyse a real-or-fake viewer study.")
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("example", help="print a config that explains each setting")
    prepare = add_action(actions, "prepare", "make the clips: FOLDER CONFIG data=NAME data.root=DIR")
    prepare.add_argument("config", type=Path, help="a YAML file, like the one that `example` prints")
    add_serve(actions)
    add_action(actions, "analyze", "write the tables and the plot to FOLDER/results")
    return parser


def main() -> None:
    options, settings = parse(_parser())
    if options.action == "example":
        print((files("tellframe.lab") / "example.yaml").read_text(encoding="utf-8"), end="")
        return
    database = Database(options.folder, "study")
    if options.action == "prepare":
        from tellframe.lab.design import Design

        design = Design.read(options.config)  # before the seconds that torch takes to import
        from tellframe.lab.face_clips import open_data
        from tellframe.lab.stimuli import prepare

        tests = [
            stimulus for stimulus in prepare(database, design, open_data(settings)).stimuli if stimulus.kind == "test"
        ]
        if design.conditions != ["unaided"]:
            reals, fakes = (sum(s.flagged for s in tests if s.label == label) for label in (0, 1))
            print(f"The aids go on {fakes} fakes and {reals} reals, of {design.videos_per_class} each.")
        print(f"{len(tests)} videos are ready. Next: tellframe study serve {options.folder}")
    elif options.action == "serve":
        from tellframe.lab.server import link_token, serve
        from tellframe.lab.study_app import study_app

        token = link_token(database, options.host, options.token)
        serve(study_app(database, token), options.host, options.port, token)
    else:
        from tellframe.lab.study_results import analyze

        analyze(database, options.folder / "results")
