"""Entries that are damaged, or that release 0.1.0 made."""

import os
import shutil
import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tellframe.datamodules.faces.crops import read_crops
from tellframe.datamodules.faces.entry import StoreEntry
from tellframe.datamodules.faces.extract import extract_faces
from tellframe.datamodules.faces.settings import FaceSettings
from tellframe.datamodules.faces.store import FaceStore, Job
from tellframe.datamodules.faces.tracking import follow_faces
from tellframe.datamodules.video.finding import find_videos
from tests.videos import PQ, hdr_signal, scene, write_joined, write_pictures

SETTINGS = FaceSettings(size=64)
FILES = ["entry.json", "track0/track.npz", "track0/0.mp4"]


@pytest.fixture
def store(tmp_path):
    return FaceStore(tmp_path / "store", SETTINGS)


def people(*xs):
    return list(scene(9, lambda _: [(seed, (x, 80), 80) for seed, x in enumerate(xs, 1)], size=(256, 160)))


def unseal(store):
    for file in store.root.rglob("sizes.json"):
        file.unlink()


def stamps(store):
    return {file: file.stat().st_ctime_ns for file in store.folder.rglob("0.mp4")}


@pytest.mark.parametrize("sealed", [True, False])
def test_a_damaged_file_is_made_again(store, tmp_path, sealed):
    job = Job(video := write_pictures(tmp_path / "a.mp4", people(128)), original=video)
    whole = store.add(job)
    files = [whole.entry.folder / name for name in FILES]
    files += [whole.original.folder / "rows.json", whole.original.crops(0) / "0.mp4"]
    for number, file in enumerate(files):
        if not sealed:
            unseal(store)
        size = file.stat().st_size
        file.write_bytes(file.read_bytes()[: size // 2 * ((number + sealed) % 2)])
        assert store.find(job) is None
        assert store.add(job) == whole == store.find(job)
        assert file.stat().st_size == size


def test_a_file_that_is_overwritten_is_made_again_and_one_that_is_copied_is_not(store, tmp_path):
    job = Job(write_pictures(tmp_path / "a.mp4", people(128)))
    whole = store.add(job)
    for file in [*(whole.entry.folder / name for name in FILES), *store.root.glob("hashes/*/*")]:
        kept = file.read_bytes()
        for content, expected in ((b"\xff" * len(kept), None), (kept, whole)):
            file.write_bytes(content)
            os.utime(whole.entry.folder / "sizes.json", (0, 0))  # file times are too coarse for so quick a test
            assert store.find(job) == expected


def test_a_released_store_is_kept(tmp_path):
    with tarfile.open(Path(__file__).parents[2] / "released" / "format-1.tar.xz") as tar:
        tar.extractall(tmp_path, [member for member in tar if member.name.startswith(("store", "videos"))])
    store = FaceStore(tmp_path / "store", SETTINGS)
    before, jobs = stamps(store), [Job(video) for video in find_videos(tmp_path / "videos")]
    assert [store.add(job).entry.track_count for job in jobs] == [1] * 16
    assert stamps(store) == before
    assert all(map(store.find, jobs))


def plant(store, job, made_from):
    """An unsealed entry for `job`, with the tracks that 0.1.0 would have found in `made_from`."""
    folder = store.add(job).entry.folder
    shutil.rmtree(folder)
    folder.mkdir()
    extract_faces(made_from, folder, SETTINGS).save()
    unseal(store)
    return stamps(store)


@pytest.mark.parametrize("kind", ["hdr", "interlaced", "reshaped", "lost face"])
def test_an_old_entry_that_would_now_differ_is_made_again(store, tmp_path, kind):
    one, path = people(64), tmp_path / "video.ts"
    match kind:
        case "hdr":
            write_pictures(path, [hdr_signal(image, PQ) for image in one], PQ)
        case "interlaced":
            write_pictures(path, one, **{"x264-params": "tff=1"})
        case "reshaped":
            write_joined(path, (one, 1), ([np.ascontiguousarray(one[0][:, :128])] * 3, 1))
        case "lost face":
            write_pictures(path, people(64, 192))
    job = Job(path, original=(plain := write_pictures(tmp_path / "plain.mp4", one)))
    old = plant(store, job, plain)
    stored = store.add(job)
    assert stored.entry.track_count == len(stored.original.rows) == 1 + (kind == "lost face")
    assert not stamps(store).items() & old.items()  # the original's crops too: they followed the old tracks


def test_an_old_entry_loses_a_track_that_is_no_face(store, tmp_path, monkeypatch):
    job, box = Job(write_pictures(tmp_path / "a.mp4", people(64))), np.array([(170, 10), (230, 80), *[(200, 40)] * 5])
    with monkeypatch.context() as patch:
        patch.setattr("tellframe.datamodules.faces.vetting.Vetting.is_face", True)
        patch.setattr(
            "tellframe.datamodules.faces.extract.follow_faces",
            lambda *arguments: ((frame, faces | {9: box}) for frame, faces in follow_faces(*arguments)),
        )
        assert store.add(job).entry.track_count == 2
    unseal(store)
    (track,) = store.add(job).entry.tracks
    assert len(read_crops(track.folder, range(9))) == 9


def test_a_video_that_was_refused_is_tried_again(store, tmp_path):
    entry = store.add(job := Job(write_pictures(tmp_path / "late.mkv", people(64), first_stamp=750_000))).entry
    StoreEntry(entry.folder, "too_long", "8.3 hours is past the limit of 6").save()
    unseal(store)
    assert store.add(job).entry == replace(entry, status="ok")
