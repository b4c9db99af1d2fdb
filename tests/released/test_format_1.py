"""Everything that release 0.1.0 stored opens whole."""

import csv
import json
import sqlite3
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
import torch

from tellframe import TellframeError, detect
from tellframe.datamodules import CelebDF
from tellframe.engine import known_options
from tellframe.engine.configuration import compose
from tellframe.engine.known_options import leaves
from tellframe.engine.run_folder import RunFolder
from tellframe.lab.database import Database
from tellframe.lab.study_app import study_app
from tellframe.models import Detector
from tests.jobs import command, saved
from tests.released.write_format_1 import FAMILIES, VIDEO
from tests.running import read_predictions

QUIET = "wandb.mode=disabled"
HALF_FINISHED = Path("runs/demo-4c76a47e")


def table(file):
    with Path(file).open(encoding="utf-8-sig") as lines:
        return list(csv.DictReader(lines))


def contents(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def assert_same_scores(new, old, share=0.02):
    """These networks are barely trained, so the tolerance is a share of how far their videos lie apart."""
    assert [(row["video"], row["status"]) for row in new] == [(row["video"], row["status"]) for row in old]
    for column in ("logit", "p_fake"):
        expected = np.array([float(row[column]) for row in old])
        np.testing.assert_allclose([float(row[column]) for row in new], expected, 0, share * np.ptp(expected))


@pytest.mark.parametrize("family", FAMILIES)
def test_a_checkpoint_gives_its_old_scores(family, released):
    command("evaluate", f"checkpoint=checkpoints/{family}.ckpt", *released["data"], QUIET, "run_dir=new")
    assert_same_scores(table("new/predictions.csv"), table(f"checkpoints/{family}.csv"))


def test_a_checkpoint_opens_as_a_detector(released):
    detector = Detector.load_from_checkpoint("finished/checkpoints/best.ckpt")
    stored = saved(Path("finished"), "best")["tellframe"]["calibration"]
    assert asdict(detector.calibration).items() >= stored.items()
    assert detector.calibration.band() == (stored["threshold"], stored["threshold"])


def test_the_store_is_reused(released):
    crops = {file: file.stat().st_mtime_ns for file in Path("store").rglob("*.mp4")}
    command("train", *released["run"], QUIET, "run_dir=new")
    assert {file: file.stat().st_mtime_ns for file in Path("store").rglob("*.mp4")} == crops


def test_a_finished_run_is_recognised_and_left_alone(released, capsys):
    before = contents("finished")
    command("train", *released["run"], QUIET, "run_dir=finished")
    command("rank", "finished")
    assert capsys.readouterr().out.count("0.500") and contents("finished") == before
    with pytest.raises(SystemExit, match=r"differs in optim\.lr\)"):
        command("train", *released["run"], QUIET, "run_dir=finished", "optim.lr=0.5")


def test_an_evaluation_can_be_repeated_in_its_folder(released):
    old = list(read_predictions("evaluated").values())
    command("evaluate", "checkpoint=finished/checkpoints/best.ckpt", *released["data"], QUIET, "run_dir=evaluated")
    assert_same_scores(table("evaluated/predictions.csv"), old)


def test_a_half_finished_run_carries_on_in_its_folder_and_ends_as_the_finished_one(released, capsys):
    for expected in ("Going on from epoch 2", "Results are in"):  # the second time, from the config that we wrote
        command("train", *released["run"], QUIET)
        assert expected in capsys.readouterr().out
        assert list(Path("runs").iterdir()) == [HALF_FINISHED]
    ours, theirs = saved(HALF_FINISHED), saved(Path("finished"))
    assert ours["global_step"] == theirs["global_step"] == 4
    head = "network.head.4.weight"  # the last epoch moved it by about 1e-3
    torch.testing.assert_close(ours["state_dict"][head], theirs["state_dict"][head], rtol=0, atol=1e-4)
    assert len(read_predictions(HALF_FINISHED)) == 4


def test_an_option_that_a_later_release_adds_changes_no_run(released, monkeypatch):
    def folder(*more):
        config = compose("train", [*released["run"], *more])
        config.data.augment._set_flag("struct", False).update(added)
        return RunFolder(config, {"videos": "eee57b2b0210c1fb"}).path

    added = {}
    before = folder(), folder("seed=1")
    assert before[0] == HALF_FINISHED.absolute() != before[1]
    added["sepia"] = 0.0
    monkeypatch.setitem(known_options._file("data/_base")["augment"], "sepia", 0.0)
    assert (folder(), folder("seed=1")) == before
    added["sepia"] = 0.5
    assert not {folder(), folder("seed=1")} & set(before)
    with pytest.raises(TellframeError, match=r"differs in data\.augment\.sepia\)"):
        folder("run_dir=finished")


def test_a_detection_keeps_its_fields_and_its_report_takes_another_page(released):
    old, (page,) = json.loads(Path("detection.json").read_text()), Path("report").glob("*/index.html")
    before = contents(page.parent)
    found = detect(VIDEO, "finished/checkpoints/best.ckpt")
    new = json.loads(json.dumps(asdict(found)))
    for was, now in ((old, new), (old["tracks"][0], new["tracks"][0])):
        was, now = dict(leaves(was)), dict(leaves(now))
        assert was.keys() <= now.keys()
        for name in was.keys() & {"video", "verdict", "frames", "length_s", "in_view_s", "trained_on.fakes"}:
            assert now[name] == was[name]
    assert found.p_fake == pytest.approx(old["p_fake"], abs=0.02)

    detect("videos/Celeb-real/id1_0000.mp4", "finished/checkpoints/best.ckpt", report="report")
    assert f"{page.parent.name}/index.html" in Path("report/index.html").read_text()
    assert contents(page.parent) == before and len(list(Path("report").glob("*/index.html"))) == 2


def test_strokes_export_to_the_same_frames_and_the_old_maps_train(released):
    command("annotate", "export", "annotate", "again")
    (old,) = Path("maps").rglob("*.npz")
    with np.load(old) as theirs, np.load("again" / old.relative_to("maps")) as ours:
        for name in ("frames", "matrices"):  # the maps now follow the paint, and so differ
            np.testing.assert_allclose(ours[name], theirs[name], atol=1e-6)
    data = CelebDF("videos", cache="store", faces={"size": 64}, maps=["annotations"], annotations="maps")
    data.setup("fit")
    (painted,) = (source for source in data.sources["train"] if source.annotation.is_file())
    assert painted.read(0, range(8)).maps.max() > 0.5


def test_a_study_gives_its_old_results_and_takes_another_viewer(released):
    old = {file: table(file) for file in Path("study/results").glob("*.csv")}
    for file in old:
        file.unlink()
    command("study", "analyze", "study")

    def cells(rows):
        return [
            float(cell) if cell.lstrip("-")[:1].isdigit() and "." in cell else cell for r in rows for cell in r.values()
        ]

    for file, rows in old.items():
        assert cells({k: r[k] for k in rows[0]} for r in table(file)[: len(rows)]) == pytest.approx(cells(rows)), file
    client = study_app(Database(Path("study"), "study")).test_client()
    trial = client.post("/next", json={"person": "d"}).json
    with closing(sqlite3.connect("study/study.sqlite")) as database:
        assert database.execute("SELECT count(*) FROM trials WHERE id = ?", [trial["id"]]).fetchone() == (1,)
