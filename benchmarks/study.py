"""The commands of a study, at a usual size and at ten times that: CPU seconds, and peak memory.

The videos are generated and the network is tiny, so that what is timed is the commands' own work.
"""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.scale import Inputs, cost
from benchmarks.timing import COMMAND
from tellframe.analysis.tables import write_csv
from tellframe.datamodules.sets.drawn.dataset import generate

_TINY = ["model=meso4", "data.faces.size=64", "data.size=64", "data.clips_per_epoch=16", "trainer.max_epochs=1"]
_BREAKDOWN = """import sys, numpy as np
from tellframe.analysis.breakdown import by_column
n = int(sys.argv[1])
labels = np.arange(n) % 2
methods = [f"method {video // 2 % 40}" * (video % 2) for video in range(n)]
by_column({"method": methods}, np.random.default_rng(0).normal(labels), labels, np.arange(n) // 2, 0.5)"""


def _on_videos(folder: Path, sources: int) -> Iterator[tuple[str, str, list]]:
    root, run, words = folder / "videos", folder / "run", f"{2 * sources} videos"
    generate(root, sources=sources, frames=16)
    data = ["data=celebdf", f"data.root={root}", f"data.cache={folder / 'faces'}"]
    cost([COMMAND, "train", *_TINY, *data, "wandb.mode=disabled", f"run_dir={run}"])
    yield "calibrate", words, [COMMAND, "calibrate", run, *data, "split=all", "--out", folder / "mine.ckpt"]
    table = [COMMAND, "table", run, "--data", f"celebdf={root}", data[2], "split=all", "--out", folder / "tables"]
    yield "table", f"one cell of {words}", table
    yield "review", words, [COMMAND, "review", next(folder.glob("tables/jobs/*/"))]


def _on_checkpoints(folder: Path, cells: int) -> Iterator[tuple[str, str, list]]:
    """`folder` is one that `_on_videos` has filled."""
    names = [
        word
        for n in range(cells)
        for word in ("--row", f"row {n}", shutil.copytree(folder / "run", folder / f"{cells}-{n}"))
    ]
    table = [COMMAND, "table", *names, "--data", f"celebdf={folder / 'videos'}", f"data.cache={folder / 'faces'}"]
    table += ["split=all", "--out", folder / f"tables-{cells}"]
    yield "table", f"{cells} cells of 20 videos", table
    yield "table", f"those {cells} again, all finished", table


def _on_scores(folder: Path, rows: int) -> Iterator[tuple[str, str, list]]:
    run, scores = Inputs(folder, folder, folder).predictions(rows, 0), folder / f"{rows}.csv"
    write_csv(scores, ["video", "p_fake"], ([f"/data/{n}.mp4", p] for n, p in enumerate(np.linspace(0, 1, rows))))
    yield "compare", f"{rows:,} rows of another tool", [COMMAND, "compare", run, scores]
    yield "by_column()", f"40 methods, {rows // 10:,} videos", [sys.executable, "-c", _BREAKDOWN, rows // 10]


def main() -> None:
    """Print a row for each command and size."""
    print("| Command | Input | CPU s | Peak MB |\n|---|---|---|---|")
    with TemporaryDirectory() as name:
        folder = Path(name)
        groups = [
            *(_on_videos(folder / str(sources), sources) for sources in (10, 100)),
            *(_on_checkpoints(folder / "10", cells) for cells in (2, 20)),
            *(_on_scores(folder, rows) for rows in (10**4, 10**5)),
        ]
        for group in groups:
            for command, words, line in group:
                print(f"| `{command}` | {words} | {cost(line)} |", flush=True)


if __name__ == "__main__":
    main()
