"""Protocols, metrics by column, tables of checkpoints, and a run's page."""

import io
import json
import logging
import re
import shutil
import statistics
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

from tellframe import load_checkpoint
from tellframe.analysis.breakdown import subsets
from tellframe.analysis.run_page import principal_plane
from tellframe.analysis.tables import read_csv
from tellframe.datamodules import Manifest
from tellframe.datamodules.faces.crops import read_crops
from tellframe.experiments import origins
from tellframe.experiments.tables import grid
from tellframe.experiments.tables.rows import table_rows
from tests.experiments.conftest import ODD
from tests.jobs import command
from tests.running import evaluate_quickly, read_predictions


@pytest.fixture(scope="module")
def field_run(seeds, own_videos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("frames32")
    return folder, evaluate_quickly(
        seeds / "s0", folder, "data=manifest", f"data.manifest='{own_videos}'", "protocol=frames32"
    )


def test_the_fields_protocol_is_the_mean_probability_and_results_name_it(field_run, seeds, own_videos):
    (folder, metrics), checkpoint = field_run, load_checkpoint(seeds / "s0")
    rows, data = read_predictions(folder), Manifest(own_videos, faces={"size": 64})
    track = data.fill_store(data.listed[:1], training=False)[0].entry.track(0)
    with torch.no_grad():  # it has under 32 frames, so all count, whatever the frame step
        logits = checkpoint.network.encode(checkpoint.view(read_crops(track.folder, range(len(track.frames)))))
    assert float(rows["00.mp4"]["p_fake"]) == pytest.approx(logits.sigmoid().mean().item(), abs=1e-6)
    assert {row["protocol"] for row in rows.values()} == {metrics["test/protocol"]} == {"frames32"}
    assert metrics["test/threshold"] == 0.5
    assert json.loads((seeds / "s0" / "metrics.json").read_text())["val/protocol"] == "tellframe"


def test_a_method_is_measured_against_all_reals_and_a_columns_value_against_its_own(field_run):
    folder, metrics = field_run
    rows = read_predictions(folder).values()
    parts = {
        "method/swap": [row for row in rows if row["method"] in ("", "swap")],
        "camera/B": [row for row in rows if int(row["group"]) < 4],
    }
    for part, chosen in parts.items():
        auc = roc_auc_score([int(row["label"]) for row in chosen], [float(row["logit"]) for row in chosen])
        assert (metrics[f"test/{part}/video_auc"], metrics[f"test/{part}/videos"]) == (pytest.approx(auc), len(chosen))
        assert {f"test/{part}/video_{name}" for name in ("ap", "tpr_at_1pct", "tpr_at_5pct_low")} < metrics.keys()
    assert not [key for key in metrics if key.startswith("test/link")]


def test_a_method_is_measured_against_the_reals_of_its_own_domains_if_they_have_any():
    methods, domains = ["", "", "", "a", "b", "b", "c"], ["ff", "cdf", "own", "own", "ff", "cdf", "none"]
    found = subsets(methods, np.array([0, 0, 0, 1, 1, 1, 1]), domains)
    assert [np.flatnonzero(found[method]).tolist() for method in "abc"] == [[2, 3], [0, 1, 4, 5], [0, 1, 2, 6]]


@pytest.mark.parametrize(
    ("trained", "asked", "seen"),
    [
        ({"subset": "FaceForensics++"}, {"subset": "UADFV"}, False),
        ({"subset": "FaceForensics++"}, {"subset": "FF-DF"}, True),
        ({"subset": "UADFV"}, {"subset": None}, True),
        ({"_target_": "sets.ffpp.FaceForensics"}, {"_target_": "sets.deepfakedetection.DeepFakeDetection"}, False),
        ({"sets": {"deepfakedetection": {"root": "DIR"}}}, {"_target_": "sets.ffpp.FaceForensics"}, False),
    ],
)
def test_data_sets_that_share_a_root_are_told_apart(trained, asked, seen, monkeypatch):
    monkeypatch.setattr(origins, "training_record", lambda _: {"data": {"root": "DIR"} | trained})
    assert origins.trained_on_these(Path("best.ckpt"), {"root": "DIR"} | asked, "videos") is seen


def test_a_table_gives_a_data_sets_warning_once(monkeypatch):
    logger = logging.getLogger("tellframe")
    monkeypatch.setattr(logger, "handlers", [logging.StreamHandler(said := io.StringIO())])
    with grid.each_warning_once():
        for level in (logging.WARNING, logging.ERROR) * 2:
            logger.log(level, logging.getLevelName(level))
    assert said.getvalue().split() == ["WARNING", "ERROR", "ERROR"]


def test_several_data_sets_are_measured_apart_each_against_its_own_reals(field_run, seeds, mini, own_videos, tmp_path):
    sets = f"++data.sets.celebdf.root='{mini}'", f"++data.sets.own.manifest='{own_videos}'"
    both = evaluate_quickly(seeds / "s0", tmp_path, "data=several", *sets, "protocol=frames32")
    assert (both["test/videos"], both["test/dataset/celebdf/videos"]) == (26, 6)
    for name in ("video_auc", "frame_auc", "real_videos", "method/swap/video_auc", "camera/B/video_ap"):
        assert both[f"test/dataset/own/{name}"] == field_run[1][f"test/{name}"]
    command("review", tmp_path, "--worst", 0)
    assert "own: swap" in (tmp_path / "test.html").read_text()


def test_a_table_groups_seeds_scores_each_cell_once_and_compiles(seeds, mini, own_videos, tmp_path, monkeypatch):
    columns = "--data", f"celebdf={mini}", "--data", f"{ODD[1:]}:manifest={own_videos}"
    arguments = "table", seeds, "--row", ODD, seeds / "s1", *columns, "--out", tmp_path
    command(*arguments)
    cells = {(row["row"], row["column"]): row for row in read_csv(tmp_path / "video_auc.csv")}
    aucs = [100 * json.loads(file.read_text())["test/video_auc"] for file in sorted(seeds.glob("*/metrics.json"))]
    first, other, average = (cell for (row, _), cell in cells.items() if row == "demo")
    assert (float(first["mean"]), float(first["sd"])) == pytest.approx((np.mean(aucs), statistics.stdev(aucs)))
    assert float(average["mean"]) == pytest.approx((float(first["mean"]) + float(other["mean"])) / 2)
    assert (float(cells[ODD, first["column"]]["mean"]), other["videos"]) == (pytest.approx(aucs[1]), "20")
    assert f"{np.mean(aucs):.1f} ± {statistics.stdev(aucs):.1f}" in (tmp_path / "video_auc.md").read_text()

    monkeypatch.setattr(grid, "evaluate", lambda *_: pytest.fail("a finished cell was scored again"))
    command(*arguments, "--by", "Method", "--metric", "video_ap")
    assert f"{ODD[1:]}: swap" in {row["column"] for row in read_csv(tmp_path / "video_ap_by_column.csv")}

    if not shutil.which("pdflatex"):
        pytest.skip("no pdflatex on PATH")
    import pypdfium2

    paper = r"\documentclass{article}\usepackage{graphicx}\begin{document}\input{video_auc}\end{document}"
    (tmp_path / "paper.tex").write_text(paper)
    subprocess.run(["pdflatex", "-halt-on-error", "-interaction=batchmode", "paper"], cwd=tmp_path, check=True)
    text = pypdfium2.PdfDocument(tmp_path / "paper.pdf")[0].get_textpage().get_text_range()
    assert f"{np.mean(aucs):.1f}" in text and "a&b <i>" in text and "50%" in text


def test_a_table_scores_no_video_that_a_detector_was_trained_on(seeds, own_videos, tmp_path):
    run = shutil.copytree(seeds / "s0", tmp_path / "run")
    settings = ["data=manifest", f"data.manifest={own_videos}"]
    record = (run / "config.yaml").read_text()
    (run / "config.yaml").write_text(re.sub(r"root: .*", f"manifest: {own_videos}", record))
    (checkpoints,) = table_rows([str(run), str(seeds / "s0")], []).values()
    assert len(checkpoints) == 1  # a copy is no further seed
    assert grid.checked_column(None, settings, checkpoints).settings == [*settings, "split=test"]


def test_rows_are_named_by_the_settings_that_tell_them_apart(seeds, tmp_path):
    for seed in (0, 1):
        run = shutil.copytree(seeds / f"s{seed}", tmp_path / "rates" / f"run-0000000{seed}")
        record = (run / "config.yaml").read_text().replace("name: demo", "name: run")
        (run / "config.yaml").write_text(record.replace("lr: 0.001", f"lr: 0.{seed + 1}"))
    assert list(table_rows([str(tmp_path)], [])) == ["rates optim.lr=0.1", "rates optim.lr=0.2"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--data celebdf", "takes NAME=PATH"),
        ("--data folder=a --data folder=b", "Give each a label"),
        ("--data folder=a --metric auc", "Choose from: video_auc"),
        ("--data folder=a nothing.ckpt", "No checkpoint file"),
        ("--data folder=a run_dir=b", "sets run_dir itself"),
        ("--data folder=a --data folder.rot=1", "Did you mean data.root"),
    ],
)
def test_a_faulty_table_is_refused_before_any_scoring(words, message, seeds, tmp_path):
    with pytest.raises(SystemExit, match=message):
        command("table", seeds, *words.split(), "--out", tmp_path)
    assert not list(tmp_path.iterdir())


