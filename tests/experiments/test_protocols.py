"""Localisation, the attack and `analyze`, on generated videos."""

import csv
from dataclasses import replace

import av
import numpy as np
import pytest
import torch

from tellframe.analysis.pooling import video_logit
from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.faces.store import Job
from tellframe.datamodules.video.splice import spliced
from tellframe.engine.callbacks.temporal import reported_stretches
from tellframe.engine.evaluation_data import at_most, data_to_test
from tellframe.experiments.attack import attack_video
from tellframe.experiments.entropy.analyze import analyze
from tellframe.experiments.splicing import Splicer
from tellframe.inference.checkpoint import load_checkpoint
from tellframe.inference.scored_video import score_stored
from tellframe.inference.verdict import judge
from tests.running import compose, evaluate_quickly


def rows_of(file):
    with file.open(encoding="utf-8") as lines:
        return list(csv.DictReader(lines))


@pytest.fixture(scope="module")
def checkpoint(demo_checkpoint):
    return load_checkpoint(demo_checkpoint)


@pytest.fixture(scope="module")
def data(checkpoint):
    return data_to_test(compose("evaluate", "data=demo"), checkpoint, ())


@pytest.fixture(scope="module")
def fake(data):
    return next(video for video in data.splits["test"] if video.label)


def test_fewer_videos_keeps_each_real_with_its_fakes(data):
    kept = at_most(data.listed, 6)
    assert len(kept) == 6 and len({video.group for video in kept}) == 3


