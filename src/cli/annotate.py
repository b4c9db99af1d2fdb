"""`tellframe annotate`: collects artifact maps painted by people."""

import argparse
import shlex
from functools import partial
from pathlib import Path

from tellframe.cli.lab_options import add_action, add_progress, add_serve, add_withdraw, parse, serve, show_progress
from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.index import SPLITS
from tellframe.lab.database import Database


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tellframe annotate", description="Collect artifact maps painted by people.")
    actions = parser.add_subparsers(dest="action", required=True)
    prepare = add_action(actions, "prepare", "choose the fakes to show: FOLDER data=NAME data.root=DIR")
    prepare.add_argument("--hardest", type=Path, metavar="CSV", help="a run's predictions.csv: take the lowest p_fake")
    prepare.add_argument("--closest", type=Path, metavar="CSV", help="a study's difficulty.csv: take those at chance")
    prepare.add_argument("--count", type=int, default=500, help="fakes from each table, or at random (default: 500)")
    prepare.add_argument("--split", choices=(*SPLITS, "all"), default="train", help="default: train")
    prepare.add_argument("--seconds", type=float, default=10, help="a clip's greatest length (default: 10)")
    prepare.add_argument("--texts", type=Path, metavar="YAML", help="title, consent, instructions and completion")
    add_serve(actions)
    add_progress(actions).add_argument("--clips", action="store_true", help="a row for each person and clip")
    export = add_action(actions, "export", "turn the strokes into maps for data.annotations")
    export.add_argument("out", type=Path, help="the folder for the maps; if it holds others, OUT-2 and so on")
    export.add_argument("--without", nargs="+", action="extend", default=[], metavar="ID", help="people to leave out")
    export.add_argument("--finished-only", action="store_true", help="leave out paint that is not marked as done")
    add_withdraw(actions)
    return parser


def _prepare(database: Database, options: argparse.Namespace, settings: list[str]) -> None:
    if not (options.count > 0 and options.seconds > 0):
        raise TellframeError("--count and --seconds must be above 0.")
    from tellframe.lab.briefing import Briefing

    briefing = options.texts and Briefing.read(options.texts)  # before the seconds that torch takes to import
    from tellframe.lab.annotation_clips import pick, prepare
    from tellframe.lab.face_clips import open_data, videos_of

    data = open_data(settings)
    videos = pick(videos_of(data, options.split), options.count, options.hardest, options.closest)
    count = prepare(database, data, videos, options.seconds, briefing)
    print(f"{count} clips are ready. Next: tellframe annotate serve {shlex.quote(str(options.folder))}")


def main() -> None:
    """Run the action that the command line names. Each imports only what it needs."""
    options, settings = parse(_parser())
    database = Database(options.folder, "annotate")
    match options.action:
        case "prepare":
            _prepare(database, options, settings)
        case "serve":
            from tellframe.lab.annotation_app import annotation_app

            serve(options, database.token, partial(annotation_app, database))
        case "progress":
            from tellframe.lab.progress import painted_clips, painters

            show_progress(
                options, painted_clips(database).drop(columns="clip") if options.clips else painters(database)
            )
        case "export":
            from tellframe.lab.annotation_maps import export
            from tellframe.lab.people import named

            saved = export(database, options.out, named(database, options.without), options.finished_only)
            print(f"Train with {shlex.quote(f'data.annotations={saved}')}")
        case "withdraw":
            from tellframe.lab.withdrawal import withdraw

            withdraw(database, options.person)
