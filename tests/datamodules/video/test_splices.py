import cv2
import numpy as np
import pytest

from tellframe.datamodules.faces.continuity import CutDetector
from tellframe.datamodules.faces.settings import FaceSettings
from tellframe.datamodules.faces.store import FaceStore, Job
from tellframe.datamodules.index import Video, forged_at
from tellframe.datamodules.video.splice import SpliceReader, spliced
from tests.layouts import data_module, write_losslessly
from tests.videos import number_of, numbered


@pytest.fixture
def fake(tmp_path):
    """Its 25 frames are numbered from 100, and its original's 30 from 0."""
    original = write_losslessly(tmp_path / "original.mp4", [numbered(n, 64, 32) for n in range(30)])
    path = write_losslessly(tmp_path / "fake.mp4", [numbered(100 + n, 64, 32) for n in range(25)])
    return Video("fake", path, 1, "group", original=original)


def test_a_video_without_segments_has_its_label_throughout(tmp_path):
    assert forged_at(Video("a", tmp_path, 1, "a"), [0, 9]).all()
    assert not forged_at(Video("a", tmp_path, 0, "a"), [0, 9]).any()


def test_the_frames_from_the_fake_are_exactly_those_called_forged(fake):
    rng = np.random.default_rng(0)
    for _ in range(30):
        ranges = rng.integers(-3, 35, (rng.integers(4), 2)).tolist()
        wanted = [n < 25 and any(start <= n < stop for start, stop in ranges) for n in range(30)]
        video = spliced(fake, ranges)
        frames = list(SpliceReader(video.made_of))
        assert [number_of(frame.rgb()) for frame in frames] == [n + 100 * wanted[n] for n in range(30)]
        assert forged_at(video, [frame.time_s for frame in frames]).tolist() == wanted
        assert video.label == any(wanted)


@pytest.mark.parametrize("narrow", [lambda a: a[:, 8:-8], lambda a: a[:, :-16], lambda a: cv2.resize(a, (144, 96))])
def test_a_narrower_fake_is_laid_over_its_original_without_a_jump(narrow, tmp_path):
    image = cv2.resize(np.random.default_rng(0).integers(256, size=(12, 20, 3), dtype=np.uint8), (160, 96))
    original, path = (
        write_losslessly(tmp_path / "a.mp4", [image] * 6),
        write_losslessly(tmp_path / "b.mp4", [narrow(image)] * 6),
    )
    frames = list(SpliceReader(spliced(Video("b", path, 1, "a", original=original), [(2, 4)]).made_of))
    assert np.abs(frames[2].rgb().astype(float) - frames[1].rgb())[:, 16:-16].mean() < 3
    cuts = CutDetector()
    assert not any(cuts.is_cut(frame.thumbnail()) for frame in frames)


def test_each_splice_has_its_own_entry(fake, tmp_path):
    store = FaceStore(tmp_path / "store", FaceSettings(size=32, whole_frame=True))
    store.add(Job(spliced(fake, [(3, 9)]).footage))
    assert store.find(Job(spliced(fake, [(3, 6), (6, 9)]).footage))
    assert not store.find(Job(spliced(fake, [(3, 10)]).footage))


@pytest.mark.parametrize("settings", [[], ["data.paired=true"], ["data.selection=first"], ["data.selection=adaptive"]])
def test_fake_clips_come_only_from_the_forged_stretches(settings, mini, tmp_path):
    rows = "path,label,split,original,segments\n"
    for n, split in enumerate(("train", "val")):
        real = f"Celeb-real/id{n}_0000.mp4"
        rows += f"{real},real,{split}\nCeleb-synthesis/id{n}_id1{n}_0000.mp4,fake,{split},{real},0-0.1; 0.2-0.4\n"
    (tmp_path / "list.csv").write_text(rows)
    settings = [f"data.manifest={tmp_path / 'list.csv'}", "data.faces.size=64", "data.clip_length=4", *settings]
    (data := data_module("manifest", mini, *settings)).setup("fit")
    used = {row for source in data.sources["train"] if source.video.label for _, run in source.spans for row in run}
    assert len(used) >= 4
    assert used <= set(range(6, 12))
