"""Caricatures of a pattern whose motion, box and map are known."""

import tracemalloc
from contextlib import closing
from itertools import islice

import cv2
import numpy as np
import pytest
import torch
from torch import nn

from tellframe.datamodules.clips.recipe import Recipe
from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.faces.crops import CropWriter
from tellframe.datamodules.faces.entry import StoreEntry, Track
from tellframe.datamodules.faces.settings import FaceSettings
from tellframe.datamodules.video.frame import affine
from tellframe.datamodules.video.reader import VideoReader
from tellframe.datamodules.video.writer import VideoWriter
from tellframe.explain.caricature import caricature_frames, soft_gate, write_caricature
from tellframe.inference.checkpoint import Checkpoint
from tellframe.inference.scored_video import ScoredVideo
from tellframe.models.network import Network
from tests.models.test_magnifier import measure_shift, relative_error

FACES = FaceSettings(size=64)
STEP = np.array([0.3, -0.2])


class Painted(Network):
    """Its map is 1 between the given shares of the width."""

    def __init__(self, left=0.0, right=1.0, window=1):
        super().__init__()
        self.window, self.heat = window, nn.Parameter(torch.zeros(1, 1, 64, 64), requires_grad=False)
        self.heat[..., round(64 * left) : round(64 * right)] = 1

    def maps(self, frames):
        return self.heat.expand(len(frames), -1, -1, -1)


def detector(network=None, **recipe):
    return Checkpoint(None, network or Painted(), Recipe(FACES, 64, **recipe), 1, None, None, {})


def drifting(folder, frames=3, side=200, step=STEP, box=None, stretches=None):
    """A pattern that moves by `step` pixels a frame. `box(index)` is its crop matrix."""
    box = box or (lambda _: affine(0.8 * side / 64, 0.8 * side / 64, 0.1 * side, 0.1 * side))
    fy, fx = np.meshgrid(*[np.fft.fftfreq(side)] * 2, indexing="ij")
    spectrum = np.fft.fft2(np.random.default_rng(0).normal(size=(side, side))) * np.exp(-side * (fx**2 + fy**2))
    folder.mkdir(exist_ok=True)
    with VideoWriter(folder / "in.mp4", side, side, qp="0", preset="ultrafast") as writer:
        for index in range(frames):
            grey = np.fft.ifft2(spectrum * np.exp(-2j * np.pi * index * (fx * step[0] + fy * step[1]))).real
            writer.write(cv2.merge([cv2.convertScaleAbs(grey, alpha=25 / grey.std(), beta=128)] * 3))
    with closing(CropWriter(folder / "track0", FACES)) as crops:
        for frame in VideoReader(folder / "in.mp4"):
            crops.write(frame.crop(box(frame.index), (64, 64)))
    rows, unused = np.arange(frames), np.zeros(frames)
    matrices, stretches = np.stack([box(row) for row in rows]), np.array(stretches or [(0, frames)])
    Track(folder / "track0", rows, rows / 30, unused, matrices, unused, unused, stretches).save()
    return ScoredVideo(folder / "in.mp4", StoreEntry(folder, frames=frames, track_count=1), [])


def pictures(scored_video, checkpoint=None, tracks=(0,), alpha=10):
    frames = list(VideoReader(scored_video.video))
    drawn = caricature_frames(checkpoint or detector(), scored_video, tracks, iter(frames), alpha)
    return np.stack([frame.rgb() for frame in frames]), np.stack(list(drawn))


def shift_between(first, second):
    third = len(first) // 3
    middles = (torch.from_numpy(p[third:-third, third:-third]).permute(2, 0, 1)[None] for p in (first, second))
    return measure_shift(*middles, margin=8)


@pytest.mark.parametrize("side", [150, 320, 700])
def test_subpixel_motion_comes_out_alpha_times_larger_in_the_written_video(tmp_path, side):
    def box(index):  # it is tilted, and jumps about
        tilt = np.vstack([cv2.getRotationMatrix2D((side / 2, side / 2), 25, 1), [0, 0, 1]])
        return tilt @ affine(0.8 * side / 64, 0.8 * side / 64, 0.1 * side + 2 * (index % 2), 0.1 * side)

    scored_video = drifting(tmp_path, side=side, box=box)
    originals = [frame.rgb() for frame in VideoReader(scored_video.video)]
    for alpha in (2, 5, 10):
        write_caricature(detector(), scored_video, tmp_path / "out.mp4", [0], alpha)
        for previous, frame in zip(originals[:-1], islice(VideoReader(tmp_path / "out.mp4"), 1, None), strict=True):
            assert relative_error(shift_between(previous, frame.rgb()), alpha * STEP) < 0.25, alpha


