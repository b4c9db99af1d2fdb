import faulthandler
import os
import resource
import shutil
import signal
import subprocess
import time
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import torch

from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.faces import pool, space
from tellframe.datamodules.faces.crops import PART_FRAMES, CropWriter, read_crops
from tellframe.datamodules.faces.pool import fill
from tellframe.datamodules.faces.settings import FaceSettings
from tellframe.datamodules.faces.store import FaceStore, Job
from tellframe.datamodules.video.finding import find_videos
from tellframe.datamodules.video.reader import VideoReader
from tests.jobs import exit_code, in_background
from tests.running import COMMAND
from tests.videos import number_of, numbered


@pytest.fixture
def store(tmp_path):
    return FaceStore(tmp_path / "store", FaceSettings(size=64))


@pytest.fixture
def jobs(mini):
    return [Job(video) for video in find_videos(mini / "Celeb-real")[:3]]


def files_in(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def test_crops_are_read_back_from_any_place(tmp_path):
    count = 2 * PART_FRAMES + 20
    with closing(CropWriter(tmp_path / "crops", FaceSettings(size=64))) as writer:
        for number in range(count):
            writer.write(numbered(number % 251, 64, 64))  # eight bits, and no two parts alike
    rng = np.random.default_rng(0)
    for _ in range(40):
        rows = range(rng.integers(count - 1), count, rng.integers(1, 90))
        numbers = [number_of(crop.permute(1, 2, 0)) for crop in read_crops(tmp_path / "crops", rows)]
        assert numbers == [row % 251 for row in rows]


def test_stored_crops_keep_the_detail_of_the_video(store, jobs):
    (track,) = store.add(jobs[0]).entry.tracks
    wanted = [frame.crop(track.matrices[frame.index], (64, 64), cubic=True) for frame in VideoReader(jobs[0].video)]
    error = read_crops(track.folder, range(16)).permute(0, 2, 3, 1) - torch.tensor(np.stack(wanted)).float()
    assert 10 * torch.log10(255**2 / error.square().mean()) > 43


def _read_often(folder):
    read_crops(folder, range(4, 12))
    before = psutil.Process().memory_info().rss
    for _ in range(500):
        read_crops(folder, range(4, 12))
    assert psutil.Process().memory_info().rss - before < 20e6  # the crops add up to 49 MB


def test_memory_stays_flat_over_many_reads(store, jobs):
    """In a new process: in this one, a leak would fill the memory that earlier tests have freed."""
    (track,) = store.add(jobs[0]).entry.tracks
    assert exit_code(in_background(_read_often, track.folder)) == 0


def test_a_rerun_does_only_the_missing_work(store, jobs, mini):
    data_before = files_in(mini)
    fill(store, jobs[:2])
    first = files_in(store.root)
    assert [stored.entry.status for stored in fill(store, jobs)] == ["ok"] * 3
    assert first.items() < files_in(store.root).items()
    assert files_in(mini) == data_before


def test_a_changed_setting_or_video_gets_a_new_entry(store, jobs, tmp_path):
    job = Job(shutil.copyfile(jobs[0].video, tmp_path / "a.mp4"))
    first = store.add(job).entry.folder
    assert store.add(jobs[0]).entry.folder == first
    assert FaceStore(store.root, FaceSettings(size=64, margin=0.5)).find(job) is None
    shutil.copyfile(jobs[1].video, job.video)
    assert store.find(job) is None
    assert store.add(job).entry.folder != first


def test_bad_videos_get_a_status_and_the_rest_finish(store, jobs, tmp_path, monkeypatch):
    """The workers are forked, so they inherit a reader that hangs on one file and dies on another."""
    read = VideoReader.__iter__

    def unreliable(reader):
        if reader.path.stem == "hangs":
            time.sleep(600)
        if reader.path.stem == "crashes":
            faulthandler.disable()
            os.kill(os.getpid(), signal.SIGSEGV)
        yield from read(reader)

    monkeypatch.setattr(VideoReader, "__iter__", unreliable)
    monkeypatch.setattr(pool, "STALL_S", 8)
    bad = [tmp_path / f"{name}.mp4" for name in ("hangs", "crashes", "text")]
    for path in bad:
        path.write_text(path.name)
    stored = fill(store, [*map(Job, [*bad, tmp_path / ("x" * 300), tmp_path / "gone.mp4"]), jobs[0]], workers=2)
    assert [found.entry.status for found in stored] == ["hung", "crashed", *["unreadable"] * 2, "missing", "ok"]
    assert store.find(Job(bad[1])) is None  # a crash may be the machine's fault, so it is tried again


def test_a_full_disk_stops_with_a_message_and_blames_no_video(store, jobs):
    limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    start = pool._start_worker

    def on_a_small_disk(*arguments):
        start(*arguments)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limit[1]))

    with pytest.MonkeyPatch.context() as patch, pytest.raises(TellframeError, match="Free some space"):
        patch.setattr(pool, "_start_worker", on_a_small_disk)
        fill(store, jobs)
    assert [stored.entry.status for stored in fill(store, jobs)] == ["ok"] * 3


def test_a_disk_that_is_too_small_is_named_before_the_work_starts(store, jobs, caplog, monkeypatch):
    monkeypatch.setattr(space.log, "handlers", [caplog.handler])
    space.warn_if_short(store, jobs * 10)
    assert not caplog.text
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100_000))
    space.warn_if_short(store, jobs * 10)
    assert "larger disk" in caplog.text


def test_prepare_survives_being_killed(mini, store):
    command = [COMMAND, "prepare", "data=celebdf", f"data.root={mini}", f"data.cache={store.root}"]
    with subprocess.Popen([*command, "data.faces.size=64", "data.workers=1"], stderr=subprocess.PIPE) as process:
        while process.poll() is None and not list(store.root.glob("*/*/*/entry.json")):
            time.sleep(0.02)
        process.kill()
        process.stderr.read()  # ends only when the workers, which share the pipe, are gone too
    videos = [Job(video) for folder in mini.glob("Celeb-*") for video in find_videos(folder)]
    assert process.returncode == -signal.SIGKILL
    assert 0 < sum(store.find(job) is not None for job in videos) < len(videos)
    for stored in fill(store, videos):
        assert len(read_crops(stored.entry.tracks[0].folder, range(16))) == 16
    assert not list(store.root.rglob(".draft-*"))
