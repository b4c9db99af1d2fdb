"""Times each stage beside its baseline, on one core and in one run, and prints the table."""

import argparse
import re
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import torch

from benchmarks import commands, faces, networks
from benchmarks.timing import Row
from tellframe.datamodules.hardware import reuse_freed_memory

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"


def main() -> None:
    """Run the chosen stages."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("videos", nargs="+", type=Path, help="whole-length videos of faces")
    parser.add_argument(
        "--checkpoint", type=Path, action="append", default=[], help="for the store, detect and caricature"
    )
    parser.add_argument("--ffpp", type=Path, help="a FaceForensics++ root, for start-up, workers and waiting")
    parser.add_argument("--every", type=int, default=1, help="time the MTCNN baseline on every n-th frame only")
    parser.add_argument("--only", help="stages to run, separated by commas")
    parser.add_argument("--write", action="store_true", help="replace the table in docs/performance.md")
    given = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(0)
    reuse_freed_memory()  # as our commands do; the baselines in this process gain from it too

    with TemporaryDirectory() as folder:
        videos, scratch, files = given.videos, Path(folder), given.checkpoint
        stages: dict[str, Callable[[], Iterator[Row]]] = {
            "prepare": lambda: faces.prepare(videos, scratch, given.every),
            "flow": lambda: faces.flow(videos[0], scratch),
            "store": lambda: chain(*(faces.store(videos, scratch, file) for file in files[:1])),
            "steps": networks.training_steps,
            "detect": lambda: chain(*(networks.detect(videos, scratch, file, 4 * given.every) for file in files)),
            "caricature": lambda: chain(*(networks.caricature(videos, scratch, file) for file in files)),
            "start": lambda: commands.start_up(given.ffpp, scratch),
            "workers": lambda: commands.workers(given.ffpp, scratch),
            "wait": lambda: commands.data_wait(given.ffpp, scratch),
        }
        lines = ["| Stage | Baseline | Target | Measured | Met |", "|---|---|---|---|---|"]
        print(*lines, sep="\n")
        for name in given.only.split(",") if given.only else stages:
            for row in stages[name]():
                met = {True: "yes", False: "**no**", None: "-"}[None if row.met is None else bool(row.met)]
                lines.append("| " + " | ".join([*row[:-1], met]) + " |")
                print(lines[-1], flush=True)
    if given.write:
        table = "\n".join(lines) + "\n"
        PAGE.write_text(re.sub(r"\| Stage \| Baseline.*\n(\|.*\n)+", lambda _: table, PAGE.read_text(), count=1))


if __name__ == "__main__":
    main()
