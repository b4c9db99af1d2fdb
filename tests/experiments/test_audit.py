import json
import shutil

import numpy as np
import pytest

from tellframe.analysis.shortcuts import best_rule
from tellframe.experiments.audit import audit, report
from tests.layouts import data_module
from tests.running import tellframe
from tests.videos import write_numbered


@pytest.fixture
def clean(tmp_path):
    """Nine people, each with a real and a fake that differ only in their pixels."""
    root, rows = tmp_path / "my set", "path,label,split,group,people\n"
    root.mkdir()
    for n in range(9):
        for label in (0, 1):
            options = {"preset": "ultrafast", "qp": str(20 + (n + label) % 2)}
            write_numbered(root / f"{n}-{label}.mp4", stamps=range(2 + n), options=options)
            rows += f"{n}-{label}.mp4,{label},{('train', 'val', 'test')[n % 3]},source{n},person{n}\n"
    (root / "list.csv").write_text(rows)
    return root


def audited(root, max_headers=None):
    return audit(data_module("manifest", root, f"data.manifest='{root / 'list.csv'}'"), max_headers)


def test_a_clean_set_passes(clean):
    results = audited(clean, max_headers=12)
    assert results["counts"]["val"] == {"real": 3, "fake": 3, "named": True}
    assert results["headers_read"] == 12
    assert report(results).endswith("Nothing found.")


def test_fakes_of_another_size_are_a_shortcut(clean):
    for n in range(9):
        write_numbered(clean / f"{n}-1.mp4", width=(240, 272)[n % 2], stamps=range(2 + n))
    shortcuts = audited(clean)["shortcuts"]
    assert shortcuts["resolution"]["found"]
    assert not shortcuts["length"]["found"]


def test_the_command_finds_each_planted_fault_and_stores_no_face(clean, tmp_path):
    shutil.copy(clean / "0-0.mp4", clean / "copy.mp4")
    (clean / "text.mp4").write_text("not a video")
    with (clean / "list.csv").open("a") as file:
        file.write("copy.mp4,1,test,source0,person1\ntext.mp4,0,train\ngone.mp4,0,val\n")
    places = f"data.manifest={clean / 'list.csv'}", f"data.cache={tmp_path / 'store'}", f"run_dir={tmp_path / 'out'}"
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "audit.json").write_text("of another data set")
    done = tellframe("audit", "data=manifest", *places, "strict=true", check=False)
    assert done.returncode == 1
    assert "copy.mp4" in done.stdout, done.stderr
    assert "audit-2.json" in done.stdout and (tmp_path / "out" / "audit.json").read_text() == "of another data set"
    results = json.loads((tmp_path / "out" / "audit-2.json").read_text())
    assert results["missing"] == ["gone.mp4"]
    assert [item.split()[0] for item in results["unreadable"]] == ["text.mp4"]
    assert results["duplicates_across_splits"] == results["duplicates_across_labels"] == ["0-0.mp4 = copy.mp4"]
    assert results["shared_sources"] == ["source0 (train, test)"]
    assert results["shared_people"] == ["person1 (val, test)"]
    assert not (tmp_path / "store").exists()


@pytest.mark.parametrize("seed", range(3))
def test_a_rule_is_found_where_there_is_one_and_not_in_noise(seed):
    noise, labels, groups = np.random.default_rng(seed).normal(size=300), np.arange(300) % 2, np.arange(300) // 2
    assert not best_rule(noise, labels, groups).found
    assert best_rule(noise - 2 * labels, labels, groups)[::4] == ("smaller in fakes", True)
    assert best_rule(noise * (1 - labels), labels, groups)[::4] == ("certain values in fakes", True)


def test_a_forged_stretch_past_the_end_is_found(tmp_path):
    for name in "abc":
        write_numbered(
            tmp_path / f"{name}.mp4", stamps=[*range(5), *range(40, 45)], options={"bf": "0"}
        )  # at a variable rate
    (tmp_path / "list.csv").write_text("path,label,segments\na.mp4,1,0-1; 30-45\nb.mp4,1,1-2\nc.mp4,1,1-1:30")
    results = audited(tmp_path)
    assert results["segments_past_end"] == [
        "a.mp4 (30-45 s, in a video of 1.8 s)",
        "c.mp4 (1-90 s, in a video of 1.8 s)",
    ]
    assert "segments past end" in report(results).splitlines()[-1]
