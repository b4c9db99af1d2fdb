import cv2
import numpy as np
import pytest
import torch
from lightning import Trainer, seed_everything

from tellframe.datamodules.synthetic_motion import MotionDataset, SyntheticMotionDataModule
from tellframe.engine.configuration import build
from tellframe.engine.training import train
from tellframe.models.magnifier import Magnifier, load_magnifier
from tests.running import compose

SIDE = 112
OPEN = torch.ones(1, 1, SIDE, SIDE)


@pytest.fixture(scope="module")
def magnifier():
    return load_magnifier()


def draw(kind, shift=(0, 0)):
    """An 8-bit frame unlike the training ones, moved exactly by the Fourier shift theorem."""
    side = SIDE + 32
    if kind == "text":
        image = np.full((side, side, 3), (230, 220, 190), np.uint8)
        for row, word in enumerate(["Sphinx of", "black quartz", "judge my", "vow 12345", "& 67890"]):
            cv2.putText(image, word, (4, 28 + 25 * row), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (20, 30, 90), 2)
    else:
        y, x = np.mgrid[:side, :side]
        rings = np.sin(np.hypot(x - 50, y - 60) / 4) + np.sin(np.hypot(x - 120, y - 90) / 6)
        image = np.array([150, 110, 90]) + 10 * rings[..., None]
    fy, fx = np.meshgrid(np.fft.fftfreq(side), np.fft.fftfreq(side), indexing="ij")
    response = np.exp(-2j * np.pi * (fx * shift[0] + fy * shift[1]) - 15 * (fx**2 + fy**2))
    moved = np.fft.ifft2(np.fft.fft2(image.transpose(2, 0, 1)) * response).real[:, 16:-16, 16:-16]
    moved += np.random.default_rng(round(1000 * np.hypot(*shift))).normal(0, 0.5, moved.shape)
    return torch.from_numpy(moved.round().clip(0, 255) / 255).float()[None]


def measure_shift(first, second, margin=12):
    first, second = (frame[0].float().mean(0).detach().numpy() for frame in (first, second))
    # Only the template is cropped, so that it stays inside the other frame as it moves.
    template = first[margin:-margin, margin:-margin].copy()
    # ECC only refines: started several pixels off, it locks onto the wrong stroke of a letter.
    x, y = cv2.minMaxLoc(cv2.matchTemplate(second, template, cv2.TM_CCOEFF_NORMED))[3]
    start = np.float32([[1, 0, x], [0, 1, y]])
    stop = (cv2.TERM_CRITERIA_COUNT, 15, 0)
    _, warp = cv2.findTransformECC(template, second, start, cv2.MOTION_TRANSLATION, stop, None, 1)
    return warp[:, 2] - margin


