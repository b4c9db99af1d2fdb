"""Start-up and parallel speed, on the clock. These need an otherwise idle machine."""

import csv
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import COMMAND, DEVICE, Row
from tellframe.datamodules.faces.pool import fill
from tellframe.datamodules.faces.settings import FaceSettings
from tellframe.datamodules.faces.store import FaceStore, Job
from tellframe.datamodules.video.finding import find_videos


def _seconds(*arguments: str, until: str | None = None) -> float:
    start = time.perf_counter()
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([COMMAND, *arguments], **options) as process:
        lines = []
        for line in process.stdout:
            lines.append(line)
            if until and until in line:
                process.kill()
                return time.perf_counter() - start
    if until or process.returncode:
        raise SystemExit("".join(lines))
    return time.perf_counter() - start


def start_up(ffpp: Path | None, scratch: Path) -> Iterator[Row]:
    """Seconds until `--help` ends and, with a data set, until the first training step does."""
    seconds = min(_seconds("--help") for _ in range(5))
    yield Row("`tellframe --help`", "", "0.3 s", f"{seconds:.2f} s", seconds <= 0.3)
    if ffpp:
        options = "experiment=ada_ffpp", f"data.root={ffpp}"
        _seconds("prepare", *options)
        one_step = "trainer.limit_train_batches=1", "trainer.check_val_every_n_epoch=2", f"run_dir={scratch / 'step'}"
        seconds = _seconds("train", *options, *one_step, until="epoch 1:")
        yield Row("A prepared data set, to the end of the first step", "", "15 s", f"{seconds:.1f} s", seconds <= 15)


def data_wait(ffpp: Path | None, scratch: Path) -> Iterator[Row]:
    """How long the device, a GPU where there is one, stands idle in an epoch of ADA-FInfer."""
    if ffpp:
        short = "trainer.max_epochs=1", "trainer.limit_train_batches=30", "trainer.limit_val_batches=8", "test=false"
        _seconds("train", "experiment=ada_ffpp", f"data.root={ffpp}", *short, f"run_dir={scratch / 'wait'}")
        with next(scratch.glob("wait/logs/*/metrics.csv")).open() as lines:
            share = max(float(row["speed/data_wait_share"] or 0) for row in csv.DictReader(lines))
        yield Row(f"ADA-FInfer training on {DEVICE}: waiting for data", "", "", f"{share:.0%} of the time", None)


def workers(ffpp: Path | None, scratch: Path) -> Iterator[Row]:
    """How many times faster two workers fill the face store than one."""
    if not ffpp:
        return
    videos, seconds = find_videos(ffpp)[:48], []  # enough that the last one does not leave a worker idle for long
    for count in (1, 2):
        start = time.perf_counter()
        fill(FaceStore(scratch / f"workers{count}", FaceSettings()), [Job(video) for video in videos], count)
        seconds.append(time.perf_counter() - start)
    ratio = seconds[0] / seconds[1]
    yield Row("`prepare`, two workers", "one worker", "1.8x", f"{ratio:.2f}x ({len(videos)} videos)", ratio >= 1.8)
