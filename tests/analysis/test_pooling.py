import numpy as np
import pytest

from tellframe.analysis.pooling import Timeline, video_logit


def track(rng, seconds, level, forged=slice(0), weight=1.0):
    """Logits that wander around `level`, and stand at 4 on the forged frames."""
    rows = np.arange(30 * seconds)
    logits = level + np.repeat(rng.normal(0, 0.7, seconds), 30)
    logits[forged] = 4
    return Timeline(0, rows, rows, rows / 30, logits, np.full(len(rows), weight))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("bystanders", [[], [-8], [-8, -2, -5]])
def test_two_forged_seconds_count_whoever_else_is_in_the_video(seed, bystanders):
    rng = np.random.default_rng(seed)
    tracks = [track(rng, 20, -3, slice(300, 360)), *(track(rng, 3, level) for level in bystanders)]
    assert video_logit(tracks) > 2


@pytest.mark.parametrize("shots", [1, 300])
def test_a_real_video_does_not_score_higher_for_being_long(shots):
    rng = np.random.default_rng(0)
    spread = 1.0 * (shots > 1)
    long = [video_logit([track(rng, 1200 // shots, rng.normal(-3, spread)) for _ in range(shots)]) for _ in range(10)]
    short = [video_logit([track(rng, 4, rng.normal(-3, spread))]) for _ in range(200)]
    assert np.mean(long) < np.mean(short) + 0.6


def test_a_blurred_face_does_not_outvote_a_clear_one():
    rng = np.random.default_rng(0)
    assert video_logit([track(rng, 5, -3), track(rng, 5, 4, weight=0.1)]) < -1