def relative_error(measured, expected):
    return np.linalg.norm(measured - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize("kind", ["text", "faint rings"])
@pytest.mark.parametrize("distance_px", [0.1, 0.25, 0.5])
def test_subpixel_motion_comes_out_alpha_times_larger(magnifier, kind, distance_px):
    previous = draw(kind)
    for angle in np.radians([0, 45, 90, 160, 215, 290]):
        shift = distance_px * np.array([np.cos(angle), np.sin(angle)])
        current = draw(kind, shift)
        for alpha in (2, 5, 10):
            output = magnifier(previous, current, OPEN, alpha)
            assert relative_error(measure_shift(previous, output), alpha * shift) < 0.25, (shift, alpha)


@pytest.mark.parametrize("kind", ["text", "faint rings"])
def test_the_measurement_recovers_a_known_shift(kind):
    for shift in np.array([(0.2, 0), (0.17, -0.47), (-3, 4), (5, 0)]):
        assert relative_error(measure_shift(draw(kind), draw(kind, shift)), shift) < 0.1


def test_the_gain_comes_from_training(magnifier):
    torch.manual_seed(0)
    previous, current = draw("text"), draw("text", (0.3, 0))
    output = Magnifier(**magnifier.arguments)(previous, current, OPEN, 10)
    assert relative_error(measure_shift(previous, output), [3, 0]) > 0.5


def test_a_half_open_gate_adds_half_the_motion(magnifier):
    previous, current = draw("text"), draw("text", (0.3, 0))
    output = magnifier(previous, current, OPEN / 2, 9)
    assert relative_error(measure_shift(previous, output), [1.5, 0]) < 0.1


@pytest.mark.parametrize("size", [(1, 1), (5, 9), (37, 64), (63, 41)])
def test_only_gated_pixels_change_at_any_size(magnifier, size):
    torch.manual_seed(0)
    previous, current = torch.rand(2, 2, 3, *size)
    gate = torch.rand(2, 1, *size)
    assert torch.equal(magnifier(previous, current, gate, 1), current)
    assert torch.equal(magnifier(previous, current, 0 * gate, 10), current)

    gate[gate < 0.5] = 0
    output = magnifier(previous, current, gate, 10)
    closed = (gate == 0).expand_as(current)
    assert torch.equal(output[closed], current[closed])
    assert size == (1, 1) or not torch.equal(output, current)
    assert 0 <= output.min() <= output.max() <= 1


def test_still_and_blank_frames_stay_as_they_are(magnifier):
    for frame in (draw("text"), torch.zeros(1, 3, SIDE, SIDE), torch.ones(1, 3, SIDE, SIDE)):
        torch.testing.assert_close(magnifier(frame, frame, OPEN, 10), frame, atol=1e-4, rtol=0)


def test_added_motion_levels_off(magnifier):
    current = draw("faint rings", (3, 0))
    output = magnifier(draw("faint rings"), current, OPEN, 50)
    assert measure_shift(current, output)[0] == pytest.approx(magnifier.max_shift_px, rel=0.2)


def test_autocast_does_not_change_the_result(magnifier):
    arguments = draw("text"), draw("text", (0.1, 0)), OPEN, 10
    with torch.autocast("cpu", torch.bfloat16):
        output = magnifier(*arguments)
    assert torch.equal(output, magnifier(*arguments))


def test_bad_inputs_are_named(magnifier, tmp_path):
    frame = draw("text")
    with pytest.raises(ValueError, match="uint8"):
        magnifier(frame.byte(), frame.byte(), OPEN, 2)
    with pytest.raises(ValueError, match="gate must have shape"):
        magnifier(frame, frame, OPEN[..., :7], 2)
    with pytest.raises(ValueError, match="differ in shape"):
        magnifier(frame[..., :7], frame, OPEN, 2)
    torch.save({"format_version": 99}, tmp_path / "newer.pt")
    with pytest.raises(ValueError, match="format is 99"):
        load_magnifier(tmp_path / "newer.pt")


def test_targets_move_alpha_times_as_far_as_the_pair():
    errors = []
    for previous, current, target, alpha in MotionDataset(24, size=64, max_alpha=3, seed=[0]):
        step = measure_shift(previous[None], current[None])
        errors.append(relative_error(measure_shift(previous[None], target[None]), alpha.item() * step))
    # A single shift describes scenes of two layers only roughly.
    assert np.median(errors) < 0.1


def test_samples_depend_on_seed_and_split_alone():
    first, second, other = (SyntheticMotionDataModule(2, 2, 32, 10, 2, seed=seed) for seed in (0, 0, 1))
    assert not torch.equal(first.train_set[1].current, other.train_set[1].current)
    assert torch.equal(first.train_set[1].current, second.train_set[1].current)
    assert not torch.equal(first.train_set[1].current, first.val_set[1].current)


def test_training_lowers_the_loss_and_leaves_loadable_weights(magnifier, tmp_path):
    config = compose("train", "experiment=magnifier", "data.train_samples=64", "data.val_samples=16", "data.size=32")
    seed_everything(0)
    module, data = build(config, "model"), build(config, "data")
    trainer = Trainer(
        max_epochs=8,
        accelerator="cpu",
        default_root_dir=tmp_path,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
    )
    before = trainer.validate(module, data)[0]["val/loss"]
    trainer.fit(module, data)
    assert trainer.callback_metrics["val/loss"] < 0.7 * before

    loaded = load_magnifier(tmp_path / "magnifier.pt")
    torch.testing.assert_close(loaded.state_dict(), module.network.state_dict())
    assert loaded.arguments == magnifier.arguments


def test_the_training_experiment_writes_a_magnifier(tmp_path):
    settings = ["trainer.max_epochs=1", "data.train_samples=64", "data.val_samples=16", "wandb.mode=disabled"]
    results = train(compose("train", "experiment=magnifier", f"run_dir='{tmp_path / 'run'}'", *settings))
    assert 0 < results["val/loss"] < 1
    assert load_magnifier(tmp_path / "run" / "magnifier.pt").arguments == load_magnifier().arguments