def slowed(source, target, times):
    with av.open(source) as old, av.open(target, "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in old.demux(video=0):
            if packet.size:
                packet.pts, packet.dts, packet.duration = (times * t for t in (packet.pts, packet.dts, packet.duration))
                packet.stream = stream
                new.mux(packet)


def test_spliced_fakes_are_localised_and_their_other_frames_count_as_real(demo_checkpoint, data, tmp_path):
    # A forgery counts in full from 2 s. At its own speed, half of a demo video lasts 0.5 s, and the video then scores
    # halfway between real and fake: right at the threshold, on one side or the other by chance.
    rows = ["path,label,original"]
    for fake in [video for video in data.splits["test"] if video.label][:3]:
        for path in (fake.path, fake.original):
            slowed(path, tmp_path / path.name, 5)
        rows += [f"{fake.path.name},fake,{fake.original.name}", f"{fake.original.name},real,"]
    (manifest := tmp_path / "videos.csv").write_text("\n".join(rows))
    found = evaluate_quickly(demo_checkpoint, tmp_path, "data=manifest", f"data.manifest={manifest}", "splice=0.5")
    assert found["test/temporal_videos"] == 6
    assert found["test/temporal_always_real_iou"] == pytest.approx(0.75 / 1.25, abs=0.02)  # a quarter is forged
    assert found["test/temporal_overlap"] > 0.65  # calling all of each fake forged gives 0.57 at most
    assert found["test/frame_auc"] > 0.85  # with every frame of a fake labelled fake, 0.75 is the best to expect


@pytest.mark.parametrize(("step", "forged"), [(1, (6, 99)), (3, (0, 99))])
def test_localisation_measures_the_stretches_that_detect_reports(checkpoint, data, fake, step, forged):
    checkpoint = replace(checkpoint, recipe=replace(checkpoint.recipe, frame_step=step))
    stored = data.store.add(Job(spliced(fake, [forged]).footage))
    scored_video = score_stored(checkpoint, fake.path, stored)
    fps = stored.entry.frames / stored.entry.length_s
    shown = [s for face in judge(checkpoint, scored_video).tracks for s in face.segments]
    measured = reported_stretches(stored.entry, scored_video.timelines, checkpoint.calibration, step)
    assert shown and [range(round(s.start_s * fps), round(s.end_s * fps)) for s in shown] == [r for r, _ in measured]


@torch.inference_mode()
def test_the_attacks_splices_score_as_the_stored_videos_do(checkpoint, data, fake):
    stored = data.store.add(Job(fake.path, fake.original))
    splicer = Splicer(checkpoint, stored)

    def usual(video, way="sliding"):
        chosen = replace(checkpoint, recipe=replace(checkpoint.recipe, eval_selection=way))
        return video_logit(score_stored(chosen, fake.path, data.store.add(Job(video.footage))).timelines)

    whole = splicer.logits(splicer.frames)
    for way in ("sliding", "first", "random"):
        assert whole[way][0] == pytest.approx(usual(fake, way), abs=1e-3)
    np.testing.assert_allclose(
        splicer.tracks[0].spliced(splicer.frames).motion, stored.entry.track(0).motion, atol=0.03
    )
    half, none = (splicer.logits(forged)["sliding"][0] for forged in (range(16, 99), range(0)))
    assert half == pytest.approx(usual(spliced(fake, [(16, 99)])), abs=0.2 * (whole["sliding"][0] - none))


@torch.inference_mode()
def test_the_attacker_hides_from_a_fixed_clip_and_encodes_each_crop_once(checkpoint, data, fake, monkeypatch):
    encoded, encode = [], checkpoint.network.encode
    monkeypatch.setattr(checkpoint.network, "encode", lambda frames: encoded.append(len(frames)) or encode(frames))
    splicer = Splicer(checkpoint, data.store.add(Job(fake.path, fake.original)))
    found = {(o.selection, o.condition): o.logit for o in attack_video(splicer, fake, [12], seed=0)}
    untouched = {way: logits[0] for way, logits in splicer.logits(range(0)).items()}
    assert sum(encoded) == 2 * len(splicer.frames)
    assert found["first", "lowest_12"] <= untouched["first"] + 1e-4
    assert untouched["sliding"] < found["sliding", "lowest_12"] <= found["sliding", "random_12"]


def test_the_attack_and_the_timing_run_as_tasks_of_evaluate(demo_checkpoint, tmp_path):
    found = evaluate_quickly(
        demo_checkpoint, tmp_path / "a", "data=demo", "task=attack", "budgets=[12]", "max_videos=4"
    )
    assert found["attack/whole/sliding_auc"] == 1 and found["attack/lowest_12/first_minus_sliding"] <= 0
    assert len(rows_of(tmp_path / "a" / "attack.csv")) == 4 * (2 + 2 * 3)
    found = evaluate_quickly(demo_checkpoint, tmp_path / "t", "data=demo", "task=timing", "max_videos=2")
    assert found["timing/videos"] == 2
    assert all(found[f"timing/{phase}_s"] > 0 for phase in ("extraction", "selection", "testing"))


@pytest.mark.parametrize("setting", ["splice=1.5", "max_videos=0", "budgets=[0]", "task=other"])
def test_a_bad_setting_is_named(demo_checkpoint, tmp_path, setting):
    with pytest.raises(TellframeError, match=setting.partition("=")[0]):
        evaluate_quickly(demo_checkpoint, tmp_path, "data=demo", "task=attack", setting)


def test_analyze_measures_draws_and_logs(demo_checkpoint, tmp_path):
    settings = [f"checkpoint='{demo_checkpoint}'", f"run_dir='{tmp_path}'", "gaps=[1,8]", "gap=4", "span=8"]
    found = analyze(compose("analyze", "data=demo", "max_videos=6", *settings))
    assert found["videos"] == 6 and found["4.3: conditional entropy, gap 8 above gap 1/difference"] > 0
    assert len(rows_of(tmp_path / "entropies.csv")) == 6 * 3
    assert "too few videos" in (tmp_path / "findings.md").read_text()  # the demo has no NeuralTextures
    corr = {label: [float(r["corr"]) for r in rows_of(tmp_path / "corr.csv") if r["label"] == label] for label in "01"}
    assert np.mean(corr["0"]) > np.mean(corr["1"])  # high means real
    plots = {"entropy_by_gap", "motion", "correlation", "corr_distribution"}
    assert {file.stem for file in tmp_path.glob("*.pdf")} == plots
    logged = {file.read_bytes() for file in tmp_path.glob("wandb/offline-run-*/files/media/**/*.png")}
    assert logged == {(tmp_path / f"{plot}.png").read_bytes() for plot in plots}
