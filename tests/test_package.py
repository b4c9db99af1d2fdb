import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.running import quick_settings

ROOT = Path(__file__).parents[1]
FOLDERS = ("src", "analysis", "configs", "datamodules", "models")


@pytest.fixture
def checkout(tmp_path):
    for name in FOLDERS:
        shutil.copytree(ROOT / name, tmp_path / "checkout" / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path / "checkout")
    return tmp_path / "checkout"


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def test_the_wheel_holds_every_file_under_one_name_and_trains_from_any_folder(checkout, mini, tmp_path):
    sources = {path.relative_to(checkout).as_posix() for name in FOLDERS for path in (checkout / name).rglob("*.*")}
    python("-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, cwd=checkout)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
        wheel.extractall(tmp_path / "site")
    assert packed == {f"tellframe/{name.removeprefix('src/')}" for name in sources}

    program = "import tellframe.cli, tellframe.models as m; tellframe.cli.main(); print(m.__file__)"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    printed = python("-c", program, "train", *quick_settings(mini, "out"), cwd=tmp_path, env=environment)
    assert str(tmp_path / "site") in printed
    assert (tmp_path / "out" / "metrics.json").is_file()


def test_a_second_checkout_runs_its_own_code_and_configs(checkout):
    (checkout / "configs" / "experiment" / "mine.yaml").write_text("# @package _global_\nname: only_here\n")
    edited = "src/cli/train.py", "datamodules/errors.py"
    for name in edited:
        with (checkout / name).open("a") as file:
            file.write(f"print('edited {name}')\n")
    printed = python("-m", "src.train", "experiment=mine", "--cfg", "job", cwd=checkout)
    assert "only_here" in printed and all(f"edited {name}" in printed for name in edited)
