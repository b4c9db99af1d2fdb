"""Flow, the pyramid and clip selection."""

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from kornia.geometry.transform import build_laplacian_pyramid, pyrdown, pyrup

from tellframe.datamodules.clips.selection import calm_clip, draw
from tellframe.datamodules.faces.flow import lucas_kanade, motion
from tellframe.datamodules.pyramid import LaplacianPyramid


def texture(x, y):
    """A 64 px picture moved by exactly (x, y) pixels."""
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(64, 64)), (0, 0), 2)
    f = np.fft.fftfreq(64)
    moved = np.fft.ifft2(np.fft.fft2(noise) * np.exp(-2j * np.pi * (f * x + f[:, None] * y))).real
    return torch.from_numpy(0.5 + 0.2 * moved / noise.std()).float()


@pytest.mark.parametrize("shift", [(0.25, 0), (0, -0.5), (0.7, 0.7), (-1, 0.3)])
def test_flow_recovers_a_known_shift(shift):
    flow = lucas_kanade(torch.stack([texture(0, 0), texture(*shift)]))[0, :, 10:-10, 10:-10]
    assert flow.mean(dim=(1, 2)).tolist() == pytest.approx(shift, abs=0.1)


def test_motion_is_batched_and_is_zero_on_still_or_flat_pictures():
    clips = torch.stack([torch.stack([texture(0, 0), texture(0, 0), texture(0.5, 0)]), torch.full((3, 64, 64), 0.5)])
    assert motion(clips).flatten().tolist() == pytest.approx([0, 0.5, 0, 0], abs=0.08)


def test_motion_is_that_of_the_dense_flow():
    frames = torch.stack([texture(0, 0), texture(0.3, -0.2), texture(0.3, -0.2), texture(1, 0.4)])
    frames[2, 20:45, 10:30] = texture(0.9, 0.5)[20:45, 10:30]
    dense = lucas_kanade(frames).square().sum(dim=1).mean(dim=(1, 2)).sqrt()
    assert motion(frames).tolist() == pytest.approx(dense.tolist(), rel=0.02)


def test_the_pyramid_is_kornias():
    frames = torch.rand(2, 3, 64, 64, generator=torch.Generator().manual_seed(0))
    bands = LaplacianPyramid(64, [0, 1])(frames)
    assert torch.allclose(bands[:, :3], build_laplacian_pyramid(frames, 2)[0], atol=1e-5)
    half = pyrdown(frames)
    assert torch.allclose(bands[:, 3:], pyrup(half - pyrup(pyrdown(half))), atol=1e-5)
    assert LaplacianPyramid(64, [])(frames) is frames


def test_adaptive_selection_takes_the_median_of_the_long_enough_calm_clips():
    moves = np.full(200, 0.1)
    moves[[5, 25, 55, 100, 103, 106]] = 3  # clips of 5, 20, 30, 45, 3, 3 and 94 frames
    assert calm_clip(moves, [range(200)], 25, 0.5) == range(55, 100)


def test_a_still_video_is_not_cut_up_and_a_restless_one_gives_its_calmest_window():
    assert calm_clip(np.random.default_rng(0).uniform(0, 0.05, 90), [range(90)], 40, 0.5) == range(90)
    moves = np.full(90, 2.0)
    moves[50:60] = 1.5
    assert calm_clip(moves, [range(90)], 10, 0.5) in (range(49, 59), range(50, 60))


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 999), st.integers(1, 30), st.floats(0.05, 1))
def test_a_selected_clip_is_long_enough_and_inside_one_stretch(seed, span, zeta):
    rng = np.random.default_rng(seed)
    stretches = [range(0, 30), range(33, 90)]
    _, rows = draw([calm_clip(rng.exponential(0.3, 90), stretches, span, zeta)], span, rng)
    assert len(rows) == span
    assert any(rows[0] in stretch and rows[-1] in stretch for stretch in stretches)
