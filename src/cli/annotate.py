"""`tellframe annotate`: collects artifact maps painted by people."""

import argparse
from pathlib import Path

from tellframe.cli.lab_options import add_action, add_serve, parse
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
    add_serve(actions)
    export = add_action(actions, "export", "turn all strokes into maps for data.annotations")
    export.add_argument("out", type=Path, help="the folder for the maps")
    return parser


def main() -> None:
    options, settings = parse(_parser())
    database = Database(options.folder, "annotate")
    if options.action == "prepare":
        if not (options.count > 0 and options.seconds > 0):
            raise TellframeError("--count and --seconds must be above 0.")
        from tellframe.lab.annotation_clips import pick, prepare
        from tellframe.lab.face_clips import open_data, videos_of

        data = open_data(settings)
        videos = pick(videos_of(data, options.split), options.count, options.hardest, options.closest)
        count = prepare(database, data, videos, options.seconds)
        print(f"{count} clips are ready. Next: tellframe annotate serve {options.folder}")
    elif options.action == "serve":
        from tellframe.lab.annotation_app import annotation_app
        from tellframe.lab.server import link_token, serve

        token = link_token(database, options.host, options.token)
        serve(annotation_app(database, token), options.host, options.port, token)
    else:
        from tellframe.lab.annotation_maps import export

        print(f"Wrote maps for {export(database, options.out)} videos. Train with data.annotations={options.out}")
