"""Photographs in `detect` and the Python API."""

import shutil
from dataclasses import replace

import pytest
from PIL import Image

from tellframe import detect, detect_all, load_checkpoint
from tellframe.datamodules.video.reader import VideoReader
from tellframe.models.baselines import CnnGru
from tellframe.models.encoders import MesoEncoder


@pytest.fixture(scope="module")
def checkpoint(files):
    return load_checkpoint(files / "tiny.ckpt")


def page_of(report):
    return next(report.glob("*/index.html")).read_text()


def test_a_folders_photographs_have_thresholds_and_error_rates_of_their_own(checkpoint, files, tmp_path):
    shutil.copy(files / "clip.mp4", tmp_path / "a.jpg")
    Image.open(files / "photo.jpg").save(tmp_path / "b", "HEIF", quality=95)
    found = [(one.medium, one.verdict, one.threshold.false_alarms.videos) for one in detect_all(tmp_path, checkpoint)]
    assert found == [("video", "fake", 50), ("photograph", "real", 30)]


def test_a_photographs_page_shows_its_face_and_the_errors_at_its_quality(checkpoint, files, tmp_path):
    frames = replace(checkpoint.calibration.single_frames, threshold=-3.0)
    strict = replace(checkpoint, calibration=replace(checkpoint.calibration, single_frames=frames))
    found = detect(files / "photo.jpg", strict, tmp_path)
    assert (found.verdict, found.reason) == ("fake", "signs of forgery in face 1")
    counts = {"good": "1 of 20", "poor": "2 of 10"}[found.at_quality.quality]
    assert all(words in page_of(tmp_path) for words in (counts, "3 of 30", "single frames", "boxes.jpg", "heat1.jpg"))
    assert "Pictures made wholly by AI" in page_of(tmp_path)
    assert "<video" not in page_of(tmp_path) and "of 50" not in page_of(tmp_path)


def test_errors_at_a_quality_that_all_faces_had_are_not_shown_twice(checkpoint, files, tmp_path):
    frames = replace(checkpoint.calibration.single_frames, by_quality=((30, 3, 30, 9, 4),) * 2)
    alike = replace(checkpoint, calibration=replace(checkpoint.calibration, single_frames=frames))
    detect(files / "photo.jpg", alike, tmp_path)
    assert page_of(tmp_path).count("3 of 30") == 1 and "as were all those counted above" in page_of(tmp_path)


def test_a_checkpoint_that_was_never_measured_on_single_frames_borrows_nothing(checkpoint, files, tmp_path):
    old = replace(checkpoint, calibration=replace(checkpoint.calibration, single_frames=None))
    found = detect(files / "photo.jpg", old, tmp_path)
    assert found.verdict == "inconclusive" and "no thresholds or error rates for single frames" in found.reason
    assert found.threshold.false_alarms.videos == found.threshold.misses.videos == 0
    assert "What to do next" in page_of(tmp_path) and "of 50" not in page_of(tmp_path)


def test_a_folder_of_frames_is_a_video_whose_page_has_no_provenance(checkpoint, files, tmp_path):
    (frames := tmp_path / "frames").mkdir()
    for frame in VideoReader(files / "clip.mp4"):
        Image.fromarray(frame.rgb()).save(frames / f"{frame.index}.jpg")
    assert detect(frames, checkpoint, tmp_path / "out").medium == "video"
    assert "boxes.mp4" in page_of(tmp_path / "out") and 'id="provenance"' not in page_of(tmp_path / "out")


def test_a_detector_that_needs_motion_says_so(checkpoint, files):
    found = detect(files / "photo.jpg", replace(checkpoint, network=CnnGru(MesoEncoder(64)).eval()))
    assert found.verdict == "inconclusive" and "needs 5 frames in a row" in found.reason