def test_rank_gives_seeds_one_row(seeds, tmp_path):
    command("rank", seeds, "--metric", "val/loss", "--csv", tmp_path / "a.csv")
    losses = [json.loads(file.read_text())["val/loss"] for file in seeds.glob("*/metrics.json")]
    (row,) = read_csv(tmp_path / "a.csv")
    assert (float(row["val/loss"]), float(row["sd"])) == pytest.approx((np.mean(losses), statistics.stdev(losses)))
    assert row["seeds"] == "0 1"


def test_a_runs_page_shows_its_worst_videos_each_method_and_an_embedding(field_run, browser, tmp_path):
    command("review", field_run[0], "--worst", 2, "--out", tmp_path / "a.html")
    rows = sorted(read_predictions(field_run[0]).values(), key=lambda row: float(row["p_fake"]))
    reals, fakes = ([row["video"] for row in rows if row["label"] == label] for label in "01")
    with browser.new_page() as page:
        page.goto((tmp_path / "a.html").as_uri())
        assert page.locator("#false-alarms .note bdi").all_inner_texts() == reals[:-3:-1]
        assert page.locator("#misses .note bdi").all_inner_texts() == fakes[:2]
        assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [224] * 8
        assert page.locator("#scores bdi").all_inner_texts() == ["real", ODD[1:], "swap"]
        assert len(set(page.eval_on_selector_all("#plot rect", "all => all.map(one => one.x.baseVal.value)"))) > 10
        assert not page.locator("i").count()
    assert [file.name for file in tmp_path.glob("*a*.html*")] == ["a.html"]


def test_a_page_asks_for_what_has_moved(seeds, mini, tmp_path):
    run = shutil.copytree(seeds / "s0", tmp_path / "run")
    record = (run / "config.yaml").read_text()
    (run / "config.yaml").write_text(re.sub(r"root: .*", "root: gone", record))
    with pytest.raises(SystemExit, match=r"add data\.root=DIR"):
        command("review", run)
    command("review", run, f"data.root={mini}", "--split", "val", "--worst", 1)
    assert (run / "val.html").read_text().count("<img") == 4
    (run / "config.yaml").write_text(re.sub(r"tellframe\.datamodules\S+", "builtins.print", record))
    with pytest.raises(SystemExit, match="not one of tellframe's data sets"):
        command("review", run)


@pytest.mark.parametrize("width", [1, 2, 50])
def test_the_embedding_plot_keeps_the_distances_of_points_in_a_plane(width):
    rng = np.random.default_rng(width)
    vectors = rng.normal(size=(9, 2)) @ rng.normal(size=(2, width)) + 5
    places, shares = principal_plane(vectors)
    torch.testing.assert_close(*(torch.pdist(torch.from_numpy(points)) for points in (places, vectors)))
    assert shares.sum() == pytest.approx(1)
