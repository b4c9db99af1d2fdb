"""Training forgeries and wear, on drawn faces."""

import cv2
import numpy as np
import pytest

from tellframe.datamodules.faces.quality import sharpness
from tellframe.datamodules.forgeries.kinds import KINDS, Face, Material, forge
from tellframe.datamodules.forgeries.overlays import OVERLAYS, overlay
from tellframe.datamodules.forgeries.pixels import resize
from tellframe.datamodules.forgeries.regions import region_mask
from tellframe.datamodules.forgeries.wear import wear
from tellframe.datamodules.video.codecs import compress

SIDE = 128
LANDMARKS = (np.array([[-0.27, -0.2], [0.27, -0.2], [0, 0.1], [-0.2, 0.38], [0.2, 0.38]], np.float32) + 1) * SIDE / 2


def still(seed, count=4, landmarks=LANDMARKS):
    rng = np.random.default_rng(seed)
    picture = sum(cv2.resize(rng.uniform(15, 70, (n, n, 3)), (SIDE, SIDE)) for n in (6, 24, 96)).astype(np.uint8)
    return Face(np.repeat(picture[None], count, axis=0), np.repeat(landmarks[None], count, axis=0))


def forged(kind, seed):
    rebuilt = resize(still(98).frames, 64) if KINDS[kind].rebuilt else None
    return forge(kind, Material(still(seed), np.random.default_rng(seed), lambda: still(99, 1), rebuilt))


@pytest.mark.parametrize("kind", KINDS)
def test_a_forgery_changes_its_mask_alone_and_is_steady_over_time(kind):
    for seed in range(12):
        real, fake, mask = forged(kind, seed)
        difference = abs(fake.astype(int) - real).mean(axis=-1)
        assert not difference[mask == 0].any()
        assert difference[mask > 0.5].mean() > 1
        assert abs(np.diff(fake.astype(int), axis=0)).mean() < 0.5 * difference.mean()
        assert np.array_equal(forged(kind, seed).fake, fake)


@pytest.mark.parametrize(
    ("region", "covered", "spared"),
    [
        ("face", [0, 1, 2, 3, 4], []),
        ("mouth", [3, 4], [0, 1]),
        ("lower_face", [3, 4], [0, 1]),
        ("eyes", [0, 1], [3, 4]),
    ],
)
def test_a_mask_covers_its_region(region, covered, spared):
    x, y = LANDMARKS.astype(int).T
    for seed in range(20):
        at_landmarks = region_mask(region, LANDMARKS[None], SIDE, np.random.default_rng(seed))[0, y, x]
        assert (at_landmarks[covered] > 0.3).all() and not at_landmarks[spared].any()


def test_a_donors_face_is_moved_onto_the_landmarks_and_takes_the_light():
    donor = still(1, 1, LANDMARKS * 0.8 + [22, 4])
    for x, y in donor.landmarks[0].round().astype(int):
        donor.frames[0, y - 1 : y + 2, x - 1 : x + 2] = 0
    dim = Face(still(2).frames // 2, still(2).landmarks)
    face = Material(dim, np.random.default_rng(0), lambda: donor).lookalike()[0]
    x, y = LANDMARKS.round().astype(int).T
    assert face[y, x].max() < 15
    assert face.mean() == pytest.approx(dim.frames.mean(), rel=0.05)


def test_a_rebuilt_frame_is_not_the_softer_of_its_pair():
    def ratio(seed):
        face = still(seed, 1)
        real, fake, _ = forge(
            "rebuilt_frame", Material(face, np.random.default_rng(seed), None, resize(face.frames, 48))
        )
        return sharpness(fake[0, ..., 0]) / sharpness(real[0, ..., 0])

    assert min(map(ratio, range(10))) >= 1


@pytest.mark.parametrize("name", OVERLAYS)
def test_an_overlay_says_what_it_hides(name):
    for seed in range(5):
        frames, cover = overlay(name, face := still(seed), np.random.default_rng(seed))
        changed = (frames != face.frames).any(axis=(0, 3))
        assert changed.any() and not changed[cover == 0].any()


@pytest.mark.parametrize(("codec", "mild", "harsh"), [("h264", 18, 36), ("av1", 10, 55), ("jpeg", 2, 14)])
def test_each_codec_loses_more_at_a_higher_quantiser_and_says_nothing(codec, mild, harsh, capfd):
    frames = still(0).frames
    errors = [abs(compress(frames, codec, q).astype(int) - frames).mean() for q in (mild, harsh)]
    assert 0 < 1.1 * errors[0] < errors[1] < 15
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("side", [32, 72, 128])
def test_wear_keeps_the_shape_of_any_clip_and_repeats(side):
    face = still(0, 2)
    face = Face(resize(face.frames, side), face.landmarks * side / SIDE)
    for seed in range(40):
        (frames, in_view), (again, _) = (wear(face, 1.0, np.random.default_rng(seed)) for _ in range(2))
        assert (frames.shape, frames.dtype, in_view.shape) == (face.frames.shape, np.uint8, (side, side))
        assert np.array_equal(frames, again) and not np.array_equal(frames, face.frames)
