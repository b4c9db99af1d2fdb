"""The detector that needs no training."""

import json

import pytest
import torch

from tellframe import TellframeError, detect, detect_all, load_checkpoint
from tellframe.datamodules.sets.example import write_examples
from tellframe.engine.configuration import compose, plain
from tellframe.inference import shipped
from tests.jobs import saved
from tests.running import tellframe, train_quickly


@pytest.fixture(scope="module")
def checkpoint():
    return load_checkpoint()


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    write_examples(folder := tmp_path_factory.mktemp("examples"))
    return folder


def test_with_no_checkpoint_a_forged_face_is_told_from_the_real_one(examples, checkpoint):
    done = tellframe("detect", examples, "--json")
    fake, real = map(json.loads, done.stdout.splitlines())
    assert fake["verdict"] == "fake" and real["verdict"] in ("real", "inconclusive")
    assert real["p_fake"] < fake["p_fake"] - 0.3
    assert real["trained_on"]["version"] and real["trained_on"]["fakes"] == 0
    assert detect(examples / "blended.mp4").p_fake == pytest.approx(fake["p_fake"], abs=1e-4)


def test_a_cached_encoder_is_used_without_a_connection(checkpoint, monkeypatch):
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("a connection was opened"))
    assert shipped.encoder_weights()


def test_with_no_encoder_and_no_network_the_message_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(TellframeError, match="needs its encoder"):
        load_checkpoint()


def test_it_is_small_and_is_what_its_experiment_describes(checkpoint):
    config = plain(compose("train", ["experiment=shipped", "data.root=."]))
    assert shipped.FILE.stat().st_size < 6e6
    assert checkpoint.model == config["model"]
    assert (checkpoint.recipe.faces.margin, checkpoint.recipe.crop, checkpoint.recipe.frame_step) == (
        config["data"]["faces"]["margin"],
        config["data"]["crop"],
        config["data"]["frame_step"],
    )


def test_training_starts_from_it_and_packs_to_the_same_weights(checkpoint, mini, tmp_path):
    network = "model=vit_patches", f"model.encoder.rank={checkpoint.model['encoder']['rank']}"
    sizes = f"data.size={checkpoint.recipe.size}", "data.frame_step=16", "data.clip_length=1", "data.clips_per_epoch=4"
    train_quickly(mini, tmp_path, *network, *sizes, "init_from=shipped", "optim.lr=0", "test=false")
    shipped.pack(tmp_path / "checkpoints" / "best.ckpt", "test", tmp_path / "packed.ckpt")
    ours, theirs = (torch.load(file)["state_dict"] for file in (tmp_path / "packed.ckpt", shipped.FILE))
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0)
    assert len(ours) < len(saved(tmp_path)["state_dict"])
    assert load_checkpoint(tmp_path / "packed.ckpt").trained_on.version == "test"


def test_ordinary_files_get_the_verdict_of_their_originals_or_none(samples, checkpoint):
    files = sorted(
        path for path in (samples.parent / "failing-inputs").glob("*-*") if path.name[:4] in ("real", "fake")
    )
    assert len(files) == 9
    for file, found in zip(files, detect_all(files, checkpoint), strict=True):
        assert found.verdict in (file.name[:4], "inconclusive"), file.name
        assert len(found.tracks) == 1


def test_a_checkpoint_with_a_stretch_of_zeros_is_refused(tmp_path):
    whole = shipped.FILE.read_bytes()
    (tmp_path / "a.ckpt").write_bytes(whole[:500_000] + bytes(64) + whole[500_064:])
    with pytest.raises(TellframeError, match="is damaged"):
        load_checkpoint(tmp_path / "a.ckpt")
