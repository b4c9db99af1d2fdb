"""Start-up and parallel speed, on the clock. These need an otherwise idle machine."""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Row
from tellframe.datamodules.faces.pool import fill
from tellframe.datamodules.faces.settings import FaceSettings
from tellframe.datamodules.faces.store import FaceStore, Job

_COMMAND = str(Path(sys.executable).with_name("tellframe"))


def _seconds(*arguments: str, until: str | None = None) -> float:
    start = time.perf_counter()
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([_COMMAND, *arguments], **options) as process:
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
    seconds = min(_seconds("--help") for _ in range(5))
    yield Row("`tellframe --help`", "", "0.3 s", f"{seconds:.2f} s", seconds <= 0.3)
    if ffpp:
        options = "experiment=ada_ffpp", f"data.root={ffpp}"
        _seconds("prepare", *options)
        seconds = _seconds("train", *options, f"run_dir={scratch / 'run'}", until="Epoch 0")
        yield Row("A prepared data set, to the first step", "", "15 s", f"{seconds:.1f} s", seconds <= 15)


def workers(videos: list[Path], scratch: Path) -> Iterator[Row]:
    seconds = []
    for count in (1, 2):
        start = time.perf_counter()
        fill(FaceStore(scratch / f"workers{count}", FaceSettings()), [Job(video) for video in videos], count)
        seconds.append(time.perf_counter() - start)
    ratio = seconds[0] / seconds[1]
    yield Row("`prepare`, two workers", "one worker", "1.8x", f"{ratio:.2f}x ({len(videos)} videos)", ratio >= 1.8)
