"""Folders of frames, from their names to a detector's input."""

import random

import cv2
import numpy as np
import pytest
from PIL import Image

from tellframe import detect, detect_all, load_checkpoint
from tellframe.datamodules import Folder, Manifest
from tellframe.datamodules.errors import DatasetError, VideoError
from tellframe.datamodules.faces.crops import first_part, read_crops
from tellframe.datamodules.faces.settings import FaceSettings
from tellframe.datamodules.faces.store import FaceStore, Job
from tellframe.datamodules.index import FrameFolder
from tellframe.datamodules.video.frame_folders import FolderReader
from tellframe.datamodules.video.numbering import in_order
from tellframe.datamodules.video.reader import VideoReader
from tests.videos import number_of, numbered, scene

SMALL = {"faces": {"size": 64}, "size": 64}


def write_frames(folder, images, numbers=None, name="{}.png"):
    folder.mkdir(parents=True, exist_ok=True)
    for number, image in zip(numbers or range(len(images)), images, strict=False):
        cv2.imwrite(folder / name.format(number), image[..., ::-1])
    return folder


def crops_of(images):
    return [image[26:154:2, 64:192:2] for image in images]


@pytest.fixture(scope="module")
def footage(mini):
    return [frame.rgb() for frame in VideoReader(mini / "Celeb-real/id0_0000.mp4")]


@pytest.fixture
def store(tmp_path):
    return FaceStore(tmp_path / "store", FaceSettings(size=64))


@pytest.mark.parametrize("name", ["{}.png", "{:04}.JPG", "frame_{}.png", "clip7 ({}).jpeg", "2024_{}_0.webp"])
def test_frames_are_sorted_by_number_and_strays_are_left_out(name):
    for seed in range(20):
        rng = random.Random(seed)
        numbers = rng.sample(range(1200), rng.randrange(2, 40))
        names = [*map(name.format, numbers), "cover.jpg"]
        assert in_order(rng.sample(names, len(names))) == [(n, name.format(n)) for n in sorted(numbers)]


def test_pictures_with_no_order_are_no_clip_and_a_doubled_number_is_refused():
    assert [number for number, _ in in_order(["anna.png", "ben.png"])] == [0, 2]
    assert np.diff([number for number, _ in in_order(["0_0.png", "0_1.png", "1_0.png", "1_1.png"])]).min() > 1
    with pytest.raises(VideoError, match=r"1\.jpg and 1\.png have the same number"):
        in_order(["0.png", "1.png", "1.jpg"])


def test_a_broken_frame_leaves_a_gap_and_is_named(tmp_path):
    folder = write_frames(tmp_path, [numbered(n) for n in range(8, 13)], range(8, 13))
    (folder / "10.png").write_bytes((folder / "10.png").read_bytes()[:60])
    (folder / "._9.png").write_bytes(b"macOS")
    reader = FolderReader(FrameFolder(folder, fps=10))
    assert [(number_of(frame.rgb()), frame.time_s) for frame in reader] == [(8, 0), (9, 0.1), (11, 0.3), (12, 0.4)]
    assert "10.png" in reader.damage


@pytest.mark.parametrize("name", ["{}.png", "{}.jpg"])
def test_crops_come_back_exactly_and_a_changed_frame_is_noticed(name, store, tmp_path):
    noise = np.random.default_rng(0).integers(256, size=(12, 64, 64, 3), dtype=np.uint8)
    job = Job(FrameFolder(write_frames(tmp_path / "a", noise, name=name), cropped=True))
    images = np.stack([Image.open(tmp_path / "a" / name.format(number)) for number in range(12)])
    folder = store.add(job).entry.track(0).folder
    assert np.array_equal(read_crops(folder, [11, 2, 2]).permute(0, 2, 3, 1), images[[11, 2, 2]])
    (tmp_path / "start.mp4").write_bytes(first_part(folder, 12))
    assert len(list(VideoReader(tmp_path / "start.mp4"))) == 12
    assert store.find(job)
    write_frames(tmp_path / "a", images[5:6], name=name)
    assert store.find(job) is None


def test_whole_frames_get_the_track_of_their_video_and_crops_are_left_as_they_are(footage, mini, store, tmp_path):
    video = store.add(Job(mini / "Celeb-real/id0_0000.mp4")).entry.track(0)
    whole = store.add(Job(FrameFolder(write_frames(tmp_path / "whole", footage)))).entry.track(0)
    assert np.abs(whole.points - video.points).mean() < 1
    cropped = store.add(Job(FrameFolder(write_frames(tmp_path / "cropped", crops_of(footage))))).entry.track(0)
    assert np.allclose(cropped.matrices, np.eye(3))
    blank = store.add(Job(FrameFolder(write_frames(tmp_path / "blank", [numbered(0, 64, 64)] * 2)))).entry
    assert (blank.status, "data.cropped=true" in blank.reason) == ("no_face", True)


