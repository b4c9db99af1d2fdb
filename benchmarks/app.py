"""`tellframe serve`: the time to a verdict, and the memory that a long queue takes. Use an idle Linux machine."""

import argparse
import json
import subprocess
import time
from contextlib import suppress
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any
from urllib.request import Request, urlopen

import psutil

from benchmarks.detect import loop
from benchmarks.timing import COMMAND

_LOOK_EVERY_S = 0.05


class _App:
    def __init__(self, server: psutil.Popen) -> None:
        self.server, self.link, self._numbers = server, server.stdout.readline().split()[1], count()

    def ask(self, path: str, content: bytes | None = None) -> Any:
        with urlopen(Request(f"{self.link}api/{path}", content, method="PUT" if content else "GET")) as response:
            return json.load(response)

    def add(self, video: Path) -> str:
        """An MP4 box that players skip makes each copy a new file."""
        return self.ask("files/a.mp4", video.read_bytes() + b"\0\0\0\x10free%08d" % next(self._numbers))["id"]

    def wait(self, case: str, *states: str) -> None:
        while (found := self.ask(f"cases/{case}"))["state"] not in states:
            if found["state"] == "failed":
                raise SystemExit(found["problem"])
            time.sleep(_LOOK_EVERY_S)

    def usage(self) -> tuple[float, float, float]:
        """MB of the server, and of all the app's processes with shared pages counted once; and its jobs' CPU time."""
        sizes, cpu_s = [], 0.0
        for one in [self.server, *self.server.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                sizes.append(one.memory_full_info().pss / 1e6)
        for job in (job for child in self.server.children() for job in child.children()):
            with suppress(psutil.NoSuchProcess):
                cpu_s += sum(job.cpu_times()[:2])
        return sizes[0], sum(sizes), cpu_s


def _time(app: _App, video: Path, repeats: int) -> None:
    rows = []
    for _ in range(repeats):
        started = time.perf_counter()
        app.wait(case := app.add(video), "drawing", "done")
        verdict_s, cpu_s = time.perf_counter() - started, app.usage()[2]
        app.wait(case, "done")
        rows.append((verdict_s, cpu_s, time.perf_counter() - started))
    print(f"The verdict is {app.ask(f'cases/{case}')['verdict']}. Medians of {repeats}, with the range:")
    for title, seconds in zip(("Verdict", "CPU time until then", "Whole report"), zip(*rows, strict=True), strict=True):
        print(f"{title}: {median(seconds):.1f} s ({min(seconds):.1f} to {max(seconds):.1f})", flush=True)


def _queue(app: _App, video: Path, files: int) -> None:
    print("\n| Cases | Waiting at the end | Server, peak MB | All processes, peak MB |\n|---|---|---|---|")
    cases, step = [app.add(video) for _ in range(files)], max(files // 4, 1)
    for start in range(0, files, step):
        last, seen = cases[start : start + step][-1], [app.usage()]
        while app.ask(f"cases/{last}")["state"] not in ("done", "failed"):
            time.sleep(1)
            seen.append(app.usage())
        server, total, _ = map(max, zip(*seen, strict=True))
        waiting = len(app.ask("cases")["queue"])
        print(f"| {start + 1} to {min(start + step, files)} | {waiting} | {server:.0f} | {total:.0f} |", flush=True)


def main() -> None:
    """Time a 10 s clip, then queue many short ones."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.app", description=__doc__)
    parser.add_argument("video", type=Path, help="an MP4 of a face, at 720p")
    parser.add_argument("--checkpoint", default="shipped")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--files", type=int, default=200, help="half-second clips to queue")
    given = parser.parse_args()
    with TemporaryDirectory() as folder:
        loop(given.video, long := Path(folder, "long.mp4"), 10)
        loop(given.video, short := Path(folder, "short.mp4"), 0.5)
        options = "--port", "0", "--no-browser", "--folder", folder, "--checkpoint", given.checkpoint
        with psutil.Popen([COMMAND, "serve", *options], stdout=subprocess.PIPE, text=True) as server:
            try:
                app = _App(server)
                if given.repeats:
                    _time(app, long, given.repeats)
                if given.files:
                    _queue(app, short, given.files)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
