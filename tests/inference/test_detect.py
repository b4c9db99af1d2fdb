"""`tellframe detect` and the Python API, with the demo checkpoint."""

import faulthandler
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from tellframe import TellframeError, detect, detect_all, load_checkpoint
from tellframe.cli import main
from tellframe.datamodules.faces import pool
from tellframe.datamodules.sets.drawn.dataset import is_generated
from tellframe.datamodules.video import reader as video
from tests.footage import drawn, pair_with_the_smaller_forged, talking
from tests.running import COMMAND, read_predictions, tellframe
from tests.videos import write_numbered, write_video


@pytest.fixture(scope="module")
def checkpoint(demo_checkpoint):
    return load_checkpoint(demo_checkpoint)


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    return drawn(tmp_path_factory.mktemp("real") / "real.mp4", talking(30, 32))


@pytest.fixture(scope="module")
def fake(tmp_path_factory):
    return drawn(tmp_path_factory.mktemp("fake") / "fake.mp4", talking(31, 32, forged=range(32)))


def test_scores_equal_those_of_the_test_run(checkpoint, demo_run, shared):
    expected = dict(list(read_predictions(demo_run).items())[::6])
    found = detect_all([shared / "tellframe" / "demo" / name for name in expected], checkpoint)
    assert [one.p_fake for one in found] == pytest.approx([float(r["p_fake"]) for r in expected.values()], abs=1e-5)


def test_the_demo_video_gets_its_forged_stretch_and_no_frame_is_encoded_twice(checkpoint, shared):
    path, encoded = shared / "tellframe" / "demo" / "partly-forged.mp4", []
    with checkpoint.network.encoder.register_forward_hook(lambda _, __, codes: encoded.append(len(codes))):
        found = detect(path, checkpoint)
    (segment,) = found.tracks[0].segments
    assert (segment.start_s, segment.end_s) == pytest.approx((3, 5.5), abs=0.3)
    assert sum(encoded) == found.frames == 240
    assert is_generated(path) and found.verdict == "fake"


def test_two_forged_seconds_in_twenty_are_not_averaged_away(checkpoint, tmp_path):
    found = detect(drawn(tmp_path / "long.mp4", talking(32, 600, forged=range(360, 420))), checkpoint)
    (segment,) = found.tracks[0].segments
    assert found.verdict == "fake"
    assert (segment.start_s, segment.end_s) == pytest.approx((12, 14), abs=0.3)


def test_the_smaller_of_two_faces_is_found(checkpoint, tmp_path):
    found = detect(drawn(tmp_path / "pair.mp4", pair_with_the_smaller_forged(32)), checkpoint)
    assert found.verdict == "fake"
    assert [track.verdict for track in sorted(found.tracks, key=lambda track: track.face_px)] == ["fake", "real"]


def test_cuts_and_a_hidden_face_are_no_forgery(checkpoint, tmp_path):
    first, second = talking(30, 56), talking(35, 24)
    for image in first[20:30]:
        image[30:160, 70:190] = (150, 170, 180)
    found = detect(drawn(tmp_path / "cuts.mp4", first + second), checkpoint)
    assert found.verdict == "real"
    assert len(found.tracks) >= 2 and not any(track.segments for track in found.tracks)


def test_a_demo_checkpoint_scores_other_footage_but_does_not_call_it(checkpoint, tmp_path):
    videos = [write_video(tmp_path / f"{n}.mp4", talking(31, 20, forged=range(n))) for n in (0, 20)]
    found = list(detect_all(videos, checkpoint))
    assert found[0].p_fake < found[1].p_fake
    for one in found:
        assert one.verdict == one.tracks[0].verdict == "inconclusive"
        assert "demo data" in one.reason


def test_poor_faces_are_inconclusive_with_the_reason(checkpoint, tmp_path):
    clips = {
        "too blurred": [cv2.GaussianBlur(image, (0, 0), 4) for image in talking(30, 20)],
        "too small": talking(30, 20, face_height=46),
        "too brief": talking(30, 10),
        "stays in view": talking(30, 4),
        "no face": [np.zeros((16, 16, 3), np.uint8)] * 20,
    }
    found = list(detect_all([drawn(tmp_path / f"{name}.mp4", clip) for name, clip in clips.items()], checkpoint))
    for reason, one in zip(clips, found, strict=True):
        assert one.verdict == "inconclusive"
        assert reason in one.reason
    assert found[-1].p_fake is found[-2].p_fake is None


