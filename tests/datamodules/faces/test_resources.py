import os
import resource
import signal
from pathlib import Path

import numpy as np
import pytest
import torch

from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.faces import extract
from tellframe.datamodules.faces.pool import fill, stream_faces
from tellframe.datamodules.faces.resources import available_cores, place_workers
from tellframe.datamodules.faces.settings import FaceSettings
from tellframe.datamodules.faces.store import FaceStore, Job
from tellframe.datamodules.video.reader import VideoReader
from tests.videos import write_numbered

SETTINGS = FaceSettings(size=32, whole_frame=True)


@pytest.fixture
def video(tmp_path):
    return write_numbered(tmp_path / "a.mp4", stamps=range(9))


@pytest.fixture
def environment(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("SLURM_", "LOCAL_")):
            monkeypatch.delenv(name)
    return lambda variables: [monkeypatch.setenv(*pair.split("=")) for pair in variables.split()]


@pytest.mark.parametrize(
    "fault",
    [
        lambda _: np.empty(2**60, np.uint8),
        lambda _: torch.empty(2**60, dtype=torch.uint8),
        lambda grey: grey.to("cuda:99"),
        lambda _: os.kill(os.getpid(), signal.SIGKILL),
    ],
    ids=["numpy", "torch", "cuda", "killed"],
)
def test_a_fault_of_the_machine_stops_the_run_and_blames_no_video(tmp_path, video, monkeypatch, fault):
    store = FaceStore(tmp_path / "store", SETTINGS)
    monkeypatch.setattr(extract, "motion", fault)
    with pytest.raises(TellframeError, match="fault of this machine"):
        fill(store, [Job(video)])
    with pytest.raises(TellframeError, match="fault of this machine"):
        list(stream_faces([video], SETTINGS, tmp_path))
    monkeypatch.undo()
    assert fill(store, [Job(video)])[0].entry.status == "ok"
    assert not list(store.root.rglob(".draft-*"))


def test_a_decoder_error_is_not_blamed_on_the_video_while_memory_is_short(tmp_path, video, monkeypatch):
    data, read = video.read_bytes(), VideoReader._pictures
    video.write_bytes(data[: data.index(b"mdat") + 4].ljust(len(data), b"\xff"))

    def with_little_memory(*arguments):
        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**26, resource.RLIM_INFINITY))
        return read(*arguments)

    monkeypatch.setattr(VideoReader, "_pictures", with_little_memory)
    with pytest.raises(TellframeError, match="fault of this machine"):
        fill(FaceStore(tmp_path / "store", SETTINGS), [Job(video)])


def test_any_other_error_costs_one_video(tmp_path, video, monkeypatch):
    monkeypatch.setattr(extract, "motion", lambda grey: grey[99])
    assert fill(FaceStore(tmp_path / "store", SETTINGS), [Job(video)])[0].entry.status == "failed"


@pytest.mark.parametrize(
    ("variables", "cores"),
    [
        ("", 64),
        ("LOCAL_WORLD_SIZE=4", 16),
        ("SLURM_CPUS_PER_TASK=6", 6),
        ("SLURM_CPUS_PER_TASK=8 SLURM_CPUS_ON_NODE=32 SLURM_STEP_TASKS_PER_NODE=4(x2)", 8),
        ("SLURM_CPUS_ON_NODE=12 SLURM_STEP_TASKS_PER_NODE=4(x12),3", 3),
        ("SLURM_CPUS_PER_TASK=8 SLURM_CPUS_ON_NODE=8 SLURM_STEP_TASKS_PER_NODE=1 LOCAL_WORLD_SIZE=4", 2),
        ("SLURM_CPUS_PER_TASK=8 SLURM_CPUS_ON_NODE=32 LOCAL_WORLD_SIZE=4", 8),
        ("SLURM_CPUS_ON_NODE=128", 64),
    ],
)
def test_workers_follow_the_cores_that_the_rank_was_given(environment, monkeypatch, variables, cores):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    environment(variables)
    assert available_cores() == cores


@pytest.mark.parametrize(
    ("variables", "placed"),
    [
        ("", (16, "cuda:0")),
        ("LOCAL_RANK=1", (4, "cuda:1")),
        ("SLURM_LOCALID=4", (4, "cuda:1")),
        ("LOCAL_RANK=2", (16, "cpu")),
    ],
)
def test_workers_fit_the_free_memory_of_the_ranks_own_gpu(environment, monkeypatch, variables, placed):
    free_gb = {"cuda:0": 80, "cuda:1": 6, "cuda:2": 0.5}
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    monkeypatch.setattr(torch.cuda, "get_arch_list", list)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (free_gb[device] * 2**30, 80 * 2**30))
    environment(variables)
    assert place_workers(16, "cuda") == placed


@pytest.mark.gpu
def test_the_store_fills_beside_a_nearly_full_gpu(tmp_path):
    jobs = [Job(write_numbered(tmp_path / f"{n}.mp4", stamps=range(9 + n))) for n in range(8)]
    taken = torch.empty(torch.cuda.mem_get_info()[0] - 3 * 2**30, dtype=torch.uint8, device="cuda")
    try:
        assert place_workers(8, "cuda") == (2, "cuda:0")
        on_gpu = fill(FaceStore(tmp_path / "gpu", SETTINGS), jobs, 8, "cuda")
    finally:
        del taken
        torch.cuda.empty_cache()
    for ours, theirs in zip(on_gpu, fill(FaceStore(tmp_path / "cpu", SETTINGS), jobs), strict=True):
        assert ours.entry.track(0).motion == pytest.approx(theirs.entry.track(0).motion, abs=0.01)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"size": 100}, "data.faces.size must be a multiple of 8 from 32 to 1024, not 100."),
        ({"qp": 2.5}, "data.faces.qp must be a whole number from 0 to 30, not 2.5."),
        ({"margin": "wide"}, "data.faces.margin must be a number from 0 to 3, not 'wide'."),
        ({"margin": float("nan")}, "data.faces.margin must be a number from 0 to 3, not nan."),
        ({"align": "maybe"}, "data.faces.align must be true or false, not 'maybe'."),
        ({"size": 64, "margin_px": 40}, "data.faces.margin_px must be at most half of the size 64, not 40."),
        ({"margins": 1}, "data.faces.margins is not a setting. There are: size, margin, "),
    ],
)
def test_a_bad_setting_is_named_with_what_it_may_be(values, message):
    with pytest.raises(TellframeError) as caught:
        FaceSettings(**values)
    assert str(caught.value).startswith(message)
