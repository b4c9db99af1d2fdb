"""Files that show the right picture only after more than decoding."""

from fractions import Fraction

import av
import numpy as np
import pytest
from av.stream import Disposition

from tellframe.datamodules.faces.extract import extract_faces
from tellframe.datamodules.faces.mtcnn import scan
from tellframe.datamodules.faces.settings import FaceSettings
from tellframe.datamodules.sets.drawn.dataset import is_generated
from tellframe.datamodules.video.header import read_header
from tellframe.datamodules.video.reader import VideoReader
from tellframe.datamodules.video.rewriter import rewrite_video
from tests.videos import (
    HLG,
    PQ,
    hdr_signal,
    number_of,
    numbered,
    scene,
    write_joined,
    write_numbered,
    write_pictures,
)

SWATCHES = np.array([(0, 0, 0), (30, 30, 30), (128, 128, 128), (200, 150, 125), (90, 60, 45), (80, 110, 160)], np.uint8)
CHART = np.tile(SWATCHES.repeat(16, axis=0), (16, 1, 1))
INTERLACED = {"x264-params": "tff=1"}


def pictures(path):
    return np.stack([frame.rgb() for frame in VideoReader(path)]).astype(int)


def rewritten(path):
    rewrite_video(path, out := path.with_name("out.mp4"), lambda frames: (frame.rgb() for frame in frames))
    return out


@pytest.mark.parametrize("transfer", [PQ, HLG])
def test_hdr_has_the_colours_that_it_was_made_from(tmp_path, transfer):
    path = write_pictures(tmp_path / "hdr.mp4", [hdr_signal(CHART, transfer)] * 3, transfer)
    shown = pictures(path)
    assert len(shown) == 3
    assert np.abs(shown[:, 8, 8::16] - SWATCHES).max() <= 4
    # A copy that kept the HDR tags would be tone-mapped a second time.
    assert np.abs(pictures(rewritten(path)) - shown)[:, 8, 8::16].max() <= 3


@pytest.mark.parametrize("transfer", [PQ, HLG])
def test_highlights_are_rolled_off_and_not_clipped(tmp_path, transfer):
    whites = [hdr_signal(np.full((16, 16, 3), 255), transfer, nits) for nits in (150, 203, 300, 1000)]
    levels = pictures(write_pictures(tmp_path / "bright.mp4", whites, transfer))[:, 8, 8, 1]
    assert levels[0] == pytest.approx(225, abs=2)
    assert np.diff(levels).min() >= 3


def moving_bar(step):
    image = np.full((96, 192, 3), 40, np.uint8)
    image[:, 4 * step : 4 * step + 30] = 220
    return image


@pytest.mark.parametrize(("name", "flag"), [("pictures.ts", INTERLACED), ("container.mkv", {"field_order": "tt"})])
def test_interlaced_video_loses_its_combing(tmp_path, name, flag):
    woven = [moving_bar(step) for step in range(0, 24, 2)]
    for number, image in enumerate(woven):
        image[1::2] = moving_bar(2 * number + 1)[1::2]
    path = write_pictures(tmp_path / name, woven, **flag)
    assert np.abs(pictures(path) - [moving_bar(step) for step in range(0, 24, 2)]).mean() < 1  # 3.75 when combed
    assert [frame.time_s for frame in VideoReader(path)] == pytest.approx(np.arange(12) / 25)


def test_progressive_video_that_is_flagged_as_interlaced_is_left_alone(tmp_path):
    texture = np.random.default_rng(0).integers(256, size=(32, 80, 1), dtype=np.uint8).repeat(3, 0).repeat(3, 1)
    images = [texture[:, 4 * step : 4 * step + 192].repeat(3, 2) for step in range(8)]
    path = write_pictures(tmp_path / "flagged.ts", images, **INTERLACED)
    with av.open(str(path)) as container:
        assert next(container.decode(video=0)).interlaced_frame
    assert np.abs(pictures(path) - images).mean() < 2


@pytest.mark.parametrize("suffix", [".mkv", ".mp4", ".ts"])
@pytest.mark.parametrize(("stamps", "width"), [([0], 512), ([0, 10, 20], 512), (range(30), 64)])
def test_a_thumbnail_or_a_preview_is_not_taken_for_the_video(tmp_path, suffix, stamps, width):
    with av.open(str(path := tmp_path / f"two{suffix}"), "w") as container:
        streams = [container.add_stream("libx264", rate=25, options={"preset": "ultrafast"}) for _ in range(2)]
        for stream, wide in zip(streams, (width, 256), strict=True):
            stream.cctx.width, stream.cctx.height = wide, 128
            stream.disposition = Disposition.default if wide != 256 or width == 64 else Disposition(0)
        for stream, numbers in zip(streams, (stamps, range(30)), strict=True):
            for number in numbers:
                frame = av.VideoFrame.from_ndarray(numbered(number, stream.cctx.width), "rgb24")
                frame = frame.reformat(format="yuv420p", threads=1)
                frame.pts, frame.time_base = number, Fraction(1, 25)
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
    assert [(frame.width, number_of(frame.rgb())) for frame in VideoReader(path)] == [(256, n) for n in range(30)]
    assert read_header(path).width == 256


def test_a_late_start_is_no_part_of_the_length(tmp_path):
    path = write_numbered(tmp_path / "late.mkv", stamps=range(750_000, 750_200), options={"bf": "0"})
    assert read_header(path).frames == 200
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    reader = VideoReader(path)
    assert len(list(reader)) < 200
    assert reader.damage.endswith("of 8.0 s")


