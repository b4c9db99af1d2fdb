from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tellframe.datamodules.errors import VideoError
from tellframe.datamodules.video import reader as video
from tellframe.datamodules.video.finding import find_videos
from tellframe.datamodules.video.frame import affine, sample
from tellframe.datamodules.video.reader import VideoReader
from tests.videos import COLOUR, number_of, numbered, write_numbered

FORMATS = {
    "open-gop-h264.mp4": {"options": {"x264-params": "open-gop=1:keyint=8:bframes=3"}},
    "hevc-10-bit.mp4": {"codec": "libx265", "pix_fmt": "yuv420p10le", "options": {"x265-params": "log-level=none"}},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"deadline": "realtime"}},
    "odd-width.webm": {"codec": "libvpx-vp9", "width": 255, "options": {"deadline": "realtime"}},
    "b-frames.avi": {"codec": "mpeg4", "options": {"bf": "2"}},
    "h264.avi": {},
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p", "full_range": True},
    "mpeg1.mpg": {"codec": "mpeg1video"},
    "stream.ts": {},
    "raw.y4m": {"codec": "wrapped_avframe"},
    "bt709.mp4": {"bt709": True},
    "bt709-10-bit.mkv": {"bt709": True, "pix_fmt": "yuv420p10le"},
    "full-range.mp4": {"full_range": True},
    "full-range-10-bit.mp4": {"full_range": True, "pix_fmt": "yuv420p10le"},
    "rgb.mkv": {"codec": "libx264rgb", "pix_fmt": "rgb24"},
    "late-start.mkv": {"stamps": range(750_000, 750_030)},
    "clock-wraps.ts": {"stamps": range(2_386_070, 2_386_100)},
    "late-start.flv": {"stamps": range(750_000, 750_030)},
    "late-start.wmv": {"codec": "wmv2", "stamps": range(750_000, 750_030)},
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_frame_comes_once_in_order_on_time_and_in_the_right_colours(tmp_path, name):
    reader = VideoReader(write_numbered(tmp_path / name, **FORMATS[name]))
    frames = list(reader)
    assert [number_of(frame.rgb()) for frame in frames] == list(range(30))
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(30) / 25, abs=0.041 if "avi" in name else 2e-3)
    assert frames[-1].rgb()[100, 100].tolist() == pytest.approx(COLOUR, abs=3)
    assert not reader.damage
    assert not reader.adjusted


def test_grey_video_is_grey(tmp_path):
    *_, last = VideoReader(write_numbered(tmp_path / "grey.mkv", "ffv1", "gray"))
    assert number_of(last.rgb()) == 29
    assert last.rgb()[100, 100].tolist() == pytest.approx([140] * 3, abs=3)


@pytest.mark.parametrize(("rotation", "mirror"), [(90, False), (180, False), (-90, False), (0, True)])
def test_a_turned_video_is_shown_as_a_player_shows_it(tmp_path, rotation, mirror):
    *_, last = VideoReader(write_numbered(tmp_path / "turned.mp4", rotation=rotation, mirror=mirror))
    wanted = np.rot90(numbered(29), rotation // 90)[:, :: -1 if mirror else 1]
    assert np.abs(last.rgb().astype(int) - wanted).mean() < 3


def test_non_square_pixels_are_stretched(tmp_path):
    *_, last = VideoReader(write_numbered(tmp_path / "wide.mp4", pixel_aspect=Fraction(3, 2)))
    assert last.rgb().shape == (128, 384, 3)
    assert number_of(last.rgb()) == 29


def test_times_come_from_the_stamps_at_a_variable_rate(tmp_path):
    stamps = [*range(10), *range(10, 70, 3)]
    frames = VideoReader(write_numbered(tmp_path / "variable.mp4", stamps=stamps))
    assert [frame.time_s for frame in frames] == pytest.approx(np.array(stamps) / 25)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_a_cut_off_file_gives_what_it_has_and_says_so(tmp_path, suffix):
    path = write_numbered(tmp_path / f"cut{suffix}", stamps=range(200), options={"bf": "0"})
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    reader = VideoReader(path)
    numbers = [number_of(frame.rgb()) for frame in reader]
    assert 20 < len(numbers) < 200
    assert numbers == list(range(len(numbers)))
    assert "damaged" in reader.damage


def write_sound(path):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("aac", rate=8000)
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 4096), np.float32), "fltp", "mono")
        frame.sample_rate = 8000
        container.mux([*stream.encode(frame), *stream.encode()])


