"""`tellframe review`."""

import argparse
from pathlib import Path

from tellframe.process import set_up_for_scoring


def main() -> None:
    """Write a run's page."""
    parser = argparse.ArgumentParser(
        prog="tellframe review",
        description="Write one HTML file about a run: its worst errors with faces and heat maps, its scores by "
        "method, and an embedding plot. It shows faces, so share it only as the data set's terms allow.",
    )
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="a folder that train or evaluate wrote")
    add("moved", nargs="*", metavar="NAME=PATH", help="where files are now, as in data.root=DIR or checkpoint=FILE")
    add("--split", choices=("test", "val"), help="by default test, if it was scored; use val while you still choose")
    add("--worst", type=int, default=6, metavar="N", help="how many reals, and how many fakes, to show (default: 6)")
    add("--out", type=Path, metavar="FILE.html", help="(default: RUN/test.html or RUN/val.html)")
    add("--device", choices=("auto", "cpu", "cuda"), default="auto", help="by default the GPU, if any")
    asked = parser.parse_intermixed_args()
    if not 0 <= asked.worst <= 200:
        parser.error(f"--worst must be from 0 to 200, not {asked.worst}")
    if asked.out and asked.out.suffix != ".html":
        parser.error(f"--out must end in .html, and is {asked.out}")
    if odd := [word for word in asked.moved if "=" not in word]:
        parser.error(f"a page is of one run, and {odd[0]} is no setting such as data.root=DIR")
    from tellframe.experiments.reviewing import review  # late, so that --help does not wait for torch

    set_up_for_scoring()
    moved, out = dict(word.split("=", 1) for word in asked.moved), asked.out and asked.out.expanduser()
    print(f"The page is {review(asked.run.expanduser(), asked.split, moved, asked.worst, out, asked.device)}")
