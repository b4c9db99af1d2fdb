"""A run that stops and starts again ends as one that never stopped."""

import json
import os
import shutil
import signal

import pytest
import torch
from torch.utils.data import DataLoader

from tellframe.datamodules import base
from tellframe.datamodules.errors import TellframeError
from tellframe.engine import run_folder
from tellframe.models.detector import Detector
from tests.jobs import SMALL, assert_same_training, exit_code, in_background, saved
from tests.running import compose, train_quickly


def train(root, run_dir, epochs, *more):
    return train_quickly(root, run_dir, *SMALL, "test=false", f"trainer.max_epochs={epochs}", *more)


@pytest.fixture
def steps(monkeypatch):
    """The clips and the learning rate of each step. Clips come from a worker that reads ahead, as on a GPU."""
    seen, step = [], Detector.training_step

    def watched(self, batch):
        seen.append((batch.seeds, self.optimizers().param_groups[0]["lr"]))
        return step(self, batch)

    def loader(dataset, **options):
        return DataLoader(dataset, **options | {"num_workers": int("sampler" in options)})

    monkeypatch.setattr(Detector, "training_step", watched)
    monkeypatch.setattr(base, "DataLoader", loader)
    return seen


def test_two_epochs_plus_two_equal_four(mini, tmp_path, steps, monkeypatch):
    # Lookahead first moves its slow weights in epoch 2. The plateau watches a number that never gains.
    monkeypatch.setattr("tellframe.models.detector._PLATEAU_METRIC", "train/lr")
    settings = "optim.name=lookahead_radam", "optim.patience=0", "data.clips_per_epoch=16"
    train(mini, tmp_path / "whole", 4, *settings)
    unbroken, steps[:] = steps[:], []
    short = train(mini, tmp_path / "parts", 2, *settings)
    long = train(mini, tmp_path / "parts", 4, *settings)

    assert steps == unbroken and len({tuple(seeds) for seeds, _ in steps}) == 16
    assert steps[8][1] < steps[7][1], "the rate must be cut at the break, or this checks too little"
    assert_same_training(tmp_path / "whole", tmp_path / "parts")
    assert json.loads((tmp_path / "parts" / "after-2-epochs" / "metrics.json").read_text()) == short
    assert long["train/seconds"] >= short["train/seconds"]
    assert train(mini, tmp_path / "parts", 4, *settings) == long and len(steps) == 16


def _die_while_saving(root, run_dir, settings):
    save = torch.save

    def half_save(checkpoint, file):
        if "last" in file.name and checkpoint["epoch"] == 1:
            file.write(b"half a checkpoint")
            file.flush()
            os.kill(os.getpid(), signal.SIGKILL)
        save(checkpoint, file)

    torch.save = half_save
    train(root, run_dir, *settings)


def _end_in_mid_epoch(root, run_dir, settings):
    step = Detector.training_step

    def interrupted(self, batch):
        if self.global_step == 3:
            os.kill(os.getpid(), signal.SIGTERM)
        return step(self, batch)

    Detector.training_step = interrupted
    train(root, run_dir, *settings)


@pytest.mark.parametrize(
    ("stop", "number", "settings"),
    [
        (_die_while_saving, signal.SIGKILL, (3, "optim.schedule=cosine")),
        (_end_in_mid_epoch, signal.SIGTERM, (9, "+trainer.max_steps=7", "optim.patience=0")),
    ],
)
def test_a_killed_job_goes_on_from_its_last_whole_epoch(stop, number, settings, mini, tmp_path, steps):
    assert exit_code(in_background(stop, mini, tmp_path / "killed", settings)) == -number
    assert saved(tmp_path / "killed")["global_step"] == 2 and not (tmp_path / "killed" / "metrics.json").exists()
    train(mini, tmp_path / "killed", *settings)
    resumed, steps[:] = steps[:], []
    train(mini, tmp_path / "whole", *settings)
    assert resumed == steps[2:]
    assert_same_training(tmp_path / "whole", tmp_path / "killed")


@pytest.mark.parametrize(
    ("at", "more", "where"),
    [
        (3, (), "epoch 1, batch 4,"),
        (4, ("+trainer.accumulate_grad_batches=2", "model=meso4"), "epoch 2, batch 3,"),
        (7, ("+trainer.max_steps=14", "+trainer.val_check_interval=2", "model=meso4"), "epoch 2, batch 2,"),
    ],
)
def test_a_job_goes_on_in_mid_epoch(at, more, where, mini, tmp_path, steps, monkeypatch, capsys):
    settings = 3, "optim.schedule=cosine", "data.clips_per_epoch=20", *more
    step = Detector.training_step
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Detector, "training_step", lambda self, batch: 0 / (at - self.global_step) + step(self, batch))
        train(mini, tmp_path / "stopped", *settings, "save_every_minutes=0")
    steps.clear()
    train(mini, tmp_path / "stopped", *settings)
    assert f"Going on from {where}" in capsys.readouterr().out
    resumed, steps[:] = steps[:], []
    train(mini, tmp_path / "whole", *settings)
    assert resumed == steps[-len(resumed) :] and len(resumed) < len(steps)
    assert_same_training(tmp_path / "whole", tmp_path / "stopped")


