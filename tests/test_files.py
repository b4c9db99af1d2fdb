import multiprocessing
import os
import signal
import tempfile

import pytest

from tellframe.files import clear_scratch, scratch_folder


def killed_in_scratch(parent):
    def job():
        with scratch_folder(parent) as folder:
            (folder / "face.mp4").touch()
            os.kill(os.getpid(), signal.SIGKILL)

    process = multiprocessing.get_context("fork").Process(target=job)
    process.start()
    process.join()


@pytest.mark.parametrize("temporary", [False, True])
def test_the_next_run_clears_what_a_killed_one_left_and_nothing_else(tmp_path, monkeypatch, temporary):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    parent, theirs = None if temporary else tmp_path, {tmp_path / "tellframe-checkout", tmp_path / ".draft-of_paper"}
    for folder in theirs:
        folder.mkdir()
    with scratch_folder(parent) as live:
        killed_in_scratch(parent)
        assert list(tmp_path.rglob("face.mp4"))
        with scratch_folder(parent):
            assert not list(tmp_path.rglob("face.mp4"))
        assert live.is_dir()
    assert set(tmp_path.iterdir()) == theirs


def test_another_machines_folder_is_left_for_a_day(tmp_path):
    killed_in_scratch(tmp_path)
    (owner,) = tmp_path.glob("*/tellframe-owner")
    owner.write_text("another node")
    clear_scratch(tmp_path)
    assert owner.exists()
    os.utime(owner, (0, 0))
    clear_scratch(tmp_path)
    assert not list(tmp_path.iterdir())