def test_a_moving_box_on_a_still_picture_changes_nothing(tmp_path):
    scored_video = drifting(tmp_path, step=(0, 0), box=lambda index: affine(2, 2, 10 + 1.3 * index, 20))
    assert np.array_equal(*pictures(scored_video))


def test_alpha_1_an_empty_map_or_no_tracks_change_nothing(tmp_path):
    scored_video = drifting(tmp_path)
    assert not np.array_equal(*pictures(scored_video))
    assert np.array_equal(*pictures(scored_video, detector(Painted(0, 0))))
    (tmp_path / "track0" / "0.mp4").unlink()  # the other two need no maps
    assert np.array_equal(*pictures(scored_video, alpha=1))
    assert np.array_equal(*pictures(scored_video, tracks=[]))


@pytest.mark.parametrize(
    ("crop", "corner", "columns", "rows"),
    [(1, 20, (60, 100), (20, 180)), (0.5, 20, (80, 100), (60, 140)), (1, -60, (0, 20), (0, 100))],
)
def test_pixels_outside_the_map_are_untouched(tmp_path, crop, corner, columns, rows):
    scored_video = drifting(tmp_path, box=lambda _: affine(2.5, 2.5, corner, corner))
    before, after = pictures(scored_video, detector(Painted(0.25, 0.5), crop=crop))
    _, ys, xs, _ = np.nonzero(before != after)
    for changed, (low, high) in ((xs, columns), (ys, rows)):
        assert low - 2 <= changed.min() < low + 6  # resizing spreads the map by up to half of one of its cells
        assert high - 6 < changed.max() < high + 2


def test_gates_are_soft_and_closed_where_the_map_is_cold():
    rng = np.random.default_rng(0)
    for cells in (2, 7, 32):
        heat = cv2.resize(np.float32(rng.random((cells, cells)) > 0.4), (256, 256), interpolation=cv2.INTER_NEAREST)
        gate = soft_gate(heat)
        assert 0 < gate.max() <= 1 + 1e-6
        assert not gate[heat == 0].any()
        assert not gate[[0, -1]].any()
        assert max(np.abs(np.diff(gate, axis=axis)).max() for axis in (0, 1)) < 0.1  # a 10 px shift cannot fold


@pytest.mark.parametrize(("window", "frame_step"), [(1, 1), (1, 8), (4, 2), (40, 1)])
def test_all_of_a_stretch_is_distorted_but_its_first_frame(tmp_path, window, frame_step):
    scored_video = drifting(tmp_path, frames=26, side=96, stretches=[(1, 20), (20, 21), (21, 24)])
    before, after = pictures(scored_video, detector(Painted(window=window), frame_step=frame_step))
    assert np.flatnonzero((before != after).any(axis=(1, 2, 3))).tolist() == [*range(2, 20), 22, 23]


def test_memory_stays_flat_with_length(tmp_path):
    def peak(frames):
        scored_video = drifting(tmp_path / str(frames), frames, side=128)
        tracemalloc.start()
        write_caricature(detector(), scored_video, tmp_path / "out.mp4", [0])
        _, highest = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return highest

    assert peak(120) - peak(20) < 20 * 128 * 128 * 3


def test_a_failed_run_keeps_the_old_file_and_leaves_no_other(tmp_path):
    class Failing(Painted):
        calls = 0

        def maps(self, frames):
            self.calls += 1
            if self.calls > 2:
                raise KeyboardInterrupt
            return super().maps(frames)

    scored_video, out = drifting(tmp_path, frames=20, side=96), tmp_path / "results" / "out.mp4"
    out.parent.mkdir()
    out.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_caricature(detector(Failing()), scored_video, out, [0])
    assert list(out.parent.iterdir()) == [out]
    assert out.read_text() == "old"
    with pytest.raises(TellframeError, match="same file"):
        write_caricature(detector(), scored_video, scored_video.video, [0])
