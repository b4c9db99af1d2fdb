"""The rules of a verdict, on tracks whose scores are chosen."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter

from tellframe.analysis.calibration import Calibration
from tellframe.analysis.error_rates import describe_threshold
from tellframe.analysis.pooling import Timeline
from tellframe.datamodules.clips.recipe import Recipe
from tellframe.datamodules.faces.entry import StoreEntry, Track
from tellframe.datamodules.faces.quality import frame_weights
from tellframe.inference.checkpoint import Checkpoint, TrainedOn
from tellframe.inference.scored_video import ScoredVideo
from tellframe.inference.verdict import judge
from tellframe.models.network import Network

FIT = Calibration(1.0, 0.0, 0.0, 0.0, "test", reals=50, false_alarms=5, fakes=50, misses=10)
CHECKPOINT = Checkpoint(Path("c"), Network(), Recipe(), 1, FIT, TrainedOn("a set", False, [], 9, 9, False), {})


def face(logits, start_s=0, px=100, sharpness=0.4, scored=True):
    return np.asarray(logits, float), start_s * 30, px, sharpness, scored


def steady(logit, seconds):
    return np.full(round(seconds * 30), float(logit))


def wandering(rng, logit, seconds):
    """Scores that drift over about half a second, with a standard deviation of 1.5."""
    return logit + 1.5 * lfilter([np.sqrt(1 - 0.93**2)], [1, -0.93], rng.normal(size=seconds * 30))


@pytest.fixture
def verdict(tmp_path):
    def on(*faces, seconds=0, checkpoint=CHECKPOINT, damage=""):
        timelines, length = [], seconds * 30
        for number, (logits, start, px, sharpness, scored) in enumerate(faces):
            rows = np.arange(len(logits))
            frames, sharpness, points = rows + start, sharpness * np.ones(len(rows)), np.zeros((len(rows), 7, 2))
            points[:, 1], length = px, max(length, int(frames[-1]) + 1)
            whole = np.array([[0, len(rows)]])
            (folder := tmp_path / f"track{number}").mkdir(exist_ok=True)
            Track(folder, frames, frames / 30, points, rows, rows, sharpness, whole).save()
            if scored:
                columns = rows, frames, frames / 30, logits, frame_weights(sharpness, px)
                timelines.append(Timeline(number, *(column[:: checkpoint.recipe.frame_step] for column in columns)))
        entry = StoreEntry(tmp_path, damage=damage, frames=length, length_s=length / 30, track_count=len(faces))
        return judge(checkpoint, ScoredVideo(Path("v.mp4"), entry, timelines))

    return on


@pytest.mark.parametrize("seed", range(10))
def test_two_forged_seconds_in_twenty_are_found_wherever_they_are(verdict, seed):
    logits, start_s = wandering(np.random.default_rng(seed), -4, 20), 2 * seed
    logits[start_s * 30 :][:60] += 9
    found = verdict(face(logits))
    (segment,) = found.tracks[0].segments
    assert found.verdict == "fake"
    assert (segment.start_s, segment.end_s) == pytest.approx((start_s, start_s + 2), abs=0.3)


def test_length_does_not_turn_a_real_video_fake(verdict):
    rng = np.random.default_rng(0)
    hours = [wandering(rng, -2.2, 3600) for _ in range(5)]
    assert all(np.convolve(logits, np.ones(60) / 60).max() > 0 for logits in hours)  # a bare maximum would flag all
    assert [verdict(face(logits)).verdict for logits in hours] == ["real"] * 5


def test_a_chance_peak_is_not_listed_beside_a_forgery(verdict):
    logits = steady(-4, 20)
    logits[60:150], logits[300:312], logits[450:540] = 4, 4, 4
    segments = verdict(face(logits)).tracks[0].segments
    assert [(round(part.start_s), round(part.end_s)) for part in segments] == [(2, 5), (15, 18)]


def test_a_detector_that_skips_frames_still_gives_whole_stretches(verdict):
    checkpoint, logits = replace(CHECKPOINT, recipe=Recipe(frame_step=30)), steady(-4, 19.5)
    assert ";" not in verdict(face(logits), checkpoint=checkpoint).reason
    logits[90:240], logits[450:] = 4, 4
    segments = verdict(face(logits), checkpoint=checkpoint).tracks[0].segments
    assert [(part.start_s, part.end_s) for part in segments] == [(3, 8), (15, 19.5)]


def test_a_small_forged_face_outweighs_a_large_real_one(verdict):
    found = verdict(face(steady(-6, 20), px=400), face(steady(2, 3), start_s=9, px=70))
    assert (found.verdict, [track.verdict for track in found.tracks]) == ("fake", ["real", "fake"])
    assert found.p_fake == found.tracks[1].p_fake
    assert "face 2 from 9.0 s to 12.0 s" in found.reason


@pytest.mark.parametrize("logit", [-5, 5])
@pytest.mark.parametrize(
    ("seconds", "flaw", "word"), [(4, {"px": 42}, "small"), (4, {"sharpness": 0.2}, "blurred"), (0.3, {}, "brief")]
)
def test_a_poor_face_is_inconclusive_whatever_its_score(verdict, logit, seconds, flaw, word):
    found = verdict(face(steady(logit, seconds), **flaw))
    assert found.verdict == found.tracks[0].verdict == "inconclusive"
    assert f"too {word}" in found.reason


def test_real_says_what_it_does_not_cover(verdict):
    whole = face(steady(-4, 10))
    assert verdict(whole).reason == "no sign of forgery that this detector knows"
    half_blurred = face(steady(-4, 10), sharpness=np.repeat([0.4, 0.1], [180, 120]))
    for found, caveat in [
        (verdict(whole, seconds=40), "only 10.0 s of 40.0 s could be judged"),
        (verdict(half_blurred), "only 6.0 s of 10.0 s could be judged"),
        (verdict(whole, half_blurred), "face 2 was judged for 6.0 s of its 10.0 s"),
        (verdict(whole, face(steady(-4, 5), sharpness=0.1)), "face 2 is too blurred"),
        (verdict(whole, face(steady(0, 1), scored=False)), "face 2 is too brief"),
        (verdict(whole, damage="the file is cut off"), "cut off"),
    ]:
        assert found.verdict == "real"
        assert caveat in found.reason


def test_a_bystander_does_not_vouch_for_a_face_that_cannot_be_judged(verdict):
    clean = face(steady(-4, 10))
    assert verdict(clean, face(steady(-4, 10), px=300, sharpness=0.1)).verdict == "inconclusive"
    found = verdict(clean, face(steady(4, 10), px=42))
    assert (found.verdict, found.reason) == (
        "inconclusive",
        "face 2 scores as forged but is too small to judge (42 px)",
    )


@pytest.mark.parametrize("counts", [(50, 24, 50, 22), (2, 0, 2, 0), (50, 50, 50, 0), (0, 0, 0, 0)])
def test_a_threshold_that_has_not_beaten_chance_gives_scores_but_no_verdict(verdict, counts):
    checkpoint = replace(CHECKPOINT, calibration=Calibration(1.0, 0.0, 0.0, 0.0, "test", *counts))
    for logit in (-9, 9):
        found = verdict(face(steady(logit, 4)), checkpoint=checkpoint)
        assert found.verdict == found.tracks[0].verdict == "inconclusive"
        assert "beat chance" in found.reason
        assert round(found.p_fake) == (logit > 0)


def test_error_rates_have_exact_intervals():
    threshold = describe_threshold(replace(FIT, reals=12, false_alarms=0))
    assert (threshold.false_alarms.low, threshold.false_alarms.high) == pytest.approx((0, 1 - 0.025 ** (1 / 12)))
    assert threshold.misses.low < threshold.misses.rate == 0.2 < threshold.misses.high


BANDED = replace(CHECKPOINT, calibration=replace(FIT, below=1.0, above=2.0))


@pytest.mark.parametrize(
    ("logit", "good", "small"),
    [
        (-2.5, "real", "real"),
        (-1.2, "real", "inconclusive"),
        (0.5, "inconclusive", "inconclusive"),
        (2.2, "fake", "inconclusive"),
        (3.5, "fake", "fake"),
    ],
)
def test_between_the_thresholds_is_inconclusive_and_a_poor_face_widens_them(verdict, logit, good, small):
    assert verdict(face(steady(logit, 3), px=150), checkpoint=BANDED).verdict == good
    for poor in ({"px": 56}, {"px": 150, "sharpness": 0.26}):
        found = verdict(face(steady(logit, 3), **poor), checkpoint=BANDED)
        assert found.verdict == small
        assert ("small or soft" in found.reason) == (small != good)


def test_one_undecided_face_keeps_a_video_from_being_called_real(verdict):
    found = verdict(face(steady(-4, 5), px=300), face(steady(1, 5), px=120), checkpoint=BANDED)
    assert (found.verdict, found.reason) == (
        "inconclusive",
        "face 2 is between the thresholds for real and fake (0.27 and 0.88)",
    )


def test_a_real_verdict_names_what_the_detector_is_blind_to(verdict):
    blind = replace(CHECKPOINT, trained_on=replace(CHECKPOINT.trained_on, blind_to="puppets"))
    assert verdict(face(steady(-4, 3)), checkpoint=blind).reason.endswith("; it cannot recognise puppets")
