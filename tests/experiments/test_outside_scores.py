"""`tellframe compare RUN scores.csv`."""

import json
import random

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tellframe import TellframeError
from tellframe.analysis.tables import write_csv
from tellframe.experiments.compare import compare
from tellframe.experiments.outside_scores import match_names
from tests.jobs import command

NAMES = [f"{kind}/c23/{n:03}.mp4" for n in range(12) for kind in ("youtube", "Deepfakes", "FaceSwap")]
LABELS = np.arange(36) % 3 > 0
OURS, THEIRS = 1 / (1 + np.exp(-np.random.default_rng(0).normal(LABELS * [[2], [1]]))).round(3)
THEIRS = THEIRS.round(3)


@pytest.fixture
def run(tmp_path):
    rows = zip(NAMES, LABELS * 1, OURS, OURS, np.arange(36) // 3, strict=True)
    write_csv(tmp_path / "predictions.csv", ("video", "label", "p_fake", "logit", "group"), rows)
    (tmp_path / "metrics.json").write_text(json.dumps({"test/threshold": 0.5}))
    return tmp_path


def table(folder, text, encoding="utf-8"):
    (folder / "scores.csv").write_text(text, encoding=encoding)
    return folder / "scores.csv"


@pytest.mark.parametrize(
    ("header", "row", "encoding"),
    [
        ("video,p_fake", lambda name, p: f"{name},{p}", "utf-8"),
        (
            "My tool\n\nScore;File name",
            lambda name, p: f"{p};D:/Données/{name}".translate({46: ",", 47: "\\"}),
            "cp1252",
        ),
        ("path\tprob", lambda name, p: f"/data/{name[:-4]}\t{100 * p:.1f}%", "utf-16"),
    ],
)
def test_scores_are_paired_by_name_however_the_table_is_written(header, row, encoding, run):
    lines = random.Random(0).sample(
        [row(*pair).replace(",mp4", ".MP4") for pair in zip(NAMES, THEIRS, strict=True)], 36
    )
    found = compare(run, file := table(run, "\n".join([header, *lines]), encoding))
    auc = found["metrics"]["auc"]
    assert (found["videos"], found["left_out"], found["protocols"]) == (36, 0, ["tellframe", None])
    assert auc["difference"] == pytest.approx(roc_auc_score(LABELS, THEIRS) - roc_auc_score(LABELS, OURS), abs=1e-6)
    assert auc["low"] < auc["difference"] < auc["high"]
    assert found["metrics"]["accuracy"]["second"] == pytest.approx(((THEIRS > 0.5) == LABELS).mean())
    assert compare(file, run)["metrics"]["auc"]["low"] == pytest.approx(-auc["high"])


def test_videos_that_do_not_match_are_named(run, capsys):
    rows = [f"{name},{p}" for name, p in zip(NAMES[3:], THEIRS[3:], strict=True)]
    odd = ["000.mp4,0.5", "stranger.mp4,0.1", f"{NAMES[0]},NaN"]
    command("compare", run, table(run, "\n".join(["video,p_fake", *rows, *odd])))
    _, first, second, ambiguous = capsys.readouterr().out.split("):\n")
    assert all(name in first for name in NAMES[:3]) and "stranger.mp4" in second and ambiguous.strip() == "000.mp4"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("video,p_fake\na,-2.3", r"Row 2 .* Put logits through a sigmoid"),
        ("video,p_fake\na,0.1\na,0.2", r"Row 3 .* one row a video"),
        ("video,p_real\na,0.1", "names the columns video and p_fake"),
        (f"video,p_fake,label\n{NAMES[0]},0.1,1", "another label"),
        ("video,p_fake\na,0.1", r"share 0 scored videos.*has a\."),
    ],
)
def test_a_faulty_table_is_refused_with_the_cause(text, message, run):
    with pytest.raises(TellframeError, match=message):
        compare(run, table(run, text))


@pytest.mark.parametrize("seed", range(5))
def test_a_shortened_name_means_exactly_the_videos_that_end_in_it(seed):
    rng = random.Random(seed)
    ours = {"/".join(rng.choices(["a", "ab", "b.1"], k=3)) + ".mp4" for _ in range(12)}
    theirs = {name.split("/", rng.randint(1, 2))[-1] for name in sorted(ours)}
    for name, meant in match_names(theirs, ours).items():
        assert set(meant) == {one for one in ours if one.endswith(f"/{name}")}


BENCH = "datasets/rgb/FaceForensics++"
REAL = f"{BENCH}/original_sequences/youtube/c23/frames/033"
FAKE = f"{BENCH}/manipulated_sequences/Deepfakes/c23/frames/033_097"


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("/data/ff/manipulated_sequences/Deepfakes/c23/videos/033_097.mp4", [FAKE]),
        ("Deepfakes/033_097.mp4", [FAKE]),
        ("33", [REAL]),
        ("Face2Face/033_097.mp4", []),
        ("Deepfakes/c40/videos/033_097.mp4", []),
        ("/data/ff/manipulated_sequences/Face2Face/c23/frames/033_097", []),
    ],
)
def test_a_video_is_found_in_another_layout_but_not_under_another_method_or_quality(name, meant):
    assert match_names([name], [REAL, FAKE], ["other/real/a.mp4", "other/fake/a.mp4"]) == {name: meant}


def test_a_video_that_is_named_closely_is_not_also_meant_by_a_looser_name():
    found = match_names(["/d/test/real/a.mp4", "/d/train/real/a.mp4"], ["test/real/a.mp4", "test/fake/a.mp4"])
    assert list(found.values()) == [["test/real/a.mp4"], []]
