"""Each command on a usual input and on one about ten times the size: CPU seconds, and its largest process's memory."""

import argparse
import itertools
import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import cv2
import numpy as np

from benchmarks.detect import loop
from benchmarks.timing import COMMAND
from tellframe.analysis.tables import write_csv
from tellframe.datamodules.video.reader import VideoReader
from tellframe.datamodules.video.writer import VideoWriter

FRAMES = 150
_API = "import sys, tellframe; assert tellframe.detect(*sys.argv[1:]).p_fake is not None"
_METRICS = """import sys, numpy as np
from tellframe.analysis.metrics import measure_with_intervals
n, rng = int(sys.argv[1]), np.random.default_rng(0)
labels = np.arange(n) // 200 % 2
measure_with_intervals(rng.normal(labels), labels, np.arange(n) // 400, 0.5)"""
# From a small process, because a child's peak memory starts at its parent's size.
_MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=sys.stderr, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(f"{usage.ru_utime + usage.ru_stime:.1f} | {usage.ru_maxrss / 1e3:.0f}")"""


@dataclass
class Inputs:
    """Makes inputs of any size from one video and one finished run."""

    video: Path
    run: Path
    scratch: Path

    def new(self, name: str = "") -> Path:
        """A new scratch folder, or a path in one."""
        return Path(mkdtemp(dir=self.scratch), name)

    def tiled(self, width: int, height: int, across: int = 1, down: int = 1) -> Path:
        """The middle of the video, repeated in a grid that fills a new frame."""
        wide, tall = width // across, height // down
        with VideoWriter(out := self.new("video.mp4"), width, height, preset="veryfast") as writer:
            for frame in itertools.islice(VideoReader(self.video), FRAMES):
                margin = max(frame.width - frame.height * wide // tall, 0) // 2
                tile = cv2.resize(frame.rgb()[:, margin : frame.width - margin], (wide, tall))
                writer.write(np.tile(tile, (down, across, 1)))
        return out

    def lasting(self, seconds: int) -> Path:
        """The video, looped to that length."""
        loop(self.video, out := self.new("video.mp4"), seconds)
        return out

    def pair(self, seconds: int) -> list[str]:
        """Settings for a data set of one real and one fake, with an empty store."""
        root = self.new()
        for extra, label in enumerate(("real", "fake")):
            (root / label).mkdir()
            self.lasting(seconds + extra).rename(root / label / "video.mp4")
        return ["data=folder", f"data.root={root}", f"data.cache={self.new()}"]

    def manifest(self, rows: int) -> list[str]:
        """The settings for a manifest of that many tiny videos."""
        root = self.new()
        with VideoWriter(root / "tiny.mp4", 32, 32) as writer:
            writer.write(np.zeros((32, 32, 3), np.uint8))
        tiny = (root / "tiny.mp4").read_bytes()
        for row in range(rows):
            (root / f"{row}.mp4").write_bytes(tiny + (16).to_bytes(4) + b"free" + row.to_bytes(8))  # all differ
        write_csv(root / "list.csv", ["path", "label", "group"], ([f"{n}.mp4", n % 2, n // 2] for n in range(rows)))
        return ["data=manifest", f"data.manifest={root / 'list.csv'}"]

    def predictions(self, rows: int, seed: int) -> Path:
        """A run folder with random scores for that many videos."""
        folder, logits = self.new(), np.random.default_rng(seed).normal(np.arange(rows) % 2)
        lines = ([n, n % 2, n // 2, logit, 1 / (1 + np.exp(-logit))] for n, logit in enumerate(logits))
        write_csv(folder / "predictions.csv", ["video", "label", "group", "logit", "p_fake"], lines)
        (folder / "metrics.json").write_text(json.dumps({"test/threshold": 0.5}))
        return folder

    def trials(self, count: int) -> Path:
        """A sweep folder with that many copies of the run."""
        folder = self.new()
        for trial, name in itertools.product(range(count), ("config.yaml", "metrics.json")):
            (folder / str(trial)).mkdir(exist_ok=True)
            shutil.copy(self.run / name, folder / str(trial))
        return folder


def cases(make: Inputs) -> dict[str, tuple[Callable[..., list], dict[str, object]]]:
    """For each name: what makes the command line from a size, and the sizes."""
    checkpoint = make.run / "checkpoints" / "best.ckpt"

    def on_video(command: str, video: Path, *more: object) -> list:
        return [COMMAND, command, video, "--checkpoint", checkpoint, *more]

    def on_pair(command: str, seconds: int, *more: str) -> list:
        return [COMMAND, command, *make.pair(seconds), *more]

    def scoring(command: str, seconds: int) -> list:
        return on_pair(command, seconds, f"checkpoint={checkpoint}", f"run_dir={make.new('run')}")

    def drawing(seconds: int) -> list:
        return on_video("caricature", make.lasting(seconds), "--always", "--out", make.new("out.mp4"))

    def annotating(seconds: int) -> list:
        return [COMMAND, "annotate", "prepare", make.new(), "--split", "all", *make.pair(seconds)]

    shapes = {
        "720p": (1280, 720),
        "4K": (3840, 2160),
        "portrait 1080p": (1080, 1920),
        "ten faces in 1080p": (1920, 1080, 5, 2),
    }
    seconds, rows = {"10 s": 10, "100 s": 100}, {"10,000 rows": 10**4, "100,000 rows": 10**5}
    pairs = {f"two videos of {name}": length for name, length in seconds.items()}
    return {
        "detect": (lambda shape: on_video("detect", make.tiled(*shape)), shapes),
        "tellframe.detect()": (lambda s: [sys.executable, "-c", _API, make.lasting(s), checkpoint], seconds),
        "detect --report": (lambda s: on_video("detect", make.lasting(s), "--report", make.new("report")), seconds),
        "caricature": (drawing, seconds),
        "prepare": (partial(on_pair, "prepare"), pairs),
        "evaluate": (partial(scoring, "evaluate"), pairs),
        "analyze": (partial(scoring, "analyze"), pairs),
        "annotate prepare": (annotating, pairs),
        "audit": (lambda n: [COMMAND, "audit", *make.manifest(n)], rows),
        "compare": (lambda n: [COMMAND, "compare", make.predictions(n, 0), make.predictions(n, 1)], rows),
        "rank": (lambda n: [COMMAND, "rank", make.trials(n)], {"50 trials": 50, "500 trials": 500}),
        "measure_with_intervals()": (
            lambda n: [sys.executable, "-c", _METRICS, n],
            {"100,000 frames": 10**5, "a million frames": 10**6},
        ),
    }


def cost(command: list) -> str:
    """The table cells for a command's CPU seconds and peak MB."""
    done = subprocess.run([sys.executable, "-c", _MEASURE, *map(str, command)], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout.strip()


def main() -> None:
    """Print a row for each command and size."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("video", type=Path, help="an MP4 with a face in its middle")
    parser.add_argument("run", type=Path, help="a finished training run")
    parser.add_argument("--only", help="commands to run, separated by commas")
    given = parser.parse_args()
    print("| Command | Input | CPU s | Peak MB |\n|---|---|---|---|")
    with TemporaryDirectory() as folder:
        known = cases(Inputs(given.video, given.run, Path(folder)))
        for name in given.only.split(",") if given.only else known:
            command, sizes = known[name]
            for words, size in sizes.items():
                print(f"| `{name}` | {words} | {cost(command(size))} |", flush=True)


if __name__ == "__main__":
    main()
