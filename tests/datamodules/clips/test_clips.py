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
from tellframe.datamodules.errors import TellframeError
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
    batch = ClipBatch(frames, torch.ones(1), maps, LANDMARKS.expand(1, 3, 5, 2), [seed])
    out = Recipe(size=64, crop=0.7).as_input(Augment(flip=True, shift=0.1, zoom=0.2, rotate_deg=30)(batch))
    assert (out.frames[0, :, :1] - out.maps[0]).abs().sum() < 0.25 * out.maps.sum()
    assert torch.equal(out.frames[0, 0], out.frames[0, 2])


def test_a_forged_pair_is_worn_alike_and_differs_inside_its_map(mini):
    forgeries = {"self_blend": 1, "swap": 1, "decoder": 1, "mouth": 1}
    plain, worn = (first_batch(mini, self_blend=1, forgeries=forgeries, augment={"degrade": d}) for d in (0, 0.6))
    assert worn.labels.tolist() == [0, 1] * 3 and not worn.maps[::2].any()
    difference = (worn.frames[1::2].float() - worn.frames[::2]).abs().mean(dim=2, keepdim=True)
    outside = difference[plain.maps[1::2] == 0].mean()
    assert outside < 0.5 * difference[worn.maps[1::2] > 0.9].mean()
    assert outside < 0.3 * (worn.frames.float() - plain.frames).abs().mean()


@pytest.mark.parametrize("forgeries", [{"swop": 1}, {"swap": 0}, {"swap": -1, "mouth": 2}])
def test_wrong_forgeries_are_refused(mini, forgeries):
    with pytest.raises(TellframeError, match=r"data\.forgeries"):
        CelebDF(mini, forgeries=forgeries)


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
