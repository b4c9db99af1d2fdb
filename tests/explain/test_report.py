"""The report, opened from disk in Chromium."""

import csv
import hashlib
import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tellframe import TellframeError, detect, detect_all, load_checkpoint
from tellframe.datamodules.video.reader import VideoReader
from tellframe.models.baselines import FrameClassifier
from tellframe.models.encoders import MesoEncoder
from tests.footage import drawn, talking

HOSTILE = "=1+1 <img src=x onerror=\"document.title='run'\"> {{7*7}} #?%20.mp4"


@pytest.fixture(scope="module")
def checkpoint(demo_checkpoint):
    return load_checkpoint(demo_checkpoint)


@pytest.fixture(scope="module")
def report(checkpoint, tmp_path_factory):
    """Two videos of one name, of which the first is forged from 1.5 s to its end at 3.5 s, and two bad files."""
    root = tmp_path_factory.mktemp("report")
    fake = drawn(root / "a" / HOSTILE, talking(31, 105, forged=range(45, 105)))
    real = drawn(root / "b" / HOSTILE, talking(30, 32))
    list(detect_all([real, fake, HOSTILE, os.fsdecode(b"\xff.mp4")], checkpoint, root / "out #1"))
    return root / "out #1"


def page_folder(report, verdict):
    results = report.glob("*/result.json")
    return next(file.parent for file in results if json.loads(file.read_text())["detection"]["verdict"] == verdict)


@pytest.fixture
def page(browser, report):
    """The index. Every test also checks that nothing is fetched from outside the report, and that no script fails."""
    with browser.new_context(offline=True) as context:
        page, requests, errors = context.new_page(), [], []
        page.set_default_timeout(120_000)
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.goto((report / "index.html").as_uri())
        yield page
    assert not errors
    assert all(url.startswith((report.as_uri(), "data:")) for url in requests)


def test_the_index_lists_fakes_first_and_names_stay_text(page):
    assert page.locator(".videos .badge").all_inner_texts() == ["fake", "error", "error", "real"]
    assert page.locator(".what b").all_inner_texts()[1:3] == [HOSTILE, "\\udcff.mp4"]
    assert not page.locator("img").count()
    with page.expect_download() as download:
        page.get_by_text("Download as CSV").click()
    rows = list(csv.DictReader(Path(download.value.path()).read_text().splitlines()))
    assert (len(rows), rows[1]["video"]) == (4, f"'{HOSTILE}")
    for number, heading in enumerate(["Likely fake", "Could not be read", "Could not be read", "Likely real"]):
        page.locator(".videos a").nth(number).click()
        assert page.locator(".verdict h2").inner_text() == heading
        assert number == 2 or page.locator("h1").inner_text() == HOSTILE
        page.get_by_text("All videos").click()


def test_a_page_shows_its_evidence_seeks_and_fits_a_phone(page, report, demo_checkpoint):
    page.goto((page_folder(report, "fake") / "index.html").as_uri())
    page.wait_for_function("() => [...document.querySelectorAll('video')].every(video => video.readyState >= 2)")
    assert page.locator("video").evaluate_all("all => all.map(video => video.videoWidth)") == [256, 512]
    assert set(page.locator("#moments img").evaluate_all("all => all.map(image => image.naturalWidth)")) == {256}
    assert page.locator("#correlation rect").count() == 2 * 4 * 4
    for file in (report.parent / "a" / HOSTILE, demo_checkpoint):
        assert hashlib.sha256(file.read_bytes()).hexdigest() in page.locator("#record").inner_text()
    assert "of 12 fake videos were missed" in page.locator("#trust").inner_text()

    def now():
        return page.locator("#video").evaluate("video => video.currentTime")

    timeline = page.locator(".timeline")
    timeline.click(position={"x": timeline.bounding_box()["width"] / 5, "y": 20})
    assert now() == pytest.approx(0.7, abs=0.05)
    timeline.press("ArrowRight")
    assert now() == pytest.approx(1.7, abs=0.05)
    page.locator(".face button").click()
    assert now() == pytest.approx(1.5, abs=0.25)
    page.locator("#moments button").first.click()
    assert now() > 1.5

    page.get_by_text("Settings").click()
    assert "data.faces.size" in page.locator("details").inner_text()
    page.set_viewport_size({"width": 340, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_boxes_turn_red_and_the_face_bends_only_while_it_is_forged(report):
    folder = page_folder(report, "fake")
    boxes, pairs = ([f.rgb().astype(int) for f in VideoReader(folder / f"{n}.mp4")] for n in ("boxes", "caricature"))
    red = [(np.abs(image - (214, 48, 49)).max(axis=2) < 25).sum() for image in boxes]
    bent = [(np.abs(image[:, :256] - image[:, 256:]) > 40).sum() for image in pairs]
    assert len(red) == len(bent) == 105
    assert max(red[:38]) < 100 < min(red[55:])
    assert max(bent[:38]) < 10 < np.median(bent[55:])  # the two halves are compressed a little differently
    assert not (page_folder(report, "real") / "caricature.mp4").exists()


def test_adding_to_a_report_loses_nothing(checkpoint, report, tmp_path):
    out = Path(shutil.copytree(report, tmp_path / "out"))
    (page_folder(out, "real") / "scores.csv").write_text("my edits")
    (out / "mine").mkdir()
    (out / "mine" / "result.json").write_text("[]")
    before = {file: file.read_bytes() for file in out.glob("*/*")}
    list(detect_all([report.parent / "b" / HOSTILE, "new.mp4"], checkpoint, out))
    assert {file: file.read_bytes() for file in before} == before
    assert (out / "index.html").read_text().count("<li>") == 5


def test_a_users_own_index_is_refused_before_any_work(checkpoint, tmp_path):
    (tmp_path / "index.html").write_text("my site")
    for place in (tmp_path, tmp_path / "index.html"):
        with pytest.raises(TellframeError, match="Choose another folder"):
            detect("a.mp4", checkpoint, place)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["my site"]


def test_a_detector_that_predicts_no_frames_gets_maps_but_no_matrix(checkpoint, report, tmp_path):
    other = replace(checkpoint, network=FrameClassifier(MesoEncoder(128)).eval())
    detect(report.parent / "b" / HOSTILE, other, tmp_path)
    html = next(tmp_path.glob("*/index.html")).read_text()
    assert 'id="moments"' in html and 'id="correlation"' not in html