def test_a_short_delay_is_not_taken_off_an_mp4s_length(tmp_path):
    path = write_numbered(tmp_path / "delayed.mp4", stamps=range(25, 75), options={"bf": "0"})
    assert read_header(path).length_s == pytest.approx(2)


@pytest.mark.parametrize(
    ("width", "pixel_aspect", "shown"),
    [(64, 1, (64, 128)), (512, 1, (256, 64)), (256, Fraction(1, 2), (128, 128))],
)
def test_a_picture_of_another_shape_is_fitted_between_black_bars(tmp_path, width, pixel_aspect, shown):
    parts = [
        ([np.full((128, wide, 3), 200, np.uint8)] * 10, ratio) for wide, ratio in ((256, 1), (width, pixel_aspect))
    ]
    lit = pictures(write_joined(tmp_path / "joined.ts", *parts, parts[0]))[..., 1] > 100
    sizes = [(image.any(axis=0).sum(), image.any(axis=1).sum()) for image in lit]
    assert sizes == [(256, 128)] * 10 + [shown] * 10 + [(256, 128)] * 10
    assert lit[:, 64, 128].all()


@pytest.mark.parametrize("reshaped", [False, True])
def test_black_bars_do_not_hide_a_face(tmp_path, reshaped):
    (image,) = scene(1, lambda _: [(1, (128, 80), 80)], size=(256, 160))
    rows, grey = (8, 10) if reshaped else (400, 0)  # past a reshaped picture, its dark edge is repeated
    image = np.pad(image, ((rows, rows), (0, 0), (0, 0)), constant_values=grey)
    parts = [([np.zeros((960, 256, 3), np.uint8)], 1), ([image], 1)]
    *_, frame = VideoReader(write_joined(tmp_path / "bars.ts", *parts))
    assert [box.mean(axis=0) for box in scan(frame, 40, [])] == [pytest.approx((128, 480), abs=15)]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
def test_tags_that_are_not_utf8_do_no_harm(tmp_path, suffix):
    with av.open(str(path := tmp_path / f"tagged{suffix}"), "w") as container:
        video, sound = container.add_stream("mpeg4", rate=25), container.add_stream("aac", rate=8000)
        video.cctx.width, video.cctx.height = 256, 128
        for tagged in (container, video, sound):
            tagged.metadata.update(comment="caf?", title="caf?", handler_name="caf?")
        samples = av.AudioFrame.from_ndarray(np.zeros((1, 4096), np.float32), "fltp", "mono")
        samples.sample_rate, samples.pts = 8000, 0
        picture = av.VideoFrame.from_ndarray(numbered(7), "rgb24").reformat(format="yuv420p", threads=1)
        container.mux([*video.encode(picture), *video.encode(), *sound.encode(samples), *sound.encode()])
    data = path.read_bytes()
    assert b"caf?" in data
    path.write_bytes(data.replace(b"caf?", "café".encode("cp1252")))
    assert read_header(path).width == 256
    assert not is_generated(path)
    assert number_of(pictures(rewritten(path))[0]) == 7


@pytest.mark.parametrize("second_start_s", [10, 30_000])
def test_time_runs_on_where_transport_streams_were_joined(tmp_path, second_start_s):
    path, data = tmp_path / "joined.ts", b""
    for start_s in (10, second_start_s):
        with av.open(str(path), "w") as container:
            video, sound = container.add_stream("libx264", rate=25), container.add_stream("aac", rate=48_000)
            video.cctx.width, video.cctx.height = 256, 128
            for number in range(25):
                picture = av.VideoFrame.from_ndarray(numbered(number), "rgb24").reformat(format="yuv420p", threads=1)
                samples = av.AudioFrame.from_ndarray(np.zeros((2, 1920), np.float32), "fltp", "stereo")
                picture.pts = 25 * start_s + number
                samples.sample_rate, samples.pts = 48_000, 1920 * picture.pts
                container.mux([*video.encode(picture), *sound.encode(samples)])
            container.mux([*video.encode(), *sound.encode()])
        data += path.read_bytes()
    path.write_bytes(data)
    reader = VideoReader(path)
    assert [frame.time_s for frame in reader] == pytest.approx(np.arange(50) / 25)
    assert not reader.damage
    with av.open(str(rewritten(path))) as container:
        lengths_s = [float(stream.duration * stream.time_base) for stream in container.streams]
    assert lengths_s == pytest.approx([2, 2], abs=0.1)


def test_a_packet_lost_from_a_transport_stream_is_damage(tmp_path):
    noise = np.random.default_rng(0).integers(256, size=(20, 64, 64, 3), dtype=np.uint8)
    data = (path := write_pictures(tmp_path / "lossy.ts", noise, g="10", sc_threshold="0")).read_bytes()
    lost = len(data) // 188 // 4 * 188
    path.write_bytes(data[:lost] + data[lost + 188 :])
    reader = VideoReader(path)
    assert list(reader)
    assert "damaged" in reader.damage


def test_the_failing_input_that_changes_shape_has_one_track_for_each_face(samples, tmp_path):
    entry = extract_faces(samples.parent / "failing-inputs" / "shape-changes.ts", tmp_path, FaceSettings(size=64))
    assert [track.frames.tolist() for track in entry.tracks] == [list(range(50)), list(range(50, 110))]
    assert not entry.damage
