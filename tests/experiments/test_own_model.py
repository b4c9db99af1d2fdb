"""Fine-tuning, calibrating and exporting a detector."""

import json
import shutil
from dataclasses import asdict, replace

import numpy as np
import pytest
import torch

from tellframe import TellframeError, load_checkpoint
from tellframe.analysis.calibration import Calibration
from tellframe.engine.configuration import compose
from tellframe.engine.fine_tuning import option_names, start_from
from tellframe.engine.training import train
from tellframe.experiments import calibrating
from tellframe.experiments.exporting import export_program
from tellframe.models import Detector, Effort, FInfer, MesoEncoder, SubspaceViTEncoder
from tests.jobs import command, saved
from tests.running import evaluate_quickly, read_predictions


def started(*settings):
    start_from(config := compose("train", ["data.root=.", *settings]), option_names(settings))
    return config


def edited(seeds, file, **changes):
    checkpoint = saved(seeds / "s0", "best")
    checkpoint["tellframe"] |= changes
    torch.save(checkpoint, file)
    return file


def test_init_from_alone_takes_the_network_its_weights_and_the_preprocessing(seeds, mini, tmp_path):
    quick = "data=celebdf", f"data.root={mini}", "data.clips_per_epoch=8", "trainer.max_epochs=1", "optim.lr=0"
    train(started(f"init_from={seeds / 's0'}", *quick, "test=false", "wandb.mode=disabled", f"run_dir={tmp_path}"))
    old, new = load_checkpoint(seeds / "s0"), load_checkpoint(tmp_path)
    assert (new.model, new.recipe, new.clip_length) == (old.model, old.recipe, old.clip_length)
    torch.testing.assert_close(dict(new.network.named_parameters()), dict(old.network.named_parameters()))


def test_typed_options_and_an_experiments_training_win_over_init_from(seeds):
    config = started(f"init_from={seeds / 's0'}", "experiment=patches_ffpp", "data.frame_step=3")
    assert config.model._target_.endswith("Meso4")
    assert (config.data.size, config.data.frame_step, config.optim.lr) == (64, 3, 8e-3)
    with pytest.raises(TellframeError, match=r"has no option model\.s\b"):
        started(f"init_from={seeds / 's0'}", "model.s=3")


@pytest.mark.parametrize(
    ("model", "message"),
    [({"_target_": "builtins.print"}, "not one of tellframe's networks"), ({"size": "${seed}"}, "interpolation")],
)
def test_init_from_takes_only_networks_that_a_checkpoint_may_name(model, message, seeds, tmp_path):
    with pytest.raises(TellframeError, match=message):
        started(f"init_from={edited(seeds, tmp_path / 'a.ckpt', model=model)}")


def test_calibrating_fits_what_evaluate_scores_and_goes_on_after_a_stop(seeds, own_videos, tmp_path, monkeypatch):
    data, scored, score = ("data=manifest", f"data.manifest={own_videos}"), [], calibrating.score_crops

    def stopped_at_the_fourth(*arguments):
        scored.append(arguments)
        if len(scored) == 4:
            raise KeyboardInterrupt
        return score(*arguments)

    monkeypatch.setattr(calibrating, "score_crops", stopped_at_the_fourth)
    arguments = "calibrate", seeds / "s0", *data, "--out", tmp_path / "out" / "my 1.0.ckpt"
    with pytest.raises(SystemExit):
        command(*arguments)
    command(*arguments)
    assert len(scored) == 21
    command(*arguments)
    assert [file.name for file in (tmp_path / "out").glob("*my*")] == ["my 1.0.ckpt"]

    new, old = load_checkpoint(arguments[-1]), load_checkpoint(seeds / "s0")
    torch.testing.assert_close(new.network.state_dict(), old.network.state_dict(), rtol=0, atol=0)
    evaluate_quickly(new.path, tmp_path / "run", *data)
    rows = read_predictions(tmp_path / "run").values()
    logits, labels = (np.array([kind(row[name]) for row in rows]) for name, kind in (("logit", float), ("label", int)))
    wanted, fit = Calibration.fit(logits, labels, logits, labels), new.calibration
    assert (fit.slope, *fit.band()) == pytest.approx((wanted.slope, *wanted.band()), rel=1e-3)
    assert (fit.reals, fit.fakes, fit.single_frames.reals) == (10, 10, 10) and fit.slope != old.calibration.slope


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("split=test", "never chosen on test videos"),
        ("protocol=frames32", "does not read protocol"),
        ("data.workers=1", "at least 5 real and 5 fake"),  # only validation videos: the run trained on the others
    ],
)
def test_calibrating_refuses_videos_that_would_mislead(setting, message, seeds, mini, tmp_path):
    with pytest.raises(SystemExit, match=message):
        command("calibrate", seeds / "s0", "data=celebdf", f"data.root={mini}", setting, "--out", tmp_path / "a.ckpt")


