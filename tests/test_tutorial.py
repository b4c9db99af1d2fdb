"""Follows docs/tutorial.md: saves each file that it shows, and runs each `sh` block, in order and in this process."""

import json
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest
import yaml

from tests.jobs import command
from tests.running import install

PAGE = Path(__file__).parents[1] / "docs" / "tutorial.md"


def run(line, site):
    match shlex.split(line):
        case ["tellframe", *arguments]:
            command(*arguments)
        case ["python", script]:
            with pytest.MonkeyPatch.context() as script_only:
                script_only.syspath_prepend(Path.cwd())
                runpy.run_path(script, run_name="__main__")
            sys.modules.pop("grain", None)  # later commands must find it as a plugin
        case ["pip", "install", source]:
            install(Path(source), site)
        case _:
            pytest.fail(f"This test cannot run: {line}")


def test_the_tutorial_ends_in_a_detector_that_finds_the_forged_stretch(demo_run, shared, tmp_path, monkeypatch, capsys):
    # The first command finds its training done: the fixture has run the same experiment on the same videos.
    trained = shutil.copytree(demo_run, tmp_path / "work" / "runs" / "demo", ignore=shutil.ignore_patterns("wandb"))
    (tmp_path / "work" / "data").symlink_to(shared / "tellframe" / "demo")
    record = yaml.safe_load((trained / "config.yaml").read_text())
    record["data"]["root"] = "data"
    (trained / "config.yaml").write_text(yaml.safe_dump(record))
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.syspath_prepend(tmp_path / "site")

    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", PAGE.read_text(), re.DOTALL | re.MULTILINE):
        if language == "sh":
            for line in block.replace("\\\n", "").splitlines():
                run(line, tmp_path / "site")
        elif language != "console":  # installing tellframe itself takes a network
            file = Path(re.match(r"# (\S+)\n", block)[1])
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(block)

    printed, warned = capsys.readouterr()
    assert warned.count("will not be able to use checkpoints of this Grain") == 1  # until it is registered
    assert "on 24 videos\nhardest fake: Celeb-synthesis/" in printed
    for name, split in (("grain", "test"), ("wide", "val")):
        assert json.loads(Path("runs", name, "metrics.json").read_text())[f"{split}/video_auc"] >= 0.9
    (stretch,) = re.findall(r"partly-forged.mp4: fake .* from (\S+) s to (\S+) s", printed)
    assert [float(seconds) for seconds in stretch] == pytest.approx([3, 5.5], abs=0.5)
    assert Path("report/index.html").is_file()