def test_two_people_in_frames_that_lie_far_apart_get_a_track_each(store, tmp_path):
    images = list(scene(4, lambda n: [(1, (90 + 15 * n, 110), 110 - 10 * n), (2, (310, 110), 80 + 10 * n)]))
    entry = store.add(Job(FrameFolder(write_frames(tmp_path / "a", images, range(0, 200, 50))))).entry
    assert sorted((track.points[:, 0, 0] > 200).tolist() for track in entry.tracks) == [[False] * 4, [True] * 4]
    assert (entry.gaps, entry.track(0).times_s.tolist()) == (3, [0, 2, 4, 6])


def test_gaps_stop_only_a_temporal_detector_and_no_clip_crosses_one(footage, tmp_path):
    for name in ("real/a", "real/b.1", "real/b.2", "fake/a", "fake/b.1", "fake/b.2"):
        write_frames(tmp_path / "set" / name, crops_of(footage), range(0, 150, 10) if "a" in name[5:] else [3, 9])
    write_frames(tmp_path / "set/real/a/masks", crops_of(footage[:2]))
    (data := Folder(tmp_path / "set", cropped=True, **SMALL)).setup("fit")
    assert sorted({video.group for video in data.listed}) == ["a", "b.1", "b.2"]
    assert len(data.listed) == 6
    assert all(len(source.spans) == 1 for source in data.sources["val"])

    data.serve(4, {})
    with pytest.raises(DatasetError, match=r"gaps, so they are not a clip .* 4 frames in a row"):
        data.setup("fit")
    write_frames(tmp_path / "set/real/c", crops_of(footage), [*range(6), *range(7, 10), *range(20, 24)])
    (data := Folder(tmp_path / "set", cropped=True, **SMALL)).serve(4, {})
    data.test_on("all")
    data.setup("test")
    sources = {source.video.name: source for source in data.sources["test"]}
    assert sources["real/c"].spans == [(0, range(6)), (0, range(9, 13))]
    assert (sources["real/a"].spans, sources["real/a"].stored.entry.why_unscored(4)[0]) == ([], "gaps")


def test_a_manifest_pairs_folders_by_frame_number_and_fills_short_clips(footage, tmp_path):
    crops = [numbered(n, 64, 64) for n in range(16)]
    write_frames(tmp_path / "real", crops)
    write_frames(tmp_path / "fake", crops[3::4], range(3, 16, 4))
    write_frames(tmp_path / "long", crops)
    rows = "real/,real,{0},\nfake,fake,{0},real\nlong,real,{0},\n".format("train")
    (tmp_path / "list.csv").write_text(f"path,label,split,original\n{rows}")
    data = Manifest(tmp_path / "list.csv", cropped=True, paired=True, **SMALL)
    data.splits = {"train": data.listed, "val": data.listed}
    data.setup("fit")
    original, fake = next(iter(data.train_dataloader())).frames[:2].permute(0, 1, 3, 4, 2).numpy()
    assert [*map(number_of, original)] == [*map(number_of, fake)] == [3, 7, 11, 15]
    data = Manifest(tmp_path / "list.csv", cropped=True, **SMALL)
    data.splits = {"train": data.listed, "val": data.listed}
    data.setup("fit")
    fake = next(iter(data.train_dataloader())).frames[1].permute(0, 2, 3, 1).numpy()
    assert [*map(number_of, fake)] == [3, 7, 11, 15] * 2


def test_detect_tells_frames_from_photographs(footage, mini, demo_checkpoint, tmp_path):
    clip = write_frames(tmp_path / "in/clip", footage, name="f{}.jpg")
    people = [next(iter(VideoReader(mini / f"Celeb-real/id{n}_0000.mp4"))).rgb() for n in (1, 2)]
    photos = write_frames(tmp_path / "in/people", people)
    checkpoint = load_checkpoint(demo_checkpoint)
    found = {detection.video: detection.frames for detection in detect_all(tmp_path / "in", checkpoint)}
    assert found == {str(clip): 16, str(photos / "0.png"): 1, str(photos / "1.png"): 1}
    assert 0 <= detect(clip, checkpoint).p_fake <= 1
