"""What training sees: balance, pairs, augmentation, self-blends and map targets."""

import shutil

import numpy as np
import pytest
import torch

from tellframe.datamodules.clips.augment import Augment
from tellframe.datamodules.clips.batch import MAP_PX, ClipBatch
from tellframe.datamodules.clips.people import forged_tracks
from tellframe.datamodules.clips.recipe import Recipe
from tellframe.datamodules.clips.sampler import BalancedSampler
from tellframe.datamodules.clips.self_blend import self_blend
from tellframe.datamodules.faces.settings import FaceSettings
from tellframe.datamodules.faces.store import FaceStore, Job
from tellframe.datamodules.index import Video
from tellframe.datamodules.sets.celebdf import CelebDF
from tellframe.datamodules.sets.drawn.actor import Actor
from tellframe.datamodules.sets.drawn.filming import forge
from tests.running import train_quickly
from tests.videos import scene, write_video

LANDMARKS = torch.tensor([[-0.27, -0.2], [0.27, -0.2], [0, 0.1], [-0.2, 0.38], [0.2, 0.38]])


def first_batch(root, **options):
    data = CelebDF(root=root, faces={"size": 64}, size=64, clip_length=4, batch_size=6, **options)
    data.setup("fit")
    return next(iter(data.train_dataloader()))


def test_classes_are_balanced_however_uneven_the_data():
    sampler = BalancedSampler([0, 1], range(2, 42), frozenset(), 0, clips=80, batch_size=8, seed=0)
    videos = np.array([draw.video for draw in sampler]).reshape(-1, 8)
    assert ((videos < 2).sum(axis=1) == 4).all()
    assert set(videos.flat) == set(range(42))


def test_clips_stream_as_uint8_and_a_pair_differs_only_where_it_is_forged(mini):
    batch = first_batch(mini, paired=True, maps=["mask"])
    assert (batch.frames.dtype, batch.frames.shape) == (torch.uint8, (6, 4, 3, 64, 64))
    assert batch.labels.tolist() == [0, 1] * 3
    difference = (batch.frames[1::2].float() - batch.frames[::2]).abs().mean(dim=2, keepdim=True)
    assert difference[batch.maps[1::2] == 0].mean() < 2.5 < 5 < difference[batch.maps[1::2] == 1].mean()
    assert not batch.maps[::2].any()


def test_the_difference_from_the_original_lies_inside_the_mask(mini):
    masks, differences = (first_batch(mini, maps=[source]).maps[1::2] for source in ("mask", "difference"))
    assert (differences * masks).sum() > 0.9 * differences.sum() > 0


@pytest.mark.parametrize("seed", range(8))
def test_maps_follow_the_frames_and_a_clip_is_augmented_as_one(seed):
    frames, maps = torch.zeros(1, 3, 3, 128, 128, dtype=torch.uint8), torch.zeros(1, 3, 1, MAP_PX, MAP_PX)
    frames[..., 44:56, 68:80], maps[..., 22:28, 34:40] = 255, 1
    batch = ClipBatch(frames, torch.ones(1), maps, LANDMARKS.expand(1, 3, 5, 2), [seed], [False])
    out = Augment(flip=True, shift=0.1, zoom=0.2, rotate_deg=30)(batch, Recipe(size=64, crop=0.7))
    assert (out.frames[0, :, :1] - out.maps[0]).abs().sum() < 0.25 * out.maps.sum()
    assert torch.equal(out.frames[0, 0], out.frames[0, 2])


def test_degradation_is_the_same_for_both_classes():
    frames = torch.randint(256, (1, 2, 3, 64, 64), dtype=torch.uint8).expand(2, -1, -1, -1, -1)
    maps = torch.zeros(2, 2, 1, MAP_PX, MAP_PX)
    batch = ClipBatch(frames, torch.tensor([0.0, 1]), maps, torch.zeros(2, 2, 5, 2), [5, 5], [False] * 2)
    out = Augment(degrade=1)(batch, Recipe(size=64)).frames
    assert torch.equal(out[0], out[1])
    assert out.diff().abs().mean() < 0.5 * (frames / 255).diff().abs().mean()


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("region", "covered"), [("face", [0, 1, 2, 3, 4]), ("mouth", [3, 4]), ("eyes", [0, 1])])
def test_a_self_blend_covers_its_region_and_is_steady_over_time(region, covered, seed):
    still = torch.nn.functional.interpolate(
        torch.rand(1, 3, 12, 12, generator=torch.Generator().manual_seed(seed)), 96, mode="bilinear"
    )
    fake, mask = self_blend(still.expand(8, -1, -1, -1), LANDMARKS.expand(8, 5, 2), seed, region)
    x, y = ((LANDMARKS + 1) * 48).long().T
    assert set(covered) <= set((mask[0, 0, y, x] > 0.3).nonzero().flatten().tolist())
    assert region == "face" or mask[0, 0, y, x][0 if region == "mouth" else 4] == 0
    assert 0 < fake.diff(dim=0).abs().mean() < 0.3 * (fake - still).abs().mean()


def test_a_detector_trains_from_real_videos_alone(mini, tmp_path):
    shutil.copytree(mini / "Celeb-real", tmp_path / "data" / "real")
    results = train_quickly(tmp_path / "data", tmp_path / "run", "data=folder", "data.self_blend=1")
    assert results["val/fake_videos"] == results["val/real_videos"] > 0
    assert results["test/video_auc"] is None


def test_only_the_forged_one_of_two_people_counts_as_fake(tmp_path):
    real = list(scene(10, lambda _: [(1, (100, 105), 130), (2, (300, 105), 80)]))
    fake = [image.copy() for image in real]
    for index, canvas in enumerate(fake):
        forge(canvas, Actor(2), Actor(3), index / 30, (300, 105), 80)
    padded = [np.pad(image, ((0, 0), (0, 8), (0, 0)), "edge") for image in real]  # as tools do to a fake's size
    job = Job(write_video(tmp_path / "fake.mp4", fake), write_video(tmp_path / "real.mp4", padded))
    store = FaceStore(tmp_path / "store", FaceSettings(size=64))
    stored = store.add(job)
    video = Video("fake", job.video, 1, "source")
    assert [stored.entry.tracks[number].points[0, 0, 0] > 200 for number in forged_tracks(stored, video)] == [True]
    assert forged_tracks(store.add(Job(job.video)), video) == []


def test_a_test_video_is_never_paired_into_training(mini, tmp_path):
    root = shutil.copytree(mini, tmp_path / "data")
    listing = root / "List_of_testing_videos.txt"
    listing.write_text("".join(line for line in listing.read_text().splitlines(True) if line.startswith("1")))
    data = CelebDF(root=root, paired=True)
    originals = {video.original for split in ("train", "val") for video in data.splits[split]}
    assert len(originals) > 1 and not originals & {video.path for video in data.splits["test"]}
