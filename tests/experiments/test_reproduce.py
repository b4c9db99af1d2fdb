import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest

from tellframe.analysis.metrics import Estimate
from tellframe.cli.reproduce import main
from tellframe.datamodules.errors import TellframeError
from tellframe.experiments.tables.definitions import AVERAGE, all_tables
from tellframe.experiments.tables.filling import Result
from tellframe.experiments.tables.jobs import Jobs
from tellframe.experiments.tables.writing import write_table
from tests.layouts import Miniature

TABLES = all_tables()
QUICK = [
    *("model.s=4", "model.t=4", "data.faces.size=64", "data.batch_size=4", "data.clips_per_epoch=8"),
    *("trainer.max_epochs=1", "trainer.enable_progress_bar=false", "wandb.mode=disabled"),
]


@pytest.fixture
def reproduce(monkeypatch, tmp_path, capsys):
    """Runs the command, and returns the first table's CSV rows by row and column."""

    def run(*words):
        monkeypatch.setattr("sys.argv", ["reproduce", *map(str, words), "--out", str(tmp_path / "my tables")])
        main()
        stem = re.search(r"The table is in (.*)\.md, ", capsys.readouterr().out)[1]
        with Path(f"{stem}.csv").open(encoding="utf-8") as lines:
            return {(row["row"], row["column"]): row for row in csv.DictReader(lines)}

    return run


def test_every_table_of_both_papers_is_there_and_its_jobs_compose(tmp_path):
    assert {*(f"ada-{n}" for n in range(3, 14)), *(f"carinet-{n}" for n in (4, 5, 6))} < set(TABLES)
    jobs = Jobs(tmp_path, {"ffpp": {"root": tmp_path}})
    jobs.check(cell for table in TABLES.values() for cell in table.cells.values())


@pytest.mark.parametrize("name", ["ada-8", "ada-9", "ada-10", "ada-12", "carinet-5"])
def test_published_averages_follow_from_the_figures_that_were_copied(name):
    table = TABLES[name]
    rows = [row for row, column in table.published if column == AVERAGE]
    assert rows
    for row in rows:
        figures = [table.published[place] for place in table.cells if place[0] == row]
        assert np.mean(figures) == pytest.approx(table.published[row, AVERAGE], abs=0.051)


def test_no_table_tests_on_videos_that_it_trained_on():
    """Only these data sets always name a test list of their own."""
    cells = [cell for table in TABLES.values() for cell in table.cells.values() if cell.train]
    on_their_own = [test for cell in cells for test in cell.evaluations if test.get("data") == cell.train["data"]]
    unlisted = [test for test in on_their_own if test["data"] not in ("ffpp", "celebdf", "tvil", "undercover")]
    assert {test["split"] for test in unlisted} == {"test"}


def test_a_held_out_method_is_never_trained_on():
    for name in ("ada-10", "carinet-5", "leave-one-out"):
        for cell in TABLES[name].cells.values():
            assert not set(cell.train["data.methods"]) & set(cell.evaluations[0]["data.methods"])


def test_a_table_runs_over_seeds_once_and_shares_its_runs(reproduce, mini, tmp_path):
    out, words = tmp_path / "my tables", ["--data", f"celebdf={mini}", *QUICK]
    cells = reproduce("ada-8", "--only", "ADA-FInfer", "--seeds", "0,1", *words)
    ours = cells["ADA-FInfer", "Celeb-DF"]
    aucs = [
        json.loads((out / "jobs" / job / "metrics.json").read_text())["test/frame_auc"] for job in ours["jobs"].split()
    ]
    assert len(aucs) == 2 and float(ours["mean"]) == pytest.approx(100 * np.mean(aucs))
    assert float(ours["low"]) < float(ours["mean"]) and ours["published"] == "96.5"
    assert [cells["ADA-FInfer", column]["status"] for column in ("DFDC", AVERAGE)] == ["not run"] * 2
    for suffix in ("md", "tex"):
        assert re.search(
            rf"{100 * np.mean(aucs):.1f} \(.* to .*\) +. 96.5 +. not run", (out / f"ada-8.{suffix}").read_text()
        )

    before = {file: file.stat().st_mtime_ns for file in out.glob("jobs/*/metrics.json")}
    assert reproduce("ada-8", "--only", "ADA-FInfer", "--seeds", "0,1", *words, "data.workers=1") == cells
    assert reproduce("in-dataset", *words)["Celeb-DF", "Detector"]["status"] == "ok"
    after = {file: file.stat().st_mtime_ns for file in out.glob("jobs/*/metrics.json")}
    assert before.items() < after.items() and len(before) == 4
    assert [file.parent.name.split("-")[0] for file in after.keys() - before.keys()] == ["evaluate"]