def test_a_batch_finishes_around_bad_files_and_opens_no_connection(demo_checkpoint, real, fake, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/a.mp4"
        folder, odd = tmp_path / "in [é]", os.fsdecode(b"b\xff\n.MP4")
        (folder / "none").mkdir(parents=True)
        shutil.copy(fake, folder / odd)
        (folder / "._a.mp4").write_text("macOS's notes")
        (folder / "a.mp4").touch()
        (folder / "c.mp4").write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n")
        drawn(folder / "d.mp4", [np.zeros((16, 8200, 3), np.uint8)])
        write_numbered(folder / "e.mp4", stamps=[0, 25 * 3600 * 7])
        whole = write_numbered(tmp_path / "whole.mp4", stamps=range(90)).read_bytes()
        (folder / "f.mp4").write_bytes(whole[: len(whole) * 3 // 4])
        given = [url, folder, folder / "none", "x" * 300, real]
        done = tellframe("detect", *given, "--checkpoint", demo_checkpoint, "--json", check=False)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    expected = [
        (url, "error", "only local files"),
        (folder / "a.mp4", "error", "empty"),
        (folder / odd, "fake", "face 1"),
        (folder / "c.mp4", "error", "not a video"),
        (folder / "d.mp4", "error", "past the limit of 8192 px"),
        (folder / "e.mp4", "error", "hours is past the limit"),
        (folder / "f.mp4", "inconclusive", "damaged"),
        (folder / "none", "error", "no videos"),
        ("x" * 300, "error", "too long"),
        (real, "real", "no sign"),
    ]
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(line["video"], line["verdict"]) for line in lines] == [(str(name), to) for name, to, _ in expected]
    for line, (_, _, reason) in zip(lines, expected, strict=True):
        assert reason in line["reason"]
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert (lines[0]["p_fake"], lines[2]["frames"], lines[2]["format"]) == (None, 32, 1)
    assert set(lines[2]["tracks"][0]["segments"][0]) == {"start_s", "end_s", "p_fake"}
    assert lines[2]["threshold"]["misses"]["videos"] == 12


def test_a_decoder_that_crashes_or_hangs_costs_one_video(checkpoint, real, tmp_path, monkeypatch):
    def open_badly(path, open_local=video.open_local):
        if path.stem == "crash":
            faulthandler.disable()
            os.kill(os.getpid(), signal.SIGSEGV)
        if path.stem == "hang":
            signal.alarm(1)  # brings forward the alarm that the worker has set
            time.sleep(600)
        return open_local(path)

    monkeypatch.setattr(video, "open_local", open_badly)
    bad = [shutil.copy(real, tmp_path / f"{name}.mp4") for name in ("crash", "hang")]
    crashed, hung, good = detect_all([*bad, real], checkpoint)
    assert (crashed.verdict, hung.verdict, good.verdict) == ("error", "error", "real")
    assert "crashed" in crashed.reason and f"no frame for {pool.STALL_S} s" in hung.reason


def test_answers_stream_and_faces_do_not_pile_up_on_disk(checkpoint, real, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(pool, "available_cores", lambda: 2)
    detections = detect_all([real] * 500, checkpoint)
    for _ in range(5):
        assert next(detections).verdict == "real"
        assert 1 <= len(list(tmp_path.glob("tellframe-*/work/*"))) <= 2
    detections.close()
    assert not list(tmp_path.iterdir())


def test_a_stopped_command_leaves_no_faces_behind(demo_checkpoint, real, tmp_path):
    command = [COMMAND, "detect", *[real] * 300, "--checkpoint", demo_checkpoint]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | {"TMPDIR": str(tmp_path)}) as process:
        assert b": real (p_fake 0." in process.stdout.readline()
        assert list(tmp_path.glob("tellframe-*"))
        process.terminate()
        assert process.wait(300) == 143
    assert not list(tmp_path.glob("tellframe-*"))


def run_here(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["tellframe", "detect", *map(str, arguments)])
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    main()


def test_plain_output_says_how_far_to_trust_it(demo_checkpoint, fake, tmp_path, monkeypatch, capsys):
    run_here(monkeypatch, shutil.copy(fake, tmp_path / "a\x1b[2J.mp4"), "--checkpoint", demo_checkpoint)
    printed = capsys.readouterr().out
    assert "a\\x1b[2J.mp4: fake (p_fake 0." in printed
    assert "trained on generated demo data" in printed and "of 12 reals fake (95% interval" in printed


@pytest.mark.parametrize("file", ["nowhere.ckpt", __file__])
def test_a_wrong_checkpoint_is_named_with_where_to_find_one(monkeypatch, file):
    with pytest.raises(SystemExit, match=f"{Path(file).name}.*best.ckpt"):
        run_here(monkeypatch, "a.mp4", "--checkpoint", file)
    with pytest.raises(TellframeError, match=f"{Path(file).name}.*best.ckpt"):
        detect("a.mp4", file)


def test_help_needs_no_torch_and_detecting_no_lightning():
    code = (
        "import sys, tellframe, tellframe.cli.detect; assert 'torch' not in sys.modules;"
        "[getattr(tellframe, name) for name in tellframe.__all__]; assert 'lightning' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parents[1])


@pytest.mark.gpu
def test_the_gpu_gives_the_same_answer(checkpoint, demo_checkpoint, fake, tmp_path):
    on_gpu = detect(fake, demo_checkpoint, report=tmp_path)
    assert torch.cuda.max_memory_allocated()
    assert on_gpu.p_fake == pytest.approx(detect(fake, checkpoint).p_fake, abs=0.01)
