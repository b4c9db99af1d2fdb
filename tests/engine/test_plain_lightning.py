"""Our parts under a plain Trainer, with no Hydra."""

import csv
import dataclasses
import subprocess
import sys
from pathlib import Path

import hydra
import pytest
import torch
from lightning import Trainer
from lightning.pytorch.callbacks import EarlyStopping

import tellframe
from tellframe import TellframeError, configs, datamodules, models
from tellframe.datamodules import CelebDF, LaplacianPyramid, Manifest
from tellframe.engine.configuration import build
from tellframe.engine.model_configs import is_detector, model_names
from tellframe.models import CariNet, Detector, FInfer, GatedResNet, Meso4, MesoEncoder, Network
from tests.running import compose, evaluate_quickly, read_predictions

QUIET = {"accelerator": "cpu", "enable_progress_bar": False, "enable_model_summary": False}


def small_data(root, **options):
    return CelebDF(root, faces={"size": 64}, batch_size=4, clips_per_epoch=8, **options)


def small_finfer():
    return FInfer(MesoEncoder(64, pyramid=LaplacianPyramid(64)), s=2, t=2)


def plain_trainer():
    return Trainer(max_epochs=1, logger=False, enable_checkpointing=False, **QUIET)


@pytest.fixture(scope="module")
def fitted(mini, tmp_path_factory):
    """A Trainer that stopped early, and the detector that it trained on every second frame."""
    stop = EarlyStopping("val/video_auc", mode="max", patience=1, min_delta=2)
    trainer = Trainer(max_epochs=9, callbacks=[stop], default_root_dir=tmp_path_factory.mktemp("plain"), **QUIET)
    trainer.fit(detector := Detector(small_finfer()), small_data(mini, frame_step=2))
    return trainer, detector


def test_early_stopping_sees_the_video_auc(fitted):
    assert fitted[0].current_epoch == 2


def test_test_and_predict_give_what_the_command_line_gives(fitted, mini, tmp_path):
    trainer, detector = fitted
    path = trainer.checkpoint_callback.best_model_path
    expected = evaluate_quickly(path, tmp_path, "data=celebdf", f"data.root={mini}")
    assert expected.pop("test/protocol") == "tellframe"  # Lightning returns only numbers
    expected = {name: float(value) for name, value in expected.items() if "/" in name and value is not None}
    rows = read_predictions(tmp_path)
    for runner, module, options in (
        (trainer, detector, {}),
        (plain_trainer(), Detector.load_from_checkpoint(path), {}),
        (plain_trainer(), Detector(small_finfer()), {"ckpt_path": path}),
    ):
        # The data is told neither the size of the faces nor the frame step.
        assert runner.test(module, CelebDF(mini), verbose=False, **options) == [pytest.approx(expected)]
        predicted = runner.predict(module, CelebDF(mini), **options)
        assert [row.video for row in predicted] == list(rows)
        assert [row.p_fake for row in predicted] == pytest.approx([float(row["p_fake"]) for row in rows.values()])
    found = tellframe.detect(mini / predicted[0].video, path)
    assert found.p_fake == pytest.approx(predicted[0].p_fake, abs=1e-5)
    assert found.trained_on.dataset == CelebDF.title


def test_an_option_that_the_user_gave_outranks_the_checkpoint(fitted, mini):
    detector = Detector.load_from_checkpoint(fitted[0].checkpoint_callback.best_model_path)
    (every_frame,) = plain_trainer().test(detector, CelebDF(mini, frame_step=1), verbose=False)
    assert every_frame["test/frames"] == 6 * (16 - 2)


def test_an_option_that_is_set_later_counts_as_given(mini):
    data = CelebDF(mini)
    data.eval_selection = "first"
    data.serve(1, {"eval_selection": "sliding", "frame_step": 3})
    assert (data.recipe.eval_selection, data.recipe.frame_step) == ("first", 3)


def test_a_resumed_fit_keeps_the_preprocessing_of_its_checkpoint(fitted, mini):
    path = fitted[0].checkpoint_callback.best_model_path
    trainer = Trainer(max_epochs=2, logger=False, enable_checkpointing=False, **QUIET)
    trainer.fit(Detector(small_finfer()), data := small_data(mini), ckpt_path=path)
    assert data.frame_step == 2


def test_the_defaults_of_a_network_are_those_of_its_config():
    network, configured = FInfer(), build(compose("train", "model=finfer"), "model")
    assert (str(network), network.targets) == (str(configured), configured.targets)


def test_a_network_chooses_its_map_targets_and_comes_back_whole(mini, tmp_path):
    trainer, detector = plain_trainer(), Detector(CariNet(GatedResNet(pretrained=False)))
    trainer.fit(detector, small_data(mini, size=64, clip_length=1, frame_step=8))
    assert trainer.callback_metrics["train/kl"] > 0
    trainer.save_checkpoint(tmp_path / "a.ckpt", weights_only=True)
    loaded = Detector.load_from_checkpoint(tmp_path / "a.ckpt")
    assert loaded.calibration == detector.calibration
    torch.testing.assert_close(loaded.state_dict(), detector.state_dict())


