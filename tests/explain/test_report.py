"""The report, opened from disk in Chromium."""

import base64
import csv
import hashlib
import json
import os
import re
import shutil
import tarfile
from codecs import BOM_UTF8
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pypdfium2
import pytest

from tellframe import TellframeError, detect, detect_all, load_checkpoint
from tellframe.analysis.report.folder import ReportFolder
from tellframe.analysis.report.records import current_and_earlier
from tellframe.analysis.report.wording import printable
from tellframe.datamodules.video.reader import VideoReader
from tellframe.explain.report_videos import _draw
from tellframe.inference.verdict import Face
from tellframe.models.baselines import FrameClassifier
from tellframe.models.encoders import MesoEncoder
from tests.footage import drawn, pair_with_the_smaller_forged, talking
from tests.videos import write_numbered, write_video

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
    rows = list(csv.DictReader(Path(download.value.path()).read_text("utf-8-sig").splitlines()))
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
    assert "of 12 fakes were called real" in page.locator("#trust").text_content()
    assert page.locator("#trust .rates").count() == 2  # on all test videos, and on validation faces of this quality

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
    ((real := page_folder(out, "real")) / "scores.csv").write_text("my edits")
    (out / "mine").mkdir()
    (out / "mine" / "result.json").write_text("[]")
    before = {file: file.read_bytes() for file in out.glob("*/*") if file != real / "result.json"}
    list(detect_all([report.parent / "b" / HOSTILE, "new.mp4"], checkpoint, out))
    assert {file: file.read_bytes() for file in before} == before
    assert (out / "index.html").read_text().count("<li>") == 5


def test_a_users_own_index_is_refused_before_any_work(checkpoint, tmp_path):
    (tmp_path / "index.html").write_text("my site")
    for place in (tmp_path, tmp_path / "index.html"):
        with pytest.raises(TellframeError, match="Choose another folder"):
            detect("a.mp4", checkpoint, place)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["my site"]


def test_a_detector_that_predicts_no_frames_gets_maps_but_no_matrix(checkpoint, tmp_path):
    other = replace(checkpoint, network=FrameClassifier(MesoEncoder(128)).eval())
    other = replace(other, calibration=replace(other.calibration, threshold=-1000))  # so that a moment stands out
    detect(write_video(tmp_path / "a.mp4", talking(30, 8)), other, tmp_path)
    html = next(tmp_path.glob("*/index.html")).read_text()
    assert 'id="moments"' in html and 'id="correlation"' not in html


def table(report):
    """The rows of the index's CSV, read as Excel reads them: as UTF-8 only after a byte-order mark."""
    data = base64.b64decode(re.search(r"base64,([^\"]+)", (report / "index.html").read_text())[1])
    return list(csv.DictReader(data.decode("utf-8-sig" if data.startswith(BOM_UTF8) else "cp1252").splitlines()))


def faceless(path, frames=2):
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_numbered(path, stamps=range(frames))


