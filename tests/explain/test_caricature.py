"""`tellframe caricature`, on generated people."""

import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from tellframe import cli
from tellframe.datamodules.sets.drawn import dataset
from tellframe.datamodules.sets.drawn.filming import background, film
from tellframe.datamodules.video.reader import VideoReader
from tellframe.inference import verdict
from tellframe.models.magnifier import Magnifier, load_magnifier, save_magnifier
from tests.datamodules.video.test_rewriter import sound_packets, write_with_sound
from tests.running import tellframe
from tests.videos import scene, write_video


@pytest.fixture
def caricature(monkeypatch, capsys, demo_checkpoint):
    """Runs the command in this process, and returns what it printed."""

    def run(video, out, *options):
        words = ["tellframe", "caricature", video, "--checkpoint", demo_checkpoint, "--out", out, *options]
        monkeypatch.setattr(sys, "argv", list(map(str, words)))
        cli.main()
        return capsys.readouterr().out

    return run


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """A real video and its fake, written as the demo data is: the demo checkpoint judges nothing else."""
    folder = tmp_path_factory.mktemp("pair")
    for name, forged in (("real.mp4", range(0)), ("fake.mp4", range(24))):
        dataset.write_generated(folder / name, (rgb for rgb, _ in film(35, 24, forged=forged, donor=75)))
    return folder / "real.mp4", folder / "fake.mp4"


def read(video):
    return np.stack([frame.rgb() for frame in VideoReader(video)]).astype(int)


def distorted(before, after):
    """(H, W): where some frame changed by more than encoding explains."""
    return (np.abs(before - after) > 40).any(axis=(0, 3))


def test_a_flagged_face_is_distorted_and_a_real_one_is_not(caricature, pair, tmp_path):
    real, fake = pair
    out = tmp_path / "new folder" / "é [1].MP4"
    assert "Magnified the motion of face 1 at alpha 10.\n" in caricature(fake, out)
    changed = distorted(read(fake), read(out))
    assert changed.sum() > 200
    assert not changed[:, :40].any()

    assert "No face was flagged, so nothing was distorted" in caricature(real, out)
    assert distorted(read(real), read(out)).sum() < 10
    assert "no sign of forgery.\nWrote" in caricature(real, out, "--always")
    assert distorted(read(real), read(out)).sum() > 200


def test_of_two_people_only_the_flagged_one_is_distorted(caricature, monkeypatch, tmp_path):
    def people(index):
        return [(1, (100 + 0.7 * index, 105), 115), (2, (300 - 0.7 * index, 105), 115)]

    def flag_the_left(checkpoint, scored_video, judge=verdict.judge):
        detection = judge(checkpoint, scored_video)
        left = min(detection.tracks, key=lambda face: scored_video.entry.track(face.number).points[0, 0, 0])
        faces = [replace(face, verdict="fake" if face is left else "inconclusive") for face in detection.tracks]
        return replace(detection, tracks=faces)

    monkeypatch.setattr(verdict, "judge", flag_the_left)
    video, out = write_video(tmp_path / "two.mp4", scene(12, people)), tmp_path / "out.mp4"
    for options, right_too in (([], False), (["--always"], True)):
        caricature(video, out, *options)
        left, right = np.hsplit(distorted(read(video), read(out)), 2)
        assert left.sum() > 100
        assert (right.sum() > 10) == right_too


def test_a_video_with_no_face_comes_back_whole(caricature, tmp_path):
    video = write_video(tmp_path / "wall.mp4", [background(0, 128, 96)] * 5)
    assert "No face was found" in caricature(video, tmp_path / "out.mp4", "--always")
    assert len(read(tmp_path / "out.mp4")) == 5


def test_a_users_own_magnifier_is_used(caricature, pair, tmp_path):
    video, idle = pair[1], Magnifier(**load_magnifier().arguments)
    torch.nn.init.zeros_(idle.manipulator.slope_filters)
    save_magnifier(idle, tmp_path / "idle.pt")
    assert "Magnified" in caricature(video, tmp_path / "out.mp4", "--magnifier", tmp_path / "idle.pt")
    assert distorted(read(video), read(tmp_path / "out.mp4")).sum() < 10


def test_the_input_is_never_overwritten(caricature, tmp_path):
    video = write_video(tmp_path / "in.mp4", [background(0, 64, 64)] * 2)
    content, soft, hard = video.read_bytes(), tmp_path / "soft.mp4", tmp_path / "hard.mp4"
    soft.symlink_to(video)
    hard.hardlink_to(video)
    for source, out in ((video, video), (video, soft), (soft, video), (video, hard), (video, tmp_path / "a/../in.mp4")):
        with pytest.raises(SystemExit, match="same file"):
            caricature(source, out, "--always")
    assert video.read_bytes() == content


def test_bad_input_is_named_and_leaves_no_file(caricature, demo_checkpoint, capsys, tmp_path):
    text, out = tmp_path / "text.mp4", tmp_path / "out.mp4"
    text.write_text("words")
    for arguments, message in (
        ((tmp_path / "absent.mp4", out), "no such file"),
        ((text, out), "not a video"),
        ((text, tmp_path / "out.avi"), "ends in .mp4"),
        ((text, demo_checkpoint), "same file"),
        ((text, out, "--magnifier", text), "not a magnifier"),
        ((text, out, "--magnifier", demo_checkpoint), "not a magnifier"),
        ((text, out, "--magnifier", tmp_path / "absent.pt"), "absent.pt"),
    ):
        with pytest.raises(SystemExit, match=message):
            caricature(*arguments)
    for alpha in ("0.5", "nan", "1e9"):
        with pytest.raises(SystemExit):
            caricature(text, out, "--alpha", alpha)
        assert "--alpha must be from 1 to 100" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [text]


def test_the_result_plays_with_its_sound_in_a_browser(demo_checkpoint, browser, tmp_path):
    video = write_with_sound(tmp_path / "in.mp4", "aac", [rgb for rgb, _ in film(3, 20, forged=range(20))])
    out = tmp_path / "out.mp4"
    tellframe("caricature", video, "--checkpoint", demo_checkpoint, "--out", out, "--always", "--side-by-side")
    left, right = np.split(read(out), 2, axis=2)
    assert distorted(read(video), left).sum() < 10 < distorted(read(video), right).sum()
    assert sound_packets(out) == sound_packets(video)

    (tmp_path / "page.html").write_text('<video src="out.mp4" muted></video>')
    with browser.new_page() as page:
        page.goto((tmp_path / "page.html").as_uri(), timeout=120_000)
        page.evaluate("document.querySelector('video').play()")
        page.wait_for_function("document.querySelector('video').ended", timeout=120_000)
        facts = "v => [v.videoWidth, v.videoHeight, v.duration, v.webkitAudioDecodedByteCount]"
        width, height, length_s, sound_bytes = page.eval_on_selector("video", facts)
    assert (width, height) == (512, 192)
    assert length_s == pytest.approx(0.8, abs=0.05)
    assert sound_bytes > 0
