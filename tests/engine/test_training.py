import shutil
import sys

import pytest
import torch

from tellframe.cli import COMMANDS, main
from tellframe.datamodules.errors import TellframeError
from tellframe.engine import idle_options
from tellframe.inference.checkpoint import load_checkpoint
from tests.running import compose, evaluate_quickly, read_predictions, tellframe, train_quickly


def best(run):
    return run / "checkpoints" / "best.ckpt"


def test_one_seed_gives_one_result(mini, tmp_path):
    for name, seed in (("a", 0), ("b", 0), ("c", 1)):
        train_quickly(mini, tmp_path / name, f"seed={seed}")
    assert read_predictions(tmp_path / "a") == read_predictions(tmp_path / "b") != read_predictions(tmp_path / "c")


def test_test_videos_have_no_say_in_checkpoint_or_threshold_and_each_gets_a_row(mini, tmp_path):
    root = shutil.copytree(mini, tmp_path / "data")
    listed = [line.split()[1] for line in (root / "List_of_testing_videos.txt").read_text().splitlines()]
    for name in listed:
        (root / name).write_text(name)
    (root / listed[0]).unlink()
    train_quickly(mini, tmp_path / "whole")
    results = train_quickly(root, tmp_path / "broken")

    whole, broken = (load_checkpoint(best(tmp_path / name)) for name in ("whole", "broken"))
    assert whole.calibration.threshold == broken.calibration.threshold
    assert all(map(torch.equal, whole.network.parameters(), broken.network.parameters(), strict=False))
    assert (results["test/video_auc"], results["test/unscored_videos"], results["test/partial"]) == (None, 6, True)
    rows = read_predictions(tmp_path / "broken")
    assert {name: (row["p_fake"], row["status"]) for name, row in rows.items()} == {
        name: ("", "missing" if name == listed[0] else "unreadable") for name in listed
    }


def test_a_new_process_repeats_the_predictions_from_paths_with_odd_names(demo_run, shared, tmp_path):
    root, run_dir = tmp_path / "l'été [v2], (1)", tmp_path / "out put=1"
    root.symlink_to(shared / "tellframe" / "demo")
    checkpoint = shutil.copy(best(demo_run), tmp_path / "my $model.ckpt")
    done = tellframe("evaluate", f"checkpoint={checkpoint}", "data=celebdf", f"data.root={root}", f"run_dir={run_dir}")
    renamed = {video: row | {"dataset": "Celeb-DF"} for video, row in read_predictions(demo_run).items()}
    assert read_predictions(run_dir) == renamed
    assert "no detector for real footage" in done.stdout


def test_a_selection_scores_one_clip_of_each_video(demo_checkpoint, mini, tmp_path):
    for selection in ("adaptive", "random", "first"):
        options = "data=celebdf", f"data.root={mini}", f"data.eval_selection={selection}"
        results = evaluate_quickly(demo_checkpoint, tmp_path / selection, *options)
        assert results["test/frames"] == 6 * 4  # videos times t
    assert read_predictions(tmp_path / "random") != read_predictions(tmp_path / "first")


@pytest.mark.parametrize("control", ["shuffled", "other_source"])
def test_a_control_changes_the_scores(demo_checkpoint, mini, tmp_path, control):
    for name in ("null", control):
        evaluate_quickly(demo_checkpoint, tmp_path / name, "data=celebdf", f"data.root={mini}", f"control={name}")
    usual, changed = (read_predictions(tmp_path / name) for name in ("null", control))
    assert all(usual[video]["logit"] != changed[video]["logit"] for video in usual)


