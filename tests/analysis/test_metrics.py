import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq
from sklearn import metrics as reference

from tellframe.analysis.calibration import Calibration, best_threshold
from tellframe.analysis.metrics import bootstrap, measure, measure_with_intervals, resampled_counts


def scores(seed, count=60, centre=0.0, digits=3):
    rng = np.random.default_rng(seed)
    labels = np.r_[0, 1, rng.integers(2, size=count - 2)]
    return (centre + labels + rng.normal(size=count)).round(digits), labels


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 999), st.integers(2, 200), st.sampled_from([0, 99, -99]), st.sampled_from([0, 3]))
def test_metrics_agree_with_scikit_learn_with_ties_and_huge_logits(seed, count, centre, digits):
    logits, labels = scores(seed, count, centre, digits)
    x, y, _ = reference.roc_curve(labels, logits)
    wanted = {
        "auc": reference.roc_auc_score(labels, logits),
        "ap": reference.average_precision_score(labels, logits),
        "eer": brentq(lambda rate: 1 - rate - np.interp(rate, x + 1e-9 * y, y), -1e-6, 1 + 1e-6),
        "accuracy": reference.accuracy_score(labels, logits > centre + 0.5),
    }
    x, y, _ = reference.roc_curve(labels, logits, drop_intermediate=False)
    wanted |= {f"tpr_at_{most}pct": y[x <= most / 100].max() for most in (1, 5)}
    assert measure(logits, labels, centre + 0.5) == pytest.approx(wanted, abs=1e-5)


def test_resampling_identical_groups_gives_back_the_point_values():
    logits, labels = scores(0, digits=1)
    samples = bootstrap(np.tile(logits, 3), np.tile(labels, 3), np.arange(3).repeat(60), 0.5)
    for name, value in measure(logits, labels, 0.5).items():
        assert samples[name] == pytest.approx(value, abs=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_each_resample_is_measured_as_its_videos_would_be(seed):
    (logits, labels), groups = scores(seed, digits=1), np.arange(60) // 2
    samples = bootstrap(logits, labels, groups, 0.5)
    for place, counts in zip(range(5), resampled_counts(30), strict=False):
        wanted = measure(logits.repeat(counts[groups]), labels.repeat(counts[groups]), 0.5)
        assert {name: values[place] for name, values in samples.items()} == pytest.approx(wanted, abs=1e-5)


def test_many_frames_of_one_source_do_not_narrow_the_interval():
    logits, labels = scores(1)
    once = measure_with_intervals(logits, labels, np.arange(60), 0.5)
    assert once["auc_low"] < once["auc"] - 0.05 < once["auc"] + 0.05 < once["auc_high"]
    repeated = measure_with_intervals(logits.repeat(50), labels.repeat(50), np.arange(60).repeat(50), 0.5)
    assert repeated == pytest.approx(once, abs=1e-5)


def test_auc_of_one_class_is_undefined():
    results = measure_with_intervals(np.array([1.0, -1.0]), np.array([1, 1]), ["a", "b"], 0)
    assert (results["auc"], results["auc_low"], results["accuracy"]) == (None, None, 0.5)


def test_no_video_is_called_fake_at_less_than_even_odds():
    logits, labels = np.array([-5.0, -4.9, -4.8, -4.7, 1, -4.5, -4.4, 6, 7, 8]), np.repeat([0, 1], 5)
    fitted = Calibration.fit(logits, labels, logits, labels)
    assert fitted.probability(best_threshold(logits, labels)) < 0.4
    assert fitted.probability(fitted.threshold) == pytest.approx(0.5)


def test_the_threshold_lies_between_separable_classes_whatever_their_sizes():
    assert best_threshold(np.array([1.0, 2, 2, 2, 2, 6]), np.array([0, 0, 0, 0, 0, 1])) == 4


def test_calibration_recovers_the_true_odds_and_few_videos_claim_no_certainty():
    logits, labels = scores(0, 20_000, centre=7)
    fitted = Calibration.fit(logits, labels, logits, labels)
    assert (fitted.slope, fitted.probability(7.5)) == pytest.approx((1, 0.5), abs=0.05)
    logits, labels = np.array([-9.0, -8, 8, 9]), np.array([0, 0, 1, 1])
    assert 0.6 < Calibration.fit(logits, labels, logits, labels).probability(9) < 0.85


@pytest.mark.parametrize("seed", range(20))
def test_the_thresholds_of_a_verdict_seldom_err_and_never_touch(seed):
    rng = np.random.default_rng(seed)
    labels = np.repeat([0, 1], rng.integers(3, 400, 2))
    logits = rng.uniform(0.1, 5) * (rng.normal(size=len(labels)) + rng.uniform(0, 8) * labels) + rng.normal(0, 5)
    fitted = Calibration.fit(logits, labels, logits, labels)
    low, high = fitted.band()
    assert fitted.false_alarms == (logits[labels == 0] > high).sum() <= 0.02 * fitted.reals
    assert fitted.cleared_fakes == (logits[labels == 1] <= low).sum() <= 0.1 * fitted.fakes
    assert fitted.probability(low) < 0.41 and fitted.probability(high) > 0.59
