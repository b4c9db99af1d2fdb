"""What the benchmarks share."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from tellframe.datamodules.hardware import device_of

DEVICE = device_of()
COMMAND = str(Path(sys.executable).with_name("tellframe"))


class Row(NamedTuple):
    """A line of the table in docs/performance.md."""

    stage: str
    baseline: str
    target: str
    measured: str
    met: bool | None  # None where the stage could not be run, or has no target


def cpu_seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The least CPU time of `repeats` runs. On a GPU it is the time on the clock."""
    clock = time.perf_counter if torch.cuda.is_available() else time.process_time
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        times.append(clock() - start)
    return min(times)


def ratios(values: list[float]) -> tuple[float, str]:
    """A geometric mean, and the same in words with its range."""
    mean = float(np.exp(np.log(values).mean()))
    return mean, f"{mean:.1f}x" + (
        f" ({min(values):.1f} to {max(values):.1f}, {len(values)} videos)" * (len(values) > 1)
    )
