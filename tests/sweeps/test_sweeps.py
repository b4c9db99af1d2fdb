"""Multirun, the offline search, the shipped sweep files, and ranking."""

import csv
import json

import pytest
import yaml
from wandb.sdk.launch.sweeps.utils import create_sweep_command_args

from tellframe.engine import training
from tellframe.engine.configuration import compose, plain
from tellframe.engine.known_options import leaves
from tellframe.sweeps.optuna_search import Search
from tellframe.sweeps.sweep_file import read_sweep, shipped
from tests.jobs import command, saved, typed


def trials_in(folder):
    return {file.parent: json.loads(file.read_text()) for file in folder.glob("*/metrics.json")}


def rate(folder):
    return saved(folder)["optimizer_states"][0]["param_groups"][0]["lr"]


def write_sweep(path, **changes):
    sweep = {
        "method": "grid",
        "metric": {"name": "val/loss", "goal": "minimize"},
        "parameters": {"optim.lr": {"values": [1e-05, 0.001, 0.01]}},
        "command": ["tellframe", "train", "${args_no_hyphens}"],
    }
    path.write_text(yaml.safe_dump(sweep | changes))
    return path


def test_a_multirun_runs_ddp_in_each_trial_skips_finished_ones_and_is_ranked(mini, tmp_path, capsys):
    settings = typed(mini, tmp_path, "trainer=cpu", "trainer.devices=2", "test=false")
    command("train", "-m", *settings, "optim.lr=0.01")
    (first,) = trials_in(tmp_path)
    written = (first / "checkpoints" / "last.ckpt").stat().st_mtime_ns
    command("train", *settings, "optim.lr=0.01,0.0001", "--multirun")
    trials = trials_in(tmp_path)
    assert sorted(map(rate, trials)) == [0.0001, 0.01]
    assert all(len(saved(folder)["callbacks"]["Keeper"]["random"]) == 2 for folder in trials)
    assert (first / "checkpoints" / "last.ckpt").stat().st_mtime_ns == written

    (tmp_path / "cut-short").mkdir()
    (tmp_path / "cut-short" / "config.yaml").write_text((first / "config.yaml").read_text())
    for metric, sign, name in ((None, -1, "ranking.csv"), ("val/loss", 1, "ranking-2.csv")):
        command("rank", tmp_path, "--csv", tmp_path / "ranking.csv", *(["--metric", metric] if metric else []))
        rows = list(csv.DictReader((tmp_path / name).read_text().splitlines()))
        expected = sorted(trials, key=lambda folder: sign * trials[folder][metric or "val/merit"])
        assert [(row["folder"], float(row["optim.lr"])) for row in rows] == [(f.name, rate(f)) for f in expected]
    assert "cut-short (unfinished)" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="chosen on validation"):
        command("rank", tmp_path, "--metric", "test/video_auc")


def test_a_search_goes_on_after_a_stop_and_never_opens_the_test_videos(mini, tmp_path, monkeypatch, capsys):
    arguments = (
        "search",
        write_sweep(tmp_path / "lr.yaml"),
        *[s.replace("'", "") for s in typed(mini, tmp_path / "a b")],
    )
    asked, train = [], training.train

    def stopped_in_the_second_trial(config):
        asked.append(config.optim.lr)
        if len(asked) == 2:
            raise KeyboardInterrupt
        return train(config)

    monkeypatch.setattr(training, "train", stopped_in_the_second_trial)
    with pytest.raises(SystemExit):
        command(*arguments)
    command(*arguments)
    command(*arguments)
    assert asked == [1e-05, 0.001, 0.001, 0.01]
    trials = trials_in(tmp_path / "a b")
    assert sorted(map(rate, trials)) == [1e-05, 0.001, 0.01] and not list(tmp_path.rglob("predictions.csv"))
    first_row = next(line for line in capsys.readouterr().out.splitlines() if line.startswith("1 "))
    assert first_row.endswith(min(trials, key=lambda folder: trials[folder]["val/loss"]).name)


def test_workers_share_a_search_and_repeat_no_trial(tmp_path, monkeypatch):
    """A bowl stands in for training, so that there can be more trials than the ten that Optuna draws at random."""
    space = {"optim.lr": {"min": 0.0, "max": 1.0}, "data.batch_size": {"min": 2, "max": 9}}
    sweep = read_sweep(str(write_sweep(tmp_path / "s.yaml", method="bayes", parameters=space)), ["data.root=."])
    asked = []

    def bowl(config):
        asked.append(config.optim.lr)
        assert isinstance(config.data.batch_size, int) and config.test is False
        if len(asked) == 1:  # a second worker joins while this trial is running
            Search(sweep, tmp_path, 12).run()
        return {"val/loss": abs(config.optim.lr - 0.9)}

    monkeypatch.setattr(training, "train", bowl)
    search = Search(sweep, tmp_path, 12)
    assert search.run() == 0
    assert len(asked) == len(set(asked)) == 12
    assert [trial.value for trial in search.study.trials] == [abs(lr - 0.9) for lr in asked]
    assert search.study.best_params["optim.lr"] == min(asked, key=lambda lr: abs(lr - 0.9))


def test_a_failed_trial_costs_only_itself(mini, tmp_path):
    sweep = write_sweep(tmp_path / "s.yaml", parameters={"data.clip_length": {"values": [500, 2]}})
    with pytest.raises(SystemExit, match="1 of the trials failed"):
        command("search", sweep, *[s.replace("'", "") for s in typed(mini, tmp_path)])
    assert len(trials_in(tmp_path)) == 1


@pytest.mark.parametrize("name", shipped())
def test_a_shipped_sweep_sets_real_options_and_optimises_validation(name, tmp_path):
    command("search", name, "data.root=my videos", "--export", tmp_path / "sweep.yaml")
    exported = yaml.safe_load((tmp_path / "sweep.yaml").read_text())
    assert exported["metric"] == {"name": "val/merit", "goal": "maximize"}
    values = {key: given.get("values", [given.get("min")])[0] for key, given in exported["parameters"].items()}
    *fixed, macro = exported["command"][2:]
    trial = create_sweep_command_args({"args": {key: {"value": value} for key, value in values.items()}})[macro[2:-1]]
    config = dict(leaves(plain(compose("train", [*fixed, *trial]))))
    assert (values | {"test": False, "data.root": "my videos"}).items() <= config.items()
    assert Search(read_sweep(name, ["data.root=."]), tmp_path, None).trials > 1


@pytest.mark.parametrize(
    ("changes", "setting", "message"),
    [
        ({"metric": {"name": "test/video_auc"}}, "seed=1", "chosen on validation"),
        ({"command": ["tellframe", "train", "${args}"]}, "seed=1", "args_no_hyphens"),
        ({"parameters": {"optim.lr": {"min": 0.1, "max": 1}}}, "seed=1", "A grid needs `values`"),
        ({"parameters": {"optim.lrr": {"values": [1]}}}, "seed=1", "Did you mean optim.lr"),
        ({"method": "random"}, "seed=1", "Give --trials"),
        ({}, "optim.lr=1", "sets optim.lr itself"),
    ],
)
def test_a_faulty_sweep_is_refused_with_its_cause(changes, setting, message, tmp_path):
    with pytest.raises(SystemExit, match=message):
        command("search", write_sweep(tmp_path / "s.yaml", **changes), "data.root=.", setting, f"run_dir={tmp_path}")
