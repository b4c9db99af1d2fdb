"""Several real processes on the CPU give what one gives."""

import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from lightning.fabric.plugins.environments.lightning import find_free_network_port

from tellframe.datamodules import VideoDataModule
from tellframe.datamodules.clips.sampler import BalancedSampler
from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.faces import store
from tellframe.datamodules.faces.pool import fill
from tellframe.datamodules.faces.settings import FaceSettings
from tests.jobs import SMALL, assert_same_training, command, exit_code, in_background, saved, typed, wait_for
from tests.running import evaluate_quickly, read_predictions, train_quickly

TWO = "trainer=ddp", "trainer.accelerator=cpu", "trainer.devices=2"


def test_ranks_share_out_whole_pairs_of_one_epoch():
    rng = np.random.default_rng(0)
    for seed in range(200):
        reals, fakes, batch, ranks, clips = (int(rng.integers(1, top)) for top in (6, 9, 7, 5, 60))
        data = range(reals), range(reals, reals + fakes), frozenset(range(reals, reals + fakes, 2)), 0.2
        shards = [list(BalancedSampler(*data, clips, batch, seed, rank, ranks, epoch=3)) for rank in range(ranks)]
        size = len(shards[0])
        assert {len(shard) for shard in shards} == {size} and size % batch == 0 and size * ranks >= clips
        pairs = [shard[start : start + 2] for start in range(0, size - 1, 2) for shard in shards]
        for real, fake in pairs:
            assert real.kind in ("original", "unforged") or (real.kind == "itself" and real.video < reals)
            assert fake.kind == "forged" or (fake.kind == "itself" and fake.video >= reals)
            assert real.seed == fake.seed and (real.video == fake.video) == ((real.kind, fake.kind) != ("itself",) * 2)
        alone = list(BalancedSampler(*data, 2 * len(pairs), 2, seed, epoch=3))
        assert [draw for pair in pairs for draw in pair] == alone


def test_scores_are_the_same_on_one_two_and_three_ranks(mini, tmp_path):
    """Four validation videos and seven to test make uneven shards, and two leave a rank with none."""
    run = tmp_path / "run"
    trained = train_quickly(mini, run, *SMALL, "trainer=cpu", "trainer.devices=3", "trainer.precision=bf16-mixed")
    best = run / "checkpoints" / "best.ckpt"
    alone = evaluate_quickly(best, tmp_path / "val", "data=celebdf", f"data.root={mini}", "split=val")
    assert (tmp_path / "val" / "predictions.csv").read_text() == (run / "val_predictions.csv").read_text()
    assert (trained["val/videos"], trained["val/frame_auc"]) == (4, alone["test/frame_auc"])

    for counts, layouts in (((3, 4), (1, 2, 3)), ((1, 1), (1, 3))):
        root, results = tmp_path / f"{sum(counts)}-videos", []
        for name, source, count in zip(("real", "fake"), ("Celeb-real", "Celeb-synthesis"), counts, strict=True):
            (root / name).mkdir(parents=True)
            for video in sorted((mini / source).iterdir())[:count]:
                shutil.copy(video, root / name)
        for ranks in layouts:
            out = tmp_path / f"{root.name}-on-{ranks}"
            metrics = evaluate_quickly(best, out, f"data.root={root}", "trainer=cpu", f"trainer.devices={ranks}")
            results.append((metrics, read_predictions(out)))
        assert results[0][0]["test/videos"] == len(results[0][1]) == sum(counts)
        assert all(result == results[0] for result in results)


def test_two_ranks_take_the_steps_of_one_with_twice_the_batch(mini, tmp_path):
    model = "model=timm", "model.encoder.name=test_convnext", "model.encoder.pretrained=false"  # has no batch norm
    settings = *model, "trainer.precision=32-true", "optim.name=sgd", "optim.lr=0.01", "test=false"
    train_quickly(mini, tmp_path / "one", *settings, "data.batch_size=4")
    train_quickly(mini, tmp_path / "two", *settings, "data.batch_size=2", *TWO)
    one, two = (saved(tmp_path / name)["optimizer_states"][0]["state"] for name in ("one", "two"))
    torch.testing.assert_close(one, two, rtol=1e-3, atol=1e-5)  # the momentum sums every gradient
    assert max(state["momentum_buffer"].abs().max() for state in one.values()) > 1e-2


@pytest.fixture(scope="module")
def on_two_ranks(mini, tmp_path_factory):
    run = tmp_path_factory.mktemp("two")
    train_quickly(mini, run, *SMALL, *TWO, "trainer.max_epochs=2")
    return run


