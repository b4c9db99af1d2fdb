"""Damaged files. Set TELLFRAME_CORRUPTIONS to try more of them."""

import os

import numpy as np

from tellframe import detect_all
from tests.footage import drawn, talking


def corrupted(data, rng):
    data, place, length = bytearray(data), int(rng.integers(len(data))), int(rng.integers(1, 3000))
    match rng.integers(6):
        case 0:
            del data[place:]
        case 1:
            del data[place : place + length]
        case 2:
            data[place : place + length] = rng.bytes(length)
        case 3:
            data[place : place + length] = bytes(length)
        case kind:  # single bytes, in the index or anywhere
            start = data.index(b"moov") if kind == 4 else 0
            for at in rng.integers(start, len(data), rng.integers(1, 20)):
                data[at] = rng.integers(256)
    return data


def test_every_corruption_of_a_real_video_gets_an_answer_and_none_is_called_fake(demo_checkpoint, tmp_path):
    data = drawn(tmp_path / "whole.mp4", talking(40, 32)).read_bytes()
    files = [tmp_path / f"{seed}.mp4" for seed in range(int(os.environ.get("TELLFRAME_CORRUPTIONS", 24)))]
    for seed, file in enumerate(files):
        file.write_bytes(corrupted(data, np.random.default_rng(seed)))
    whole, *answers = detect_all([tmp_path / "whole.mp4", *files], demo_checkpoint)
    assert whole.verdict == "real"
    assert [answer.video for answer in answers] == list(map(str, files))
    faults = ("reading it failed", "crashed", "gave no frame")
    assert not [(a.video, a.reason) for a in answers if a.verdict == "fake" or any(f in a.reason for f in faults)]
    assert {"error", "real"} <= {answer.verdict for answer in answers}