def test_a_video_has_one_current_row_and_a_report_in_the_folder_is_not_judged(checkpoint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (video := tmp_path / "a.mp4").touch()
    assert detect("a.mp4", checkpoint, "out").verdict == "error"
    started, first = datetime.now(UTC).replace(microsecond=0), faceless(video).read_bytes()
    assert [found.video for found in detect_all(["./a.mp4", video, "."], checkpoint, "out")] == [
        *("./a.mp4", str(video), "a.mp4")
    ]
    assert [found.video for found in detect_all(".", checkpoint, "out")] == ["a.mp4"]
    (row,) = table(out := tmp_path / "out")
    assert row["verdict"] == "inconclusive" and started <= datetime.fromisoformat(row["examined"]) <= datetime.now(UTC)
    assert f"{row['examined'][:16]} UTC" in (out / "index.html").read_text()
    assert len(list(out.glob("*/boxes.mp4"))) == 1

    for content in (faceless(tmp_path / "b.mp4", 3).read_bytes(), first):
        video.write_bytes(content)
        detect(video, checkpoint, out)
        assert [row["video_sha256"] for row in table(out)] == [hashlib.sha256(content).hexdigest()]
        assert "1 earlier result," in (out / "index.html").read_text()


def test_a_damaged_page_or_index_is_written_again_once(tmp_path):
    facts = {"video": "a.mp4", "verdict": "real", "p_fake": 0.1, "reason": ""}
    record = {"detection": facts, "path_id": "here", "video_sha256": "1", "checkpoint_sha256": "2"}

    def add():
        ReportFolder(tmp_path).add(record, lambda draft, _: (draft / "boxes.mp4").write_text("whole"))
        ReportFolder(tmp_path)
        return tmp_path / re.search(r'href="(a-[^/]+)/', (tmp_path / "index.html").read_text())[1]

    for name in ("boxes.mp4", "result.json", "../index.html"):
        (add() / name).write_text("")
        assert (add() / "boxes.mp4").read_text() == "whole"
    assert len(list(tmp_path.glob("a-*"))) == 3


def test_each_detector_keeps_its_row_and_any_ends_an_error():
    def row(time, place, checkpoint, verdict, content):
        facts = {"page": str(time), "video": "a.mp4", "place": place, "examined": time, "p_fake": None}
        return facts | {"verdict": verdict, "video_sha256": content, "checkpoint_sha256": checkpoint}

    rows = [
        row(0, "here", "A", "error", None),
        row(1, "there", "A", "error", None),
        row(2, "here", "B", "real", "1"),
        row(3, "here", "C", "fake", "1"),
        row(4, "moved", "C", "fake", "1"),
        row(5, "elsewhere", "C", "fake", "2"),
    ]
    assert current_and_earlier(rows[::-1]) == ([rows[n] for n in (1, 2, 4, 5)], [])


def test_a_report_names_no_folder_and_keeps_names_as_they_are(checkpoint, tmp_path):
    names = ["می\u200cگفت.mp4", "Screen Recording at 9.41.00\u202fAM.mp4", "👩\u200d💻\xa0é.mp4"]
    folder, out = tmp_path / "whistleblower", tmp_path / "whistleblower" / "out"
    for name in names:
        faceless(folder / "whistleblower 2" / name)
    (folder / "whistleblower 3").mkdir()
    lent = replace(checkpoint, model=checkpoint.model | {"encoder": {"weights": str(folder / "lent.ckpt")}})
    list(detect_all([folder, folder / "gone.mp4", folder / "whistleblower 3"], lent, out))
    assert sorted(row["video"] for row in table(out)) == sorted([*names, "gone.mp4"])
    assert all(name in (out / "index.html").read_text() for name in names)
    assert not [file for file in out.rglob("*") if file.is_file() and b"whistleblower" in file.read_bytes()]
    assert printable("a\u202egpj.mp4\n") == "a\\u202egpj.mp4\\n"


def test_a_report_of_release_0_1_0_takes_new_pages(checkpoint, tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "released" / "format-1.tar.xz") as archive:
        archive.extractall(tmp_path, (member for member in archive if member.name.startswith("report/")))
    out = tmp_path / "report"
    before = {file: file.read_bytes() for file in out.glob("*/*")}
    detect(faceless(tmp_path / "new.mp4"), checkpoint, out)
    old, new = table(out)
    assert (old["video"], old["p_fake"][:5], old["examined"]) == ("id0_0000.mp4", "0.588", "2027-01-05 20:30:49+00:00")
    assert new["video"] == "new.mp4" and "Celeb-real" not in (out / "index.html").read_text()
    assert {file: file.read_bytes() for file in before} == before
    assert ReportFolder(out).pages_that_name_folders() == ["id0-0000-eaf85134794a"]


def test_only_a_forged_face_has_suspicious_moments(checkpoint, report, tmp_path):
    assert not list(page_folder(report, "real").glob("*.jpg"))
    found = detect(drawn(tmp_path / "pair.mp4", pair_with_the_smaller_forged(20)), checkpoint, tmp_path)
    (forged,) = (face for face in found.tracks if face.verdict == "fake")
    html = (page_folder(tmp_path, "fake") / "index.html").read_text()
    assert len(found.tracks) == 2 and re.findall(r"Face (\d), score", html) == [str(forged.number + 1)]


@pytest.mark.parametrize("size", [(720, 1280), (720, 404), (540, 1920), (360, 640)])
def test_a_label_can_be_read_where_the_page_shows_the_video_500_px_across(size):
    picture, corner = np.zeros((*size, 3), np.uint8), np.array(size[::-1])
    _draw(picture, np.array([corner - 60, corner - 10]), Face(0, "real", "", 0, 1, 1, 1, 50), 0)
    rows, columns = np.nonzero(picture.min(axis=2) > 200)
    assert np.ptp(rows) * 500 / max(size) >= 9
    assert np.ptp(columns) > 3 * np.ptp(rows)  # all of it is inside the picture


def test_printed_a_page_keeps_its_timeline_and_splits_no_card(page, report):
    def printed():
        pdf = page.pdf(format="A4", print_background=False, display_header_footer=True)
        sheets = pypdfium2.PdfDocument(pdf)
        texts = [" ".join(sheet.get_textpage().get_text_range().split()) for sheet in sheets]
        assert b"file:" not in pdf and "file:" not in "".join(texts)
        return sheets, texts

    assert "Signs of forgery" in printed()[1][0]
    page.emulate_media(color_scheme="dark")
    page.goto((page_folder(report, "fake") / "index.html").as_uri())
    page.wait_for_function("() => document.querySelector('video').readyState >= 2")
    sheets, texts = printed()
    for first, last in [
        ("Each face over time", "too small there"),
        ("The most suspicious moment", "Face 1, score"),
        ("Could the frames be predicted", "diagonal mean"),
        ("What the file says about itself", "change a tag"),
        ("How far to trust this", "half of them fake"),
        ("What was not checked", "place or name"),
        ("For the record", "Software"),
    ]:
        assert [last in text for text in texts if first in text] == [True]
    words, height = sheets[0].get_textpage(), sheets[0].get_height()
    top, bottom = (round(height - words.get_charbox(words.search(w).get_next()[0])[1]) for w in ("in view", "Forged:"))
    timeline = sheets[0].render(rev_byteorder=True).to_numpy()[top + 5 : bottom - 15, :, :3].astype(int)
    curve, stretch = (np.abs(timeline - colour).max(axis=2) < 30 for colour in ((192, 38, 45), (234, 207, 210)))
    assert curve.any(axis=0).mean() > 0.6 and 0.3 < np.median(stretch.mean(axis=1)) < 0.6
