from fractions import Fraction
from itertools import islice

import av
import numpy as np
import pytest

from tellframe.datamodules.errors import VideoError
from tellframe.datamodules.video.reader import VideoReader
from tellframe.datamodules.video.rewriter import rewrite_video
from tests.videos import COLOUR, number_of, numbered, write_numbered

BEEP_S = 0.6


def unchanged(frames):
    return (frame.rgb() for frame in frames)


def write_with_sound(path, codec, images, start_s=0.0, sound_lead_s=0.0, rate=48_000, layout="stereo"):
    """25 frames a second. The sound is silent until BEEP_S after the first frame."""
    with av.open(str(path), "w") as container:
        video = container.add_stream("libx264", rate=25, options={"preset": "ultrafast", "crf": "16"})
        video.cctx.height, video.cctx.width = images[0].shape[:2]
        audio = container.add_stream(codec, rate=rate, layout=layout)
        times = np.arange(round(-sound_lead_s * rate), len(images) * rate // 25) / rate
        wave = np.float32(0.5 * np.sin(2 * np.pi * 440 * times) * (times >= BEEP_S))
        samples = av.AudioFrame.from_ndarray(np.tile(wave, (audio.cctx.channels, 1)), "fltp", layout)
        samples.rate, samples.time_base, samples.pts = rate, Fraction(1, rate), round((start_s - sound_lead_s) * rate)
        packets = [*audio.encode(samples), *audio.encode()]
        for number, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(image, "rgb24")
            frame.pts, frame.time_base = number + round(25 * start_s), Fraction(1, 25)
            packets += video.encode(frame)
        container.mux(sorted([*packets, *video.encode()], key=lambda packet: packet.dts * packet.time_base))
    return path


def sound_packets(path):
    with av.open(str(path)) as container:
        return [bytes(packet) for packet in container.demux(audio=0) if packet.size]


def loud_span_s(path):
    """When the tone starts and ends, counted from the first picture."""
    reader = VideoReader(path)
    next(iter(reader))
    with av.open(str(path)) as container:
        loud = [f.time + np.flatnonzero(abs(f.to_ndarray()[0]) > 0.1) / f.rate for f in container.decode(audio=0)]
    return np.concatenate(loud)[[0, -1]] - reader.start_s


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("variable.mp4", {"stamps": [*range(7, 17), *range(20, 60, 4), 61]}),
        ("rotated.mp4", {"rotation": 90}),
        ("wide pixels.mp4", {"pixel_aspect": Fraction(3, 2)}),
        ("odd.mkv", {"width": 255, "pix_fmt": "yuv444p"}),
        ("bt709.mp4", {"bt709": True}),
        ("full range.mkv", {"full_range": True}),
        ("10 bit.mkv", {"pix_fmt": "yuv420p10le"}),
        ("rgb.mkv", {"codec": "ffv1", "pix_fmt": "bgr0"}),
        ("old.avi", {"codec": "mpeg4"}),
        ("one frame.mp4", {"stamps": [0]}),
    ],
)
def test_pictures_and_their_times_are_kept(tmp_path, name, options):
    source, out = write_numbered(tmp_path / name, **options), tmp_path / "out.mp4"
    rewrite_video(source, out, unchanged)
    for before, after in zip(VideoReader(source), VideoReader(out), strict=True):
        assert after.time_s == pytest.approx(before.time_s, abs=1e-4)
        assert (after.width, after.height) == (before.width + before.width % 2, before.height)
        assert np.abs(after.rgb()[:, : before.width].astype(int) - before.rgb()).mean() < 2
    with av.open(str(out)) as container:
        stream = container.streams.video[0]
        assert (stream.cctx.name, stream.cctx.format.name) == ("h264", "yuv420p")
        assert container.duration / av.time_base == pytest.approx(before.time_s + 0.04, abs=0.002)
        assert (stream.cctx.colorspace == 1) == ("bt709" in options)
    assert out.read_bytes().index(b"moov") < out.read_bytes().index(b"mdat")


def test_an_edit_may_read_ahead_and_the_height_can_be_limited(tmp_path):
    source, out = write_numbered(tmp_path / "in.mp4", stamps=[0, 1, 5, 6, 20]), tmp_path / "out.mp4"
    rewrite_video(source, out, lambda frames: unchanged(list(frames)[::-1]), max_height=65)
    frames = list(VideoReader(out))
    assert [number_of(frame.rgb()) for frame in frames] == [4, 3, 2, 1, 0]
    assert [frame.time_s for frame in frames] == pytest.approx([0, 0.04, 0.2, 0.24, 0.8])
    assert (frames[0].width, frames[0].height) == (130, 64)
    assert frames[0].rgb()[-8, 8].tolist() == pytest.approx(COLOUR, abs=4)


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "aac", {}),
        ("a.mkv", "aac", {"start_s": 2, "sound_lead_s": 0.5}),
        ("a.mkv", "libmp3lame", {"start_s": 2, "sound_lead_s": -0.3}),
        ("a.ts", "aac", {"start_s": 5, "sound_lead_s": 0.2}),
        ("a.mov", "pcm_s16le", {"rate": 11_025, "layout": "mono"}),
        ("a.avi", "pcm_s16le", {"rate": 44_100}),
        ("a.mkv", "ac3", {"layout": "5.1(side)", "start_s": 2, "sound_lead_s": 0.5}),
        ("a.mkv", "libopus", {}),
    ],
)
def test_sound_stays_in_step(tmp_path, name, codec, options):
    source = write_with_sound(tmp_path / name, codec, [numbered(n) for n in range(30)], **options)
    out = tmp_path / "out.mp4"
    rewrite_video(source, out, unchanged)
    assert loud_span_s(source) == pytest.approx([BEEP_S, 1.2], abs=0.05)
    assert loud_span_s(out) == pytest.approx(loud_span_s(source), abs=0.03)
    with av.open(str(out)) as container:
        assert container.streams.audio[0].cctx.codec.canonical_name == ("mp3" if "mp3" in codec else "aac")
    if name == "a.mp4":
        assert sound_packets(out) == sound_packets(source)


def test_the_sound_stops_where_the_edit_does(tmp_path):
    source = write_with_sound(tmp_path / "in.mp4", "aac", [numbered(n) for n in range(50)])
    rewrite_video(source, tmp_path / "out.mp4", lambda frames: unchanged(islice(frames, 25)))
    assert loud_span_s(tmp_path / "out.mp4")[1] == pytest.approx(1, abs=0.05)


def test_a_cut_off_file_is_rewritten_as_far_as_it_goes(tmp_path):
    source = write_with_sound(tmp_path / "in.mkv", "ac3", [numbered(n) for n in range(60)])
    source.write_bytes(source.read_bytes()[: source.stat().st_size * 2 // 3])
    rewrite_video(source, tmp_path / "out.mp4", unchanged)
    assert 20 < len(list(VideoReader(tmp_path / "out.mp4"))) == len(list(VideoReader(source))) < 60


def test_a_file_that_is_no_video_is_named_and_nothing_is_written(tmp_path):
    (tmp_path / "in.mp4").write_text("words")
    with pytest.raises(VideoError, match="not a video"):
        rewrite_video(tmp_path / "in.mp4", tmp_path / "out.mp4", unchanged)
    assert not (tmp_path / "out.mp4").exists()