@pytest.mark.parametrize("target", ["os.system", "tellframe.models.encoders.timm_model"])
def test_a_checkpoint_can_name_only_our_networks(demo_checkpoint, tmp_path, target):
    saved = torch.load(demo_checkpoint, weights_only=True)
    saved["tellframe"]["model"] = {"_target_": target, "command": f"touch {tmp_path / 'ran'}"}
    torch.save(saved, tmp_path / "other.ckpt")
    with pytest.raises(TellframeError, match="not one of tellframe's networks"):
        load_checkpoint(tmp_path / "other.ckpt")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train experiment=ada_celebdf", "Add data.root="),
        ("train experiment=ada_celebdf data.root=nowhere", "Set data.root to the folder"),
        ("train experiment=ada_ffpp data.root=nowhere", "Set data.root to the folder"),
        ("train experiment=ada_celebdf data.rot=x", "Did you mean data.root"),
        ("train experiment=ada_celeb", "Choose from: ada_celebdf"),
        ("train experiment", "name=value"),
        ("train {mini} trainer.max_epoch=1", "Did you mean trainer.max_epochs"),
        ("train {mini} trainer.precision=half", "half"),
        ("train {mini} data.selection=best", "Choose from: adaptive, random, first"),
        ("train {mini} data.faces.margin=wide", "data.faces.margin must be a number"),
        ("train {mini} model.way=up", "CBP, PBC or PFBC"),
        ("train {mini} optim.lr=fast", "optim.lr"),
        ("train {mini} model.s=50", "shorten the clips"),
        ("train {mini} +checkpoint=a.ckpt", "no option checkpoint. Only evaluate and analyze read it"),
        ("train {mini} +lr=0.1", "Did you mean optim.lr?"),
        ("train {mini} +optim.weight_dekay=1", "Did you mean optim.weight_decay"),
        ("train {mini} +monitor.metrik=val/loss", "Did you mean monitor.metric"),
        ("train {mini} +wandb.entiti=me", "Did you mean wandb.entity"),
        ("train {mini} +data.augment.flipp=true", "Did you mean data.augment.flip"),
        ("train {mini} +data.cache.folder=here", "no option data.cache.folder"),
        ("train {mini} +model.encoder.pyramid.band=[1]", "Did you mean model.encoder.pyramid.bands"),
        ("train {mini} callbacks=early_stopping +callbacks.early_stopping.patiense=1", "early_stopping.patience"),
        ("train {mini} +callbacks.mine.patience=1", "needs a _target_"),
        ("train {mini} +callbacks.mine._target_=nowhere.Mine", "No module named 'nowhere'"),
        ("train {mini} +callbacks.mine._target_=torch.nn.ReLU", "not a Lightning Callback"),
        ("train {mini} seed=-1", "seed cannot be -1"),
        ("train {mini} test=maybe", "test cannot be 'maybe'"),
        ("train {mini} monitor.mode=up", "'max' or 'min'"),
        ("train {mini} wandb.mode=offline wandb.upload=everything", "wandb.upload cannot be"),
        ("train experiment=magnifier optim.lr=0.1", "does not read optim"),
        ("train -m {mini} seed=0,1 +sead=2", "Did you mean seed"),
        ("prepare {mini} +shardz=2", "Did you mean shard"),
        ("audit data.root=. +data.qualty=c40", "no option data.qualty"),
        ("analyze data.root=. +gapz=[1]", "Did you mean gap"),
        ("evaluate data.root=. +model.s=3", "no option model.s"),
        ("evaluate data.root=. checkpoint=a.ckpt task=timing control=shuffled", "only with task=score"),
        ("evaluate data.root=. data.selection=adaptive", "Did you mean data.eval_selection?"),
        ("analyze data.root=. data.augment.degrade=1", "Only training reads data.augment.degrade"),
        ("evaluate data.root=.", "or checkpoint=FILE"),
        ("evaluate data.root=. checkpoint=nowhere.ckpt", "tellframe train"),
        (f"evaluate data.root=. checkpoint={__file__}", "not a tellframe detector's checkpoint"),
    ],
)
def test_a_mistake_gets_a_short_message_with_the_remedy(command, message, mini, tmp_path, monkeypatch):
    quick = f"experiment=demo data=celebdf data.root={mini} data.faces.size=64 wandb.mode=disabled"
    monkeypatch.setattr(sys, "argv", ["tellframe", *command.format(mini=quick).split()])
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit) as stopped:
        main()
    assert message in stopped.value.code
    assert len(stopped.value.code) < 600


def test_an_option_that_the_others_leave_idle_gets_a_warning(monkeypatch):
    monkeypatch.setattr(idle_options.log, "warning", (said := []).append)
    idle_options.check_typed(compose("train", "model=vit"), "train", {"optim.warmup", "data.annotations"})
    assert said == ["data.annotations has no effect here: it needs annotations in data.maps."]


def test_help_lists_every_command_without_importing_torch(monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    done = tellframe("--help")
    assert all(name in done.stdout for name in COMMANDS)
    assert "tellframe.cli" in done.stderr and "torch" not in done.stderr
