"""Starts, watches and compares training jobs."""

import multiprocessing
import os
import sys
import time

import torch

from tellframe.cli import main
from tellframe.engine.ranks import PRELOADED
from tests.running import quick_settings

# Dropout and batch norm, which resuming and DDP can each get wrong.
SMALL = ["model=meso4", "data.frame_step=4", "trainer.precision=32-true"]


def typed(root, run_dir, *more):
    """Settings for a command line."""
    return [*quick_settings(root, run_dir), *SMALL, *more]


def command(*arguments):
    """`tellframe ...` in this process."""
    before, sys.argv = sys.argv, ["tellframe", *map(str, arguments)]
    try:
        main()
    finally:
        sys.argv = before


def _with_environment(variables, function, *arguments):
    os.environ.clear()
    os.environ.update(variables)
    function(*arguments)


def in_background(function, *arguments, **variables):
    """A real process, forked from one that has already paid for importing torch."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(PRELOADED)
    process = context.Process(target=_with_environment, args=(dict(os.environ) | variables, function, *arguments))
    process.start()
    return process


def exit_code(process):
    process.join(600)
    process.kill()
    return process.exitcode


def wait_for(condition, timeout_s=600):
    deadline = time.monotonic() + timeout_s
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def saved(run_dir, name="last"):
    return torch.load(run_dir / "checkpoints" / f"{name}.ckpt", weights_only=True)


def assert_same_training(one, other):
    for name in ("last", "best"):
        a, b = saved(one, name), saved(other, name)
        assert (a["global_step"], a["lr_schedulers"]) == (b["global_step"], b["lr_schedulers"])
        assert a["optimizer_states"][0]["param_groups"] == b["optimizer_states"][0]["param_groups"]
        torch.testing.assert_close(a["state_dict"], b["state_dict"], rtol=0, atol=0)
    assert (one / "val_predictions.csv").read_text() == (other / "val_predictions.csv").read_text()
