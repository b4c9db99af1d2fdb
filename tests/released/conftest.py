"""What release 0.1.0 stored, as write_format_1.py wrote it."""

import json
import tarfile
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format-1")
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(folder)
    yield folder
    for file in folder.glob("checkpoints/*.ckpt"):  # 400 MB
        file.unlink()


@pytest.fixture
def released(unpacked, tmp_path, monkeypatch):
    """Enters a copy, since the paths in it are relative. Returns the settings that it was written with."""
    for path in unpacked.iterdir():
        if path.name == "checkpoints":
            (tmp_path / path.name).symlink_to(path)
        else:
            path.copy_into(tmp_path)
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("settings.json").read_text())