def test_a_checkpoint_takes_the_place_of_training_and_a_failed_job_costs_its_cell(
    reproduce, mini, demo_checkpoint, tmp_path
):
    """The generated videos, laid out as FaceForensics++."""
    root, out = tmp_path / "ff [c23]", tmp_path / "my tables"
    for number, real in enumerate(sorted(mini.glob("Celeb-real/*"))[:2]):
        (fake,) = mini.glob("Celeb-synthesis/{}_*_{}".format(*real.name.split("_")))
        for folder, name, video in (
            ("original_sequences/youtube", number, real),
            ("manipulated_sequences/Deepfakes", f"{number}_{1 - number}", fake),
        ):
            (root / folder / "c23" / "videos").mkdir(parents=True, exist_ok=True)
            (root / folder / "c23" / "videos" / f"{name}.mp4").write_bytes(video.read_bytes())
    (root / "splits").mkdir()
    for split, pairs in (("train", []), ("val", []), ("test", [["0", "1"]])):
        (root / "splits" / f"{split}.json").write_text(json.dumps(pairs))
    words = ["--data", f"ffpp={root}", "--checkpoint", demo_checkpoint, "wandb.mode=disabled"]

    cells = reproduce("robustness", "--only", "Blur", "--only", "Noise", "--only", "0", "--only", "3", *words)
    assert {cell["status"] for cell in cells.values()} == {"ok"} and (out / "robustness.pdf").is_file()
    assert cells["Blur", "0"]["jobs"] == cells["Noise", "0"]["jobs"] and len(list(out.glob("jobs/*"))) == 3
    assert len({(folder / "predictions.csv").read_text() for folder in out.glob("jobs/*")}) == 3
    assert "Generated faces were used" in (out / "robustness.md").read_text()

    with pytest.raises(TellframeError, match="Some jobs failed"):
        reproduce("cross-dataset", *words, "max_videos=1")
    assert re.search(r"FF\+\+ +\| failed.*FaceShifter +\| not run", (out / "cross-dataset.md").read_text(), re.S)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["ada-99"], "no table called"),
        (["ada-9", "--data", "celebdf=/no/such/folder"], "no folder"),
        (["ada-9", "--data", "celeb=."], "The names are"),
        (["ada-9", "--only", "Celeb"], "No row or column"),
        (["ada-9", "model=vit"], "sets model itself"),
        (["zeta", "data.zeta=0.2"], "sets data.zeta itself"),
        (["ada-9", "model.ss=3"], "has the option model.ss"),
        (["ada-4", "--checkpoint", "best.ckpt"], "several trained models"),
    ],
)
def test_mistakes_are_refused_before_any_job(reproduce, tmp_path, words, message):
    with pytest.raises(TellframeError, match=message):
        reproduce(*words)
    assert not (tmp_path / "my tables").exists()


def test_other_results_are_saved_beside_the_first_and_a_finished_table_takes_the_place_of_its_start(tmp_path):
    def save(*values):
        table, missing = TABLES["cross-dataset"], Result("not run", "no data")
        results = dict.fromkeys(table.cells, missing) | {(row, AVERAGE): missing for row in table.rows if table.average}
        results |= {place: Result("ok", runs=[Estimate(v)]) for place, v in zip(table.cells, values, strict=False)}
        return write_table(table, results, "Ours.", tmp_path)[1].name.removeprefix(table.name)

    assert [save(), save(0.611), save(0.611, 0.722)] == ["", "", ""]
    first = {file: file.read_text() for file in tmp_path.glob("cross*")}
    assert len(first) == 3 and all("72.2" in text for text in first.values())
    assert [save(0.833, 0.722, 0.5), save(0.611), save(0.833, 0.722, 0.5), save(0.611, 0.722)] == ["-2", "-3", "-2", ""]
    assert {file: file.read_text() for file in first} == first
    assert "83.3" in (tmp_path / "cross-dataset-2.md").read_text()

    (tmp_path / "cross-dataset.tex").write_text("my edits")
    assert save(0.611, 0.722) != "" and (tmp_path / "cross-dataset.tex").read_text() == "my edits"


def test_celebdf_plus_plus_does_not_fill_a_celebdf_column(reproduce, tmp_path):
    m = Miniature(tmp_path / "Celeb-DF-v3", None, None)
    m.write(name := "Celeb-synthesis/FaceSwap/GHOST/id3_id28_0001.mp4", "")
    m.write("List_of_testing_videos.txt", f"0 {name}")
    cell = reproduce("in-dataset", "--only", "Celeb-DF", "--data", f"celebdf={m.root}")["Celeb-DF", "Detector"]
    assert cell["status"] == "not run" and "is Celeb-DF++" in cell["reason"]
