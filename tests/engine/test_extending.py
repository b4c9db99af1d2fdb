"""Callbacks, and a researcher's own package."""

import json
import os
import sys
from pathlib import Path

import pytest
import torch

from tellframe import TellframeError, detect, load_checkpoint
from tellframe.engine.configuration import compose
from tests.jobs import SMALL, command, saved, typed
from tests.running import install, read_predictions, train_quickly

EXAMPLE = Path(__file__).parent / "my_lab"


def test_early_stopping_ends_a_run_for_good(mini, tmp_path):
    stop = "callbacks.early_stopping.patience=1", "callbacks.early_stopping.min_delta=2"
    settings = *SMALL, "callbacks=[early_stopping,every_epoch,device_stats]", *stop, "trainer.max_epochs=9"
    results = train_quickly(mini, tmp_path, *settings)
    assert saved(tmp_path)["epoch"] == 1
    kept = sorted(tmp_path.glob("logs/*/checkpoints/*.ckpt"))
    assert len(kept) == 2 and load_checkpoint(kept[0]).calibration.reals

    (tmp_path / "metrics.json").unlink()  # as if killed between the last epoch and the end
    assert train_quickly(mini, tmp_path, *settings)["test/frame_ap"] == results["test/frame_ap"]
    assert saved(tmp_path)["epoch"] == 1


def test_a_callback_that_is_set_to_null_is_left_out(mini, tmp_path):
    command("train", *typed(mini, tmp_path, "callbacks=every_epoch", "callbacks.every_epoch=null", "test=false"))
    assert {file.name for file in tmp_path.rglob("*.ckpt")} == {"best.ckpt", "last.ckpt"}


def test_a_setting_of_ones_own_is_allowed_where_another_refers_to_it():
    assert compose("train", ["+rate=0.5", "optim.lr=${rate}"]).optim.lr == 0.5


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Where my_lab is installed."""
    folder = tmp_path_factory.mktemp("plugin")
    install(EXAMPLE.copy_into(folder), folder / "site")
    return folder / "site"


def test_a_package_brings_its_model_data_set_and_callback(site, mini, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    best, video = Path("run/checkpoints/best.ckpt"), "Celeb-real/id0_0000.mp4"
    with monkeypatch.context() as installed:
        installed.syspath_prepend(site)
        data = "data=by_folder", f"data.root={mini}", "wandb.mode=disabled"
        quick = "data.faces.size=64", "trainer.max_epochs=1"
        command("train", "model=tiny", "model.width=4", "callbacks=announce", *data, *quick, "run_dir=run")
        assert "my_lab saw val/video_auc" in capsys.readouterr().out
        command("evaluate", f"checkpoint={best}", *data, "split=all", "run_dir=all")
        rows = read_predictions("all")
        assert len(rows) == 20 and read_predictions("run").items() <= rows.items()
        capsys.readouterr()
        command("profile", "tiny", "--seconds", "0", "--json")
        assert json.loads(capsys.readouterr().out)["parameters"] == 16 * 76 + 17
        found = detect(mini / video, best, report="report")
        assert found.p_fake == pytest.approx(float(rows[video]["p_fake"]), abs=1e-5)
        assert found.trained_on.dataset == "my videos"

        # Nor does a plugin open the door to the rest of its package, or to what it imports.
        for target in ("my_lab.script.Run", "my_lab.parts.ByFolder", "my_lab.parts.Network", "my_lab.parts.nn.Linear"):
            other = torch.load(best, weights_only=True)
            other["tellframe"]["model"] = {"_target_": target}
            torch.save(other, "other.ckpt")
            with pytest.raises(TellframeError, match="not one of tellframe's networks"):
                load_checkpoint("other.ckpt")
        assert "my_lab.script" not in sys.modules and "MY_LAB_SCRIPT_RAN" not in os.environ

    with pytest.raises(TellframeError, match=r"my_lab\.parts\.Tiny .* no installed package exports it"):
        load_checkpoint(best)