def write_playlist(path):
    write_numbered(path.with_name("other.mp4"))
    path.write_text("ffconcat version 1.0\nfile other.mp4\n")


@pytest.mark.parametrize(
    ("make", "status"),
    [
        (lambda path: None, "missing"),
        (lambda path: path.touch(), "empty"),
        (lambda path: path.write_text("not a video " * 99), "unreadable"),
        (write_playlist, "unreadable"),
        (write_sound, "no_video"),
        (lambda path: write_numbered(path, width=8200, stamps=[0]), "too_large"),
        (lambda path: write_numbered(path, stamps=[0, 25 * (video.MAX_LENGTH_S + 60)]), "too_long"),
    ],
)
def test_what_is_not_a_usable_video_gets_a_status(tmp_path, make, status):
    make(tmp_path / "bad.mp4")
    with pytest.raises(VideoError) as caught:
        list(VideoReader(tmp_path / "bad.mp4"))
    assert caught.value.status == status


def test_seeded_corruptions_give_frames_or_a_status(tmp_path):
    whole = np.frombuffer(write_numbered(tmp_path / "whole.mp4").read_bytes(), np.uint8)
    outcomes = set()
    for seed in range(300):
        rng, damaged = np.random.default_rng(seed), whole.copy()
        damaged[rng.integers(len(whole), size=4)] = rng.integers(256, size=4)
        (tmp_path / "damaged.mp4").write_bytes(damaged[: rng.integers(len(whole)) if seed % 3 == 0 else None])
        try:
            times = [frame.time_s for frame in VideoReader(tmp_path / "damaged.mp4") if frame.rgb((8, 8)).size]
            assert times == sorted(set(times))
            outcomes.add("frames")
        except VideoError as error:
            outcomes.add(error.status)
    assert {"frames", "unreadable"} <= outcomes


def test_the_awkward_samples(samples):
    folder = samples.parent / "awkward-videos"
    wanted = {"trimmed": range(9, 90), "cut-off": range(48)}
    assert len(find_videos(folder)) == 9
    for path in find_videos(folder):
        reader = VideoReader(path)
        frames = list(reader)
        images = [np.rot90(frame.rgb(), -1 if path.stem == "rotated" else 0) for frame in frames]
        assert [number_of(image) for image in images] == list(wanted.get(path.stem, range(90))), path
        assert images[-1][100, 100].tolist() == pytest.approx(COLOUR, abs=3)
        assert frames[0].time_s == 0
        assert bool(reader.damage) == (path.stem == "cut-off")


def test_hidden_files_are_skipped_and_a_loop_of_links_is_walked_once(tmp_path):
    (tmp_path / "é b").mkdir()
    for name in ("é b/A.MP4", "._A.mp4", "notes.txt"):
        (tmp_path / name).touch()
    (tmp_path / "é b" / "loop").symlink_to(tmp_path)
    assert find_videos(tmp_path) == [tmp_path / "é b" / "A.MP4"]


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.floats(0.5, 9), st.floats(30, 60), st.floats(30, 60))
def test_resampling_at_any_zoom_lands_where_the_matrix_points(scale, x, y):
    ramp = np.dstack(np.meshgrid(np.arange(256) + 0.5, np.arange(256) + 0.5)).astype(np.float32)
    got = sample(ramp, affine(scale, scale, x, y), (16, 16))
    assert got[5, 9].tolist() == pytest.approx([x + 9.5 * scale, y + 5.5 * scale], abs=0.15)
