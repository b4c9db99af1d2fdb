import os
import shutil

import cv2
from PIL import Image

from tellframe.datamodules.video import finding
from tellframe.datamodules.video.finding import find_videos, scan_folder
from tests.videos import numbered, write_numbered


def test_a_scan_goes_by_content_and_says_what_it_passed_over(tmp_path, monkeypatch):
    monkeypatch.setattr(finding.log, "warning", (said := []).append)
    for name, suffix in (("download", "mp4"), ("clip.v2", "mkv"), ("capture.dat", "ts"), ("photo.jpg", "avi")):
        write_numbered(tmp_path / f"a.{suffix}", stamps=range(3)).rename(tmp_path / name)
    (tmp_path / "raw.y4m").write_bytes(b"YUV4MPEG2 W32 H32 F25:1\n" + (b"FRAME\n" + b"x" * 1536) * 2)
    first, second = (Image.fromarray(numbered(number)) for number in (1, 2))
    first.save(tmp_path / "moving.gif", append_images=[second])
    first.save(tmp_path / "still.gif")
    first.save(tmp_path / "still.avif")
    first.save(tmp_path / "picture", "png")
    shutil.copy(tmp_path / "download", tmp_path / ".hidden.mp4")
    (tmp_path / "broken.mp4").touch()
    (tmp_path / "notes\x1b.txt").write_text("text")
    (tmp_path / "playlist").write_text("ffconcat version 1.0\nfile download\n")
    (tmp_path / "result.json").write_text('{"mine": 1}')
    (tmp_path / "zeros").write_bytes(bytes(5000))
    os.mkfifo(tmp_path / "pipe")
    found = [path.name for path in scan_folder(tmp_path)]
    assert found == ["broken.mp4", "capture.dat", "clip.v2", "download", "moving.gif", "photo.jpg", "raw.y4m"]
    assert [line.removeprefix(f"Passed over in {tmp_path} ") for line in said] == [
        "(a still picture): still.avif, still.gif",
        "(cannot be opened): pipe",
        "(hidden): .hidden.mp4",
        "(not a video): picture, playlist, zeros, notes\\x1b.txt, result.json",
    ]
    assert find_videos(tmp_path) == [tmp_path / "broken.mp4"]


def test_frames_text_and_named_videos_are_not_given_to_ffmpeg(tmp_path, monkeypatch):
    monkeypatch.delattr(finding, "open_local")
    for suffix in ("png", "jpg"):
        cv2.imwrite(tmp_path / f"0.{suffix}", numbered(0))
    (tmp_path / "0.json").write_text("{}")
    video = write_numbered(tmp_path / "0.mp4", stamps=range(2))
    assert scan_folder(tmp_path) == [video]