def test_torchrun_goes_on_with_a_run_and_only_one_rank_speaks(on_two_ranks, mini, tmp_path):
    train_quickly(mini, tmp_path, *SMALL, *TWO)
    launcher = "-m", "torch.distributed.run", "--nproc-per-node=2", f"--master-port={find_free_network_port()}"
    settings = typed(mini, tmp_path, *TWO, "trainer.max_epochs=2", "trainer.enable_progress_bar=true")
    checkout = Path(__file__).parents[2]
    done = subprocess.run(
        [sys.executable, *launcher, "-m", "src.train", *settings], cwd=checkout, capture_output=True, timeout=900
    )
    assert done.returncode == 0, done.stderr.decode()
    assert_same_training(on_two_ranks, tmp_path)
    assert read_predictions(on_two_ranks) == read_predictions(tmp_path)
    assert [line.split()[0] for line in done.stdout.decode().splitlines()][:4] == ["Going", "epoch", "val:", "test:"]
    assert [line.split()[0] for line in done.stderr.decode().splitlines()] == ["train:", "val:", "test:"]


def test_two_nodes_fill_one_store_and_train_as_one_node_does(on_two_ranks, mini, tmp_path, monkeypatch):
    nodes = *SMALL, *TWO, "trainer.devices=1", "trainer.num_nodes=2", "trainer.max_epochs=2"
    arguments = mini, tmp_path / "run", *nodes, f"data.cache={tmp_path / 'store'}"
    with pytest.raises(TellframeError, match="srun or torchrun"):
        train_quickly(*arguments)
    for name, value in {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": find_free_network_port(), "NODE_RANK": 0}.items():
        monkeypatch.setenv(name, str(value))
    second = in_background(train_quickly, *arguments, NODE_RANK="1")
    try:
        train_quickly(*arguments)
    finally:
        assert exit_code(second) == 0
    assert_same_training(on_two_ranks, tmp_path / "run")


def test_a_launcher_that_does_not_match_the_config_is_refused(mini, tmp_path, monkeypatch):
    monkeypatch.setenv("LOCAL_RANK", "0")
    monkeypatch.setenv("WORLD_SIZE", "3")
    with pytest.raises(TellframeError, match=r"started 3 processes, but trainer\.devices is 2"):
        train_quickly(mini, tmp_path, *TWO)


def test_a_run_goes_on_only_with_as_many_devices_and_a_ranks_error_is_plain(mini, tmp_path):
    train_quickly(mini, tmp_path, *SMALL, *TWO, "test=false", "trainer.devices=auto")
    record = tmp_path / "config.yaml"  # as if `auto` had found one GPU then, and finds two now
    record.write_text(record.read_text().replace("devices: auto", "devices: 2"))
    with pytest.raises(TellframeError, match=r"began on 1 devices, and this job has 2\. [^\n]*$"):
        train_quickly(mini, tmp_path, *SMALL, *TWO, "test=false", "trainer.max_epochs=2")


def _fill_and_note(root, videos, notes, workers):
    extract = store.extract_faces

    def noted(video, *arguments, **options):
        (notes / f"{os.getppid()} {os.getpid()} {Path(str(video)).name}").touch(exist_ok=False)
        wait_for(lambda: len({note.name.split()[0] for note in notes.iterdir()}) > 1, timeout_s=120)
        return extract(video, *arguments, **options)

    store.extract_faces = noted
    stored = fill(store.FaceStore(root, FaceSettings(size=64)), [store.Job(video) for video in videos], workers=workers)
    assert all(found.entry.status == "ok" and len(found.entry.track(0).frames) == 16 for found in stored)


def test_jobs_that_share_a_store_divide_its_work(mini, tmp_path):
    """Each job holds its first video until the other is at work too."""
    videos, notes = sorted((mini / "Celeb-real").iterdir()), tmp_path / "notes"
    notes.mkdir()
    jobs = [in_background(_fill_and_note, tmp_path / "store", videos, notes, 1)]
    wait_for(lambda: any(notes.iterdir()))
    jobs.append(in_background(_fill_and_note, tmp_path / "store", videos, notes, 2))
    assert [exit_code(job) for job in jobs] == [0, 0]
    assert Counter(note.name.split()[2] for note in notes.iterdir()) == Counter(video.name for video in videos)


def test_shards_of_prepare_cover_the_videos_once(mini, tmp_path, capsys, monkeypatch):
    asked, fill_store = Counter(), VideoDataModule.fill_store

    def noted(self, videos, training):
        asked.update(video.path for video in videos)
        return fill_store(self, videos, training)

    monkeypatch.setattr(VideoDataModule, "fill_store", noted)
    settings = "data=celebdf", f"data.root={mini}", "data.faces.size=64"
    command("prepare", "-m", *settings, "shard=0,1,2", "shards=3", f"run_dir={tmp_path}")
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == ["7", "7", "6"]
    assert asked == Counter(mini.glob("Celeb-*/*.mp4"))
    with pytest.raises(SystemExit, match="shard counts from 0"):
        command("prepare", *settings, "shard=3", "shards=3")
