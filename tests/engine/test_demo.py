import json

from tests.running import read_predictions


def test_the_demo_finds_its_fakes_and_says_what_it_is(demo_run):
    metrics = json.loads((demo_run / "metrics.json").read_text())
    assert metrics["test/video_auc"] >= 0.9
    assert metrics["test/videos"] == len(read_predictions(demo_run)) == 24
    assert metrics["generated_data"] is True


def test_a_run_leaves_its_files_and_an_offline_wandb_log(demo_run):
    for name in ("config.yaml", "checkpoints/best.ckpt", "checkpoints/last.ckpt", "val_predictions.csv"):
        assert (demo_run / name).stat().st_size
    assert list(demo_run.glob("logs/*/metrics.csv"))
    assert list(demo_run.glob("wandb/offline-run-*/*.wandb"))