def _stop_in_epoch_3(root, run_dir, monkeypatch):
    step = Detector.training_step
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Detector, "training_step", lambda self, batch: step(self, batch) + 0 / (2 - self.current_epoch))
        train(root, run_dir, 3)
    return run_dir / "checkpoints" / "last.ckpt"


@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b[:60000] + bytes(4096) + b[64096:]])
def test_a_damaged_last_checkpoint_costs_one_epoch(damage, mini, tmp_path, monkeypatch, capsys):
    last = _stop_in_epoch_3(mini, tmp_path / "damaged", monkeypatch)
    last.write_bytes(damage(last.read_bytes()))
    train(mini, tmp_path / "damaged", 3)
    assert "Going on from epoch 2" in capsys.readouterr().out
    train(mini, tmp_path / "whole", 3)
    assert_same_training(tmp_path / "whole", tmp_path / "damaged")
    assert {file.name for file in last.parent.iterdir()} == {"best.ckpt", "last.ckpt"}


@pytest.mark.parametrize("names", [["last", "previous"], ["best"]])
def test_damage_that_cannot_be_repaired_gets_a_remedy_that_works(names, mini, tmp_path, monkeypatch):
    last = _stop_in_epoch_3(mini, tmp_path, monkeypatch)
    for name in names:
        last.with_stem(name).write_bytes(b"")
    with pytest.raises(TellframeError, match=f"{names[0]}.ckpt is damaged.*delete the file"):
        train(mini, tmp_path, 3)
    last.with_stem(names[0]).unlink()
    assert train(mini, tmp_path, 3)["val/videos"] == 4


def test_a_moved_run_keeps_its_best_epoch_and_can_be_finished_without_training(mini, tmp_path):
    settings = "monitor.metric=val/frame_ap", "optim.lr=0", "data.clips_per_epoch=4"
    train(mini, tmp_path / "here", 1, *settings)
    moved = shutil.move(tmp_path / "here", tmp_path / "there")
    checkpoint = saved(moved)
    checkpoint["callbacks"]["Keeper"]["best_score"] = 2.0  # which no later epoch can beat
    torch.save(checkpoint, moved / "checkpoints" / "last.ckpt")
    results = train(mini, moved, 2, *settings)
    assert (saved(moved, "best")["epoch"], saved(moved)["epoch"]) == (0, 1)
    assert (moved / "val_predictions.csv").read_text() == (moved / "after-1-epochs" / "val_predictions.csv").read_text()

    (moved / "metrics.json").unlink()  # as if killed between the last epoch and the end
    again = train(mini, moved, 2, *settings)
    assert again | {"train/seconds": 0} == results | {"train/seconds": 0}


def test_a_folder_is_never_written_by_another_run(mini, tmp_path, monkeypatch):
    train(mini, tmp_path, 2, "optim.schedule=cosine")
    files = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    for epochs, more, message in [
        (2, ["seed=1"], "differs in data.seed, seed"),
        (1, [], "differs in trainer.max_epochs"),
        (3, ["optim.lr=0.1"], "differs in optim.lr"),
        (3, [], "cosine schedule"),
    ]:
        with pytest.raises(TellframeError, match=message):
            train(mini, tmp_path, epochs, "optim.schedule=cosine", *more)
    assert files == {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}

    (tmp_path / "logs" / "config.yaml").write_text("notes: mine")
    with pytest.raises(TellframeError, match="not a run's"):
        train(mini, tmp_path / "logs", 1)

    monkeypatch.setattr(run_folder, "LOCK_WAIT_S", 0)
    other = run_folder.RunFolder(compose("train", "data.root=.", f"run_dir={tmp_path / 'busy'}"), {})
    with other.claimed(), pytest.raises(TellframeError, match="Another job is using"):
        train(mini, tmp_path / "busy", 1)


def test_going_back_to_the_best_epoch_leaves_the_test_videos_unopened(mini, tmp_path, monkeypatch):
    train(mini, tmp_path, 1)
    (tmp_path / "metrics.json").unlink()
    opened, load = [], base.VideoDataModule._load
    monkeypatch.setattr(base.VideoDataModule, "_load", lambda self, split: opened.append(split) or load(self, split))
    train(mini, tmp_path, 1)
    assert opened == ["train", "val"]


def test_the_best_epoch_is_chosen_on_validation_only(mini, tmp_path):
    with pytest.raises(TellframeError, match=r"monitor.metric cannot be 'test/video_auc'.*val/video_auc"):
        train(mini, tmp_path, 1, "monitor.metric=test/video_auc")