@pytest.fixture
def folder(seeds, tmp_path):
    command("export", seeds / "s0", tmp_path / "my model")
    return tmp_path / "my model"


def test_the_hubs_layout_gives_the_same_scores_and_keeps_what_is_there(folder, seeds, mini, tmp_path):
    assert {file.name for file in folder.glob("[!.]*")} == {"config.json", "model.safetensors", "README.md"}
    assert "It has not been shown to beat chance" in (folder / "README.md").read_text()
    evaluate_quickly(folder, tmp_path / "run", "data=celebdf", f"data.root={mini}")
    assert read_predictions(tmp_path / "run") == read_predictions(seeds / "s0")
    assert Detector.load_from_checkpoint(folder).calibration == load_checkpoint(seeds / "s0").calibration

    (folder / "README.md").write_text("my card")
    command("export", folder / "model.safetensors", folder)
    command("export", seeds / "s1", folder)
    assert (folder / "README.md").read_text() == "my card"
    assert sorted(path.name for path in tmp_path.glob("my*")) == ["my model", "my model-2"]


def test_a_model_in_the_hubs_cache_opens_by_its_name(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    shutil.copytree(folder, tmp_path / "models--lab--mine" / "snapshots" / ("a" * 40))
    assert load_checkpoint(f"hf://lab/mine@{'a' * 40}").calibration == load_checkpoint(folder).calibration
    with pytest.raises(TellframeError, match="cannot be had from the Hugging Face hub"):
        load_checkpoint("hf://lab/other")


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("model.safetensors", lambda old: old[:-4] + b"1234", "damaged or is another detector's"),
        ("config.json", lambda old: old[:50], "is damaged"),
        ("config.json", lambda old: b'{"architectures": []}', "not written by `tellframe export`"),
        ("config.json", lambda old: old.replace(b'"format": 1', b'"format": 9', 1), "newer tellframe"),
        ("config.json", lambda old: old.replace(b'"slope"', b'"slop"'), "not as tellframe wrote them"),
    ],
)
def test_a_damaged_folder_is_refused_with_the_cause(name, change, message, folder):
    (folder / name).write_bytes(change((folder / name).read_bytes()))
    with pytest.raises(TellframeError, match=message):
        load_checkpoint(folder)


@pytest.mark.parametrize(
    "make",
    [
        lambda: FInfer(MesoEncoder(64), s=2, t=2),
        lambda: Effort(SubspaceViTEncoder("test_vit", 64, pretrained=False)),
    ],
    ids=["FInfer", "Effort"],
)
def test_an_exported_program_scores_as_its_network_does(make, seeds, tmp_path):
    checkpoint = replace(load_checkpoint(seeds / "s0"), network=(network := make().eval()))
    file, _ = export_program(checkpoint, tmp_path / "a.pt2")
    program = torch.export.load(file, extra_files=(extra := {"tellframe.json": ""})).module()
    for count in (1, 5):
        clips = torch.rand(count, network.window, 3, 64, 64)
        torch.testing.assert_close(program(clips).mean(dim=1), network(clips))
    assert b"exporting.py" not in file.read_bytes()
    assert json.loads(extra["tellframe.json"])["recipe"] == asdict(checkpoint.recipe)


def test_a_network_that_fixes_its_batch_is_exported_for_one_clip(seeds, tmp_path):
    (checkpoint := load_checkpoint(seeds / "s0")).network.encode = lambda frames: frames.view(len(frames), -1).mean(1)
    file, _ = export_program(checkpoint, tmp_path / "a.pt2")
    assert torch.export.load(file).module()(torch.full((1, 1, 3, 64, 64), 0.25)).tolist() == [[0.25]]
