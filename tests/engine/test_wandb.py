"""What reaches W&B, read back from its offline files."""

import json
import os
import signal
from pathlib import Path

import numpy as np
import pytest
import wandb
import yaml
from wandb.sdk.launch.sweeps.utils import create_sweep_command, create_sweep_command_args
from wandb.sdk.lib.config_util import save_config_file_from_dict

from tellframe.engine.wandb.dashboard import workspace
from tellframe.engine.wandb.logger import mode_of
from tellframe.models.detector import Detector
from tests.jobs import SMALL, command, exit_code, in_background, saved, typed
from tests.running import compose, read_predictions, train_quickly
from tests.wandb_files import read_runs, read_table


@pytest.fixture(scope="module", autouse=True)
def own_folders(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in ("WANDB_DATA_DIR", "WANDB_CONFIG_DIR"):
            patch.setenv(name, str(tmp_path_factory.mktemp("wandb")))
        yield
        wandb.teardown()


def train(root, run_dir, *more):
    return train_quickly(root, run_dir, *SMALL, "wandb.mode=offline", *more)


@pytest.fixture(scope="module")
def logged(mini, tmp_path_factory):
    folder = tmp_path_factory.mktemp("logged")
    results = train(mini, folder, "trainer.max_epochs=2")
    (run,) = read_runs(folder)
    return folder, results, run


def uploaded(run):
    return {Path(entry.path).suffix for artifact in run.artifacts for entry in artifact.manifest.contents}


def test_wandb_holds_what_the_folder_holds(logged):
    folder, results, run = logged
    assert run.exit_code == 0 and run.config["model"]["size"] == 64 and run.config["data"]["seed"] == 0
    assert all(run.summary[key] == value for key, value in results.items() if value is not None)
    assert [row["trainer/global_step"] for row in run.history if "train/loss" in row] == [0, 1, 2, 3]
    assert {row["train/lr"] for row in run.history if "train/lr" in row} == {float(np.float32(0.001))}
    assert sum("speed/clips_per_s" in row for row in run.history) == 2 and 0 < run.summary["speed/data_wait_share"] < 1

    rows = {row["video"]: row["p_fake"] for row in read_table(run, "test/predictions")}
    assert rows == {video: float(row["p_fake"]) for video, row in read_predictions(folder).items()}
    x, y = np.transpose([list(point.values()) for point in read_table(run, "test/roc_table")])
    assert np.trapezoid(y, x) == pytest.approx(results["test/video_auc"], abs=1e-6)
    assert read_table(run, "test/breakdown")[0]["video_tpr_at_5pct"] == results["test/video_tpr_at_5pct"]
    shares = read_table(run, "test/scores_table")
    for label in ("real", "fake"):
        assert sum(point["share of videos"] for point in shares if point["label"] == label) == pytest.approx(1)


def test_each_panel_of_the_dashboard_shows_something_that_is_logged(logged):
    run, view = logged[2], workspace("someone", "tellframe", "tellframe")
    assert view._to_model().spec.model_dump_json()  # what the client would send
    for panel in (panel for section in view.sections for panel in section.panels):
        if hasattr(panel, "chart_fields"):
            columns = read_table(run, panel.query["summaryTable"]["tableKey"])[0]
            assert set(panel.chart_fields.values()) <= set(columns)
        elif hasattr(panel, "table_name"):
            assert read_table(run, panel.table_name)
        else:
            keys = panel.metrics if hasattr(panel, "metrics") else [panel.x, *panel.y]
            assert any(set(keys) <= set(row) for row in run.history), keys


@pytest.mark.parametrize("word", ["offline", "dryrun"])
def test_no_dashboard_is_sent_in_a_private_mode(word, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", word)
    monkeypatch.setattr("tellframe.cli.dashboard.workspace", None)  # should the guard fail, nothing is sent
    with pytest.raises(SystemExit, match=f"WANDB_MODE is {word}"):
        command("dashboard", "--entity", "someone")


def test_faces_videos_and_checkpoints_go_only_when_asked_for(logged, mini, tmp_path):
    run = logged[2]
    assert uploaded(run) == {".json"} and {f.suffix for f in run.files.rglob("*") if f.is_file()} == {".json"}
    assert not {"output", "output_raw"} & run.kinds
    train(mini, tmp_path / "faces", "wandb.upload=[faces]", "test=false")
    assert uploaded(*read_runs(tmp_path / "faces")) == {".json", ".png"}
    train(mini, tmp_path / "rest", "wandb.upload=[videos,checkpoints]", "test=false")
    assert uploaded(*read_runs(tmp_path / "rest")) == {".json", ".mp4", ".ckpt"}


@pytest.mark.parametrize(
    ("setting", "variable", "mode"),
    [
        ("offline", "online", "offline"),
        ("online", "offline", "offline"),
        ("online", "", "online"),
        ("online", "dryrun", "offline"),
        ("online", "Offline", "offline"),
        ("online", "run", "online"),
        ("offline", "disabled", "disabled"),
    ],
)
def test_only_the_config_can_turn_sending_on(setting, variable, mode, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", variable)
    assert mode_of(compose("train", f"wandb.mode={setting}")) == mode


def test_a_run_that_starts_again_is_the_same_wandb_run(logged, mini, tmp_path, monkeypatch):
    step = Detector.training_step
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Detector, "training_step", lambda self, batch: step(self, batch) + 0 / (3 - self.global_step))
        train(mini, tmp_path, "trainer.max_epochs=2")
    wandb.teardown()
    (tmp_path / "wandb" / next((tmp_path / "wandb").glob("offline-run-*")).name).rename(
        tmp_path / "wandb" / "offline-run-first"  # the client names its folder by the second
    )
    train(mini, tmp_path, "trainer.max_epochs=2")
    first, second = read_runs(tmp_path)
    assert second.resume, "or syncing it would replace the first part"
    assert first.id == second.id != logged[2].id and (first.exit_code, second.exit_code) == (1, 0)
    curves = [
        [(r["trainer/global_step"], r["train/loss"]) for r in x.history if "train/loss" in r]
        for x in (logged[2], second)
    ]
    assert curves[0][2:] == curves[1]


@pytest.mark.parametrize("when", ["at the start", "in training"])
def test_a_wandb_failure_loses_nothing(when, logged, mini, tmp_path, monkeypatch):
    if when == "at the start":
        (tmp_path / "wandb").write_text("a file where its folder should be")
    else:
        step = Detector.training_step

        def step_after_the_service_has_gone(self, batch):
            if self.global_step == 1:
                wandb.teardown()
            return step(self, batch)

        monkeypatch.setattr(Detector, "training_step", step_after_the_service_has_gone)
    train(mini, tmp_path, "trainer.max_epochs=2")
    assert all("test/video_auc" not in run.summary for run in read_runs(tmp_path))
    assert read_predictions(tmp_path) == read_predictions(logged[0])
    assert json.loads((tmp_path / "metrics.json").read_text()).keys() == logged[1].keys()


def _as_an_agent_would(file, values, run_id):
    """The command and the variables that `wandb agent` makes for one trial, with its own code for the command."""
    given = {name: {"value": value} for name, value in values.items()}
    macros = create_sweep_command_args({"args": given})
    parts = create_sweep_command(yaml.safe_load(file.read_text())["command"])
    words = [word for part in parts for word in (macros[part[2:-1]] if part.startswith("${") else [part])]
    save_config_file_from_dict(path := str(file.with_name(f"{run_id}.yaml")), given)
    return words[1:], {"WANDB_SWEEP_ID": "sweep1", "WANDB_RUN_ID": run_id, "WANDB_SWEEP_PARAM_PATH": path}


def _preempted(*arguments):
    Detector.on_train_epoch_end = lambda self: os.kill(os.getpid(), signal.SIGTERM)
    command(*arguments)


def test_an_agents_trial_is_one_run_whose_values_reach_every_rank(mini, tmp_path):
    sweep = {
        "method": "random",
        "metric": {"name": "val/merit", "goal": "maximize"},
        "parameters": {"optim.lr": {"min": 1e-5, "max": 1e-2}},
        "command": ["tellframe", "train", "${args_no_hyphens}"],
    }
    (tmp_path / "sweep.yaml").write_text(yaml.safe_dump(sweep))
    settings = [s for s in typed(mini, "", "trainer=cpu") if not s.startswith(("run_dir", "wandb"))]
    exported = tmp_path / "exported.yaml"
    command("search", tmp_path / "sweep.yaml", *settings, f"run_dir={tmp_path / 'trials'}", "--export", exported)
    words, variables = _as_an_agent_would(exported, {"optim.lr": 3e-05}, "trial1")
    assert "wandb.mode=online" in words and os.environ["WANDB_MODE"] == "offline"

    with pytest.MonkeyPatch.context() as patch:
        wandb.teardown()  # an agent's trial starts a client of its own
        for name, value in variables.items():
            patch.setenv(name, value)
        command(*words, "trainer.devices=2")
    (folder,) = (tmp_path / "trials").iterdir()
    (run,) = read_runs(folder)
    results = json.loads((folder / "metrics.json").read_text())
    assert (run.id, run.sweep, run.summary["val/merit"]) == ("trial1", "sweep1", results["val/merit"])
    assert saved(folder)["optimizer_states"][0]["param_groups"][0]["lr"] == 3e-05 and "test/videos" not in results
    # The second rank scored half of the videos with its own copy of the weights.
    command("evaluate", f"checkpoint={folder}/checkpoints/best.ckpt", "data=celebdf", f"data.root={mini}", "split=val",
            f"run_dir={tmp_path / 'alone'}", "wandb.mode=disabled")  # fmt: skip
    assert (tmp_path / "alone" / "predictions.csv").read_text() == (folder / "val_predictions.csv").read_text()

    # A sweep can ask for the same values twice, and must hear the result both times.
    words, variables = _as_an_agent_would(exported, {"optim.lr": 0.002}, "trial2")
    assert exit_code(in_background(_preempted, *words, **variables)) == 128 + signal.SIGTERM
    (second,) = set((tmp_path / "trials").iterdir()) - {folder}
    assert "preempting" in read_runs(second)[0].kinds
    command(*words, "wandb.mode=disabled")
    assert exit_code(in_background(command, *words, **variables | {"WANDB_RUN_ID": "trial3"})) == 0
    last = read_runs(second)[-1]
    assert (last.id, last.summary["val/merit"]) == (
        "trial3",
        json.loads((second / "metrics.json").read_text())["val/merit"],
    )