def test_a_network_that_no_checkpoint_can_name_is_loaded_into_one_that_the_user_builds(mini, tmp_path):
    class Mine(Network):
        def __init__(self, head):
            super().__init__()
            self.head = head

        def encode(self, frames):
            return self.head(frames.mean(dim=(2, 3)))[:, 0]

    trainer, detector = plain_trainer(), Detector(Mine(torch.nn.Linear(3, 1)))
    trainer.fit(detector, small_data(mini, size=64))
    trainer.save_checkpoint(path := tmp_path / "a.ckpt")
    with pytest.raises(TellframeError, match="Pass network="):
        Detector.load_from_checkpoint(path)
    loaded = Detector.load_from_checkpoint(path, network=Mine(torch.nn.Linear(3, 1)))
    assert torch.equal(loaded.network.head.weight, detector.network.head.weight)
    loaded = Detector.load_from_checkpoint(path, network=Mine(torch.nn.Linear(3, 1, bias=False)), strict=False)
    clips = torch.rand(1, 1, 3, 8, 8)
    torch.testing.assert_close(loaded(clips) + detector.network.head.bias, detector(clips))


def test_a_fast_dev_run_passes(mini):
    trainer, detector, data = Trainer(fast_dev_run=True, **QUIET), Detector(Meso4(64)), small_data(mini)
    trainer.fit(detector, data)
    trainer.test(detector, data, verbose=False)
    assert trainer.global_step == 1


def test_misuse_is_explained(mini):
    with pytest.raises(TellframeError, match="built for frames of 256 px"):
        plain_trainer().fit(Detector(FInfer()), small_data(mini, size=64))
    with pytest.raises(TellframeError, match="no threshold yet"):
        plain_trainer().test(Detector(small_finfer()), small_data(mini))
    with pytest.raises(TellframeError, match="needs a VideoDataModule"):
        plain_trainer().fit(Detector(small_finfer()), [0])
    with pytest.raises(TellframeError, match=r"such as FInfer\(\)"):
        Detector(FInfer)
    with pytest.raises(TellframeError, match=r"CelebDF\(DIR\)"):
        CelebDF()


@pytest.mark.parametrize("name", [file.stem for file in Path(configs.__file__).parent.glob("data/[!_]*.yaml")])
def test_every_data_set_is_exported_with_the_defaults_of_its_config(name, tmp_path):
    config = compose("train", f"data={name}").data
    kind = hydra.utils.get_class(config._target_)
    assert getattr(datamodules, kind.__name__) is kind
    if dataclasses.is_dataclass(kind) and name not in ("faceshifter", "several"):
        where = f"data.{'manifest' if kind is Manifest else 'root'}={tmp_path}"
        plain, configured = kind(tmp_path), build(compose("train", f"data={name}", where, "model=finfer"), "data")
        assert (plain.store, plain.recipe, plain.augmenter) == (
            configured.store,
            configured.recipe,
            configured.augmenter,
        )
        for field in dataclasses.fields(kind):
            if not isinstance(value := getattr(configured, field.name), dict):
                assert getattr(plain, field.name) == value, field.name


def test_every_network_is_exported():
    targets = {compose("train", f"model={name}").model._target_ for name in filter(is_detector, model_names())}
    assert {target.rpartition(".")[2] for target in targets} <= set(models.__all__)
    assert all(getattr(package, name) for package in (tellframe, models, datamodules) for name in package.__all__)


def test_two_ranks_measure_what_one_does_and_hand_their_training_back(fitted, mini, tmp_path):
    path = fitted[0].checkpoint_callback.best_model_path
    (tmp_path / "script.py").write_text(
        "from lightning import Trainer\n"
        "from tellframe.datamodules import CelebDF\n"
        "from tellframe.models import Detector, Meso4\n"
        "trainer = Trainer(accelerator='cpu', devices=2, strategy='ddp_fork')\n"
        f"trainer.test(Detector.load_from_checkpoint({path!r}), CelebDF({str(mini)!r}, eval_selection='first'))\n"
        "trainer = Trainer(accelerator='cpu', devices=2, strategy='ddp_fork', max_epochs=1, logger=False)\n"
        f"data = CelebDF({str(mini)!r}, faces={{'size': 64}}, frame_step=8, clip_length=1, clips_per_epoch=4)\n"
        "trainer.fit(detector := Detector(Meso4(64)), data)\n"
        f"detector.configure_data(data := CelebDF({str(mini)!r}))\n"
        "assert detector.calibration and data.frame_step == 8 and 'tellframe' not in detector.state_dict()\n"
    )
    subprocess.run([sys.executable, "script.py"], cwd=tmp_path, check=True, capture_output=True, timeout=300)
    (one,) = plain_trainer().test(Detector.load_from_checkpoint(path), CelebDF(mini, eval_selection="first"))
    with next(tmp_path.rglob("metrics.csv")).open() as file:
        (two,) = csv.DictReader(file)
    assert {name: float(two[name]) for name in one} == pytest.approx(one)
