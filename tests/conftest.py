"""Shared fixtures. The costly ones are made once for all pytest workers.

Set TELLFRAME_TEST_CACHE to a folder to keep them between runs while you work.
"""

import logging
import os
import shutil
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", WANDB_MODE="offline", WANDB_ERROR_REPORTING="false")

import pytest
import torch
from filelock import FileLock

from tellframe.datamodules.sets.drawn.dataset import generate
from tests.running import tellframe


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """One worker trains the demo at the very start. Its other tests come last, so that no worker waits for it.

    The second of three workers starts with SLURM's tests, which mostly wait, and would leave the cores idle at the end.
    """
    with_demo, on_slurm = ([item for item in items if name in item.fixturenames] for name in ("demo_run", "slurm"))
    others, share = [item for item in items if item not in with_demo + on_slurm], len(items) // 3
    items[:] = with_demo[:1] + others[:share] + on_slurm + others[share:] + with_demo[1:]


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs CUDA")


@pytest.fixture(scope="session", autouse=True)
def shared(tmp_path_factory):
    """A folder that all workers see. It stands in for the user's cache, so the default face store is in it."""
    base = tmp_path_factory.getbasetemp()
    default = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "shared"
    folder = Path(os.environ.get("TELLFRAME_TEST_CACHE", default))
    folder.mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
    os.environ["XDG_CACHE_HOME"] = str(folder)
    return folder


@pytest.fixture(autouse=True)
def fresh_logger():
    """A command that ran in this process has bound our log to the standard error of an earlier test."""
    logger = logging.getLogger("tellframe")
    logger.handlers, logger.propagate = [], True
    logger.setLevel(logging.NOTSET)


@pytest.fixture(scope="session")
def mini(shared):
    """A small generated set in Celeb-DF's layout: 10 pairs of 16 frames, 3 of them for test."""
    with FileLock(shared / "mini.lock"):
        generate(shared / "mini", sources=10, frames=16)
    return shared / "mini"


@pytest.fixture(scope="session")
def demo_run(shared):
    """The folder of `tellframe train experiment=demo`. Its data set is in `shared / "tellframe" / "demo"`."""
    with FileLock(shared / "demo.lock"):
        if not (shared / "demo-run" / "metrics.json").is_file():
            tellframe("train", "experiment=demo", f"run_dir={shared / 'demo-run'}")
    return shared / "demo-run"


@pytest.fixture(scope="session")
def demo_checkpoint(demo_run):
    return demo_run / "checkpoints" / "best.ckpt"


@pytest.fixture(scope="session")
def samples():
    """Real videos in their official layouts, which cannot be shipped."""
    if not os.environ.get("TELLFRAME_SAMPLES"):
        pytest.skip("TELLFRAME_SAMPLES is not set")
    return Path(os.environ["TELLFRAME_SAMPLES"])


@pytest.fixture(scope="session")
def browser():
    """Headless Chromium, driven by Playwright."""
    from playwright.sync_api import sync_playwright

    path = os.environ.get("TELLFRAME_CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if not path:
        pytest.skip("no chromium on PATH, and TELLFRAME_CHROMIUM is not set")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])
