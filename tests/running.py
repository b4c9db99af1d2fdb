"""Ways to run tellframe in a test."""

import csv
import importlib
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import hydra

COMMAND = str(Path(sys.executable).with_name("tellframe"))


def tellframe(*arguments, check=True, **options):
    """The installed command, in a process of its own."""
    done = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=900, **options)
    assert not check or done.returncode == 0, done.stderr[-3000:]
    return done


def install(source, site):
    """Build the package in `source` and unpack it in `site`, as pip would."""
    with TemporaryDirectory() as wheels:
        backend = f"from setuptools.build_meta import build_wheel; build_wheel({wheels!r})"
        subprocess.run([sys.executable, "-c", backend], cwd=source, check=True, capture_output=True)
        shutil.unpack_archive(next(Path(wheels).glob("*.whl")), site, "zip")
    importlib.invalidate_caches()


def compose(name, *overrides):
    with hydra.initialize_config_module("tellframe.configs"):
        return hydra.compose(name, list(overrides))


def quick_settings(root, run_dir):
    """A few seconds of training on the `mini` set, as overrides."""
    return [
        "experiment=demo",
        "data=celebdf",
        f"data.root='{root}'",
        f"run_dir='{run_dir}'",
        "data.faces.size=64",
        "data.size=64",
        "data.batch_size=4",
        "data.clips_per_epoch=8",
        "trainer.max_epochs=1",
        "++trainer.enable_progress_bar=false",
        "wandb.mode=disabled",
    ]


def train_quickly(root, run_dir, *overrides):
    """In this process, which saves the seconds that importing torch takes."""
    from tellframe.engine.training import train

    return train(compose("train", *quick_settings(root, run_dir), *overrides))


def evaluate_quickly(checkpoint, run_dir, *overrides):
    from tellframe.experiments.tasks import evaluate

    settings = [f"checkpoint='{checkpoint}'", f"run_dir='{run_dir}'", "wandb.mode=disabled", *overrides]
    return evaluate(compose("evaluate", *settings), {setting.partition("=")[0] for setting in settings})


def read_predictions(run_dir):
    with (Path(run_dir) / "predictions.csv").open(encoding="utf-8") as file:
        return {row["video"]: row for row in csv.DictReader(file)}
