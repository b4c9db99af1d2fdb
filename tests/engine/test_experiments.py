"""Every file in configs/experiment is found here, and trained for a few steps."""

import math
from pathlib import Path

import pytest
import timm

from tellframe import configs
from tellframe.engine.configuration import build, compose, plain
from tellframe.engine.known_options import leaves
from tellframe.engine.training import train
from tellframe.inference.checkpoint import load_checkpoint
from tests.jobs import saved

EXPERIMENTS = sorted(path.stem for path in Path(configs.__file__).parent.glob("experiment/[!_]*.yaml"))
STEPS = 2
# Sizes only. The losses, augmentation, self-blending, pairing, optimiser and schedule stay as the experiment has them.
AT_MOST = {
    "data.faces.size": 64,
    "data.faces.margin_px": 16,
    "data.size": 64,
    "data.clip_length": 2,
    "data.frame_step": 4,
    "data.batch_size": 4,
    "data.rebuilt_clips": 1,
    "data.train_samples": 4 * STEPS,
    "data.val_samples": 4,
    "model.s": 2,
    "model.t": 2,
    "model.window": 4,
    "trainer.accumulate_grad_batches": 1,
    "trainer.max_epochs": 1,
}


def shrunk(settings):
    """Overrides that make an experiment train in a second or two, and download no encoder."""
    overrides = [f"{name}={most}" for name, most in AT_MOST.items() if settings.get(name, 0) > most]
    overrides += [f"{name}=false" for name in settings if name.endswith(".pretrained")]
    overrides += ["init_from=null"] * bool(settings["init_from"])
    if name := settings.get("model.encoder.name"):
        assert timm.is_model(name)
        is_vit = settings["model.encoder._target_"].endswith("ViTEncoder")
        overrides.append(f"model.encoder.name={'test_vit' if is_vit else 'resnet10t'}")
    return overrides


@pytest.mark.parametrize("experiment", EXPERIMENTS)
def test_an_experiment_trains(experiment, mini, tmp_path):
    chosen = [f"experiment={experiment}"]
    if on_videos := "root" in list(compose("train", chosen).data):
        build(compose("train", [*chosen, f"data.root={tmp_path}"]), "data")  # its own data set takes its options
        chosen += ["data=celebdf", f"data.root={mini}", f"data.clips_per_epoch={4 * STEPS}"]
        chosen += ["~data.fairface_photos"] * experiment.startswith("shipped")
    config = compose("train", chosen)
    assert config.name == experiment
    quick = [*shrunk(dict(leaves(plain(config)))), f"run_dir={tmp_path}", "wandb.mode=disabled"]
    results = train(compose("train", [*chosen, *quick]))

    assert math.isfinite(results["val/loss"])
    last = saved(tmp_path)
    assert last["global_step"] == STEPS
    assert any(state["exp_avg"].any() for state in last["optimizer_states"][0]["state"].values()), "no gradient"
    if on_videos:
        assert results["test/videos"] == 6
        assert load_checkpoint(tmp_path / "checkpoints" / "best.ckpt").trained_on.self_blended == bool(
            config.data.self_blend
        )
    for file in (tmp_path / "checkpoints").iterdir():
        file.unlink()
