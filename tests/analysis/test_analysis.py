"""Entropies, localisation, paired tests and table formats, against cases with known answers."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import ttest_rel
from sklearn.metrics import jaccard_score, mutual_info_score

from tellframe.analysis.entropy import pair_entropy, temporal_entropy
from tellframe.analysis.hypotheses import by_source, exceeds
from tellframe.analysis.localisation import Located, measure_localisation, stretches
from tellframe.analysis.metrics import Estimate, over_seeds, paired_test
from tellframe.analysis.tables import latex, markdown, write_csv
from tellframe.cli.compare import main
from tellframe.datamodules.errors import TellframeError
from tellframe.experiments.compare import compare

RAMP = np.broadcast_to(np.arange(256, dtype=np.uint8), (3, 256, 256))


@pytest.mark.parametrize(
    ("second", "joint", "mutual", "conditional"),
    [(RAMP, 24, 24, 0), (255 - RAMP, 24, 24, 0), (RAMP.mT, 48, 0, 24), (RAMP // 16, 24, 12, 12), (RAMP * 0, 24, 0, 24)],
    ids=["same", "negative", "independent", "4 bits kept", "flat"],
)
def test_entropies_of_frames_with_8_bits_in_each_channel(second, joint, mutual, conditional):
    found = pair_entropy(RAMP, second)
    assert (found.first, found.joint, found.mutual, found.conditional) == pytest.approx(
        (24, joint, mutual, conditional)
    )


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(0, 999), st.integers(1, 256))
def test_mutual_information_agrees_with_scikit_learn(seed, levels):
    first, second = np.random.default_rng(seed).integers(levels, size=(2, 1, 24, 24)).astype(np.uint8)
    wanted = mutual_info_score(first.ravel(), second.ravel()) / np.log(2)
    assert pair_entropy(first, second).mutual == pytest.approx(wanted, abs=1e-9)


def test_temporal_entropy_is_the_log_of_the_steps_that_share_the_motion():
    def clip(*levels):
        return np.array(levels, np.uint8)[:, None, None, None].repeat(3, 1).repeat(4, 2)

    assert temporal_entropy(clip(0, 50, 0, 50, 0)) == pytest.approx(2)
    assert temporal_entropy(clip(0, 50, 50, 50, 0)) == pytest.approx(1)
    assert temporal_entropy(clip(0, 0, 50, 50, 50)) == 0
    assert temporal_entropy(clip(3, 0, 3, 0, 3)) == 0  # noise is no motion


def test_a_claim_is_paired_by_source_and_a_source_counts_once():
    rng = np.random.default_rng(0)
    base = rng.normal(30, 3, 12)
    lower, higher = dict(enumerate(base)), dict(enumerate(base + rng.normal(0.2, 0.05, 12)))
    found = exceeds(higher, by_source([*lower.items(), *lower.items(), ("unshared", 99.0)]))
    wanted = ttest_rel(list(higher.values()), base).confidence_interval()
    assert (found.difference_low, found.difference_high) == pytest.approx(wanted)
    assert (found.sources, found.agreeing, found.verdict) == (12, 12, "holds")
    assert exceeds(lower, higher).verdict == "reversed"
    unpaired = exceeds(higher, {f"other {source}": value for source, value in lower.items()})
    assert (unpaired.agreeing, unpaired.verdict) == (None, "undecided")
    assert exceeds(higher, {}) is None


def located(forged, reported, group="a", frames=100):
    return Located(group, np.isin(np.arange(frames), [frame for part in forged for frame in part]), reported)


def test_answering_real_earns_the_papers_iou_but_no_overlap():
    found = measure_localisation([located([range(10, 34)], [])])
    assert found["paper_iou"] == found["always_real_iou"] == pytest.approx(0.76 / 1.24)
    assert found["overlap"] == found["ap50"] == 0
    assert measure_localisation([located([], [(range(5), 1)])])["overlap"] is None


def test_ap_counts_a_forged_stretch_once_and_ranks_reports_by_score():
    first = located([range(0, 20)], [(range(0, 20), 9), (range(1, 20), 8)])  # a hit, then its duplicate
    second = located([range(40, 60), range(80, 90)], [(range(40, 52), 7)], "b")  # an IoU of 0.6, and a miss
    found = measure_localisation([first, second])
    assert (found["ap50"], found["ap75"]) == pytest.approx(((1 + 2 / 3) / 3, 1 / 3))
    assert (found["overlap_low"], found["overlap"], found["overlap_high"]) == pytest.approx((0.4, 32 / 50, 1))


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 999))
def test_overlap_is_the_jaccard_index_and_the_papers_iou_follows_from_accuracy(seed):
    forged, called = np.random.default_rng(seed).random((2, 60)) < 0.4
    found = measure_localisation([Located("a", forged, [(part, 1.0) for part in stretches(called)])])
    accuracy = (forged == called).mean()
    assert (found["overlap"], found["paper_iou"]) == pytest.approx(
        (jaccard_score(forged, called), accuracy / (2 - accuracy))
    )


def detectors(gain, count=120):
    rng, labels = np.random.default_rng(1), np.arange(count) % 2
    first = labels + rng.normal(size=count)
    return first, first + gain * labels + rng.normal(0, 0.02, count), labels


def test_pairing_finds_a_small_gain_and_none_where_there_is_none():
    def auc(gain):
        *scores, labels = detectors(gain)
        return paired_test(scores, labels, np.arange(120) // 2, [0.5, 0.5])["auc"]

    better, same = auc(0.15), auc(0)
    assert 0 < better["low"] < better["difference"] < better["high"] < 0.06 and better["p"] < 0.01
    assert same["low"] < 0 < same["high"] and same["p"] > 0.05


def test_the_interval_over_seeds_holds_both_kinds_of_spread():
    assert over_seeds([Estimate(0.7, 0.6, 0.8)]) == pytest.approx((0.7, 0.6, 0.8))
    assert over_seeds([Estimate(0.7, 0.6, 0.8)] * 3) == pytest.approx((0.7, 0.6, 0.8))
    half = 4.302653 * 0.02 / 3**0.5
    assert over_seeds([Estimate(v) for v in (0.68, 0.7, 0.72)]) == pytest.approx((0.7, 0.7 - half, 0.7 + half))
    both = over_seeds([Estimate(v, v - 0.1, v + 0.1) for v in (0.93, 0.95, 0.97)], ceiling=1)
    assert both == pytest.approx((0.95, 0.95 - np.hypot(half, 0.1), 1))


def save_run(folder, logits, labels, unscored=0):
    folder.mkdir()
    rows = [
        (f"{n}.mp4", label, None if n < unscored else 1 / (1 + np.exp(-logit)), logit, n // 2)
        for n, (logit, label) in enumerate(zip(logits.tolist(), labels.tolist(), strict=True))
    ]
    write_csv(folder / "predictions.csv", ("video", "label", "p_fake", "logit", "group"), rows)
    (folder / "metrics.json").write_text(json.dumps({"test/threshold": 0.5}))
    return folder


def test_compare_uses_the_videos_that_both_runs_scored(tmp_path, monkeypatch, capsys):
    first, second, labels = detectors(1)
    runs = save_run(tmp_path / "a", first, labels), save_run(tmp_path / "b", second, labels, unscored=4)
    found = compare(*runs)
    assert (found["videos"], found["sources"], found["left_out"]) == (116, 58, 4)
    assert found["metrics"]["accuracy"]["second"] == pytest.approx(((second > 0) == labels)[4:].mean())
    assert found["metrics"]["auc"]["low"] > 0
    monkeypatch.setattr("sys.argv", ["compare", str(runs[0]), str(runs[0])])
    main()
    assert "+0.000 to +0.000 | 1.000" in capsys.readouterr().out
    with pytest.raises(TellframeError, match="not of one data set"):
        compare(runs[0], save_run(tmp_path / "c", first, 1 - labels))
    with pytest.raises(TellframeError, match="not a finished run"):
        compare(runs[0], tmp_path)


def test_text_stays_text_in_markdown_and_latex():
    rows = [["a|b", "<i>"], ["50% & up", "\\input{x}\n_"]]
    assert markdown(rows).splitlines()[0].split() == ["|", r"a\|b", "|", r"\<i\>", "|"]
    assert r"50\% \& up & \textbackslash{}input\{x\} \_ \\" in latex(rows, "#1")
    assert r"\caption{\#1}" in latex(rows, "#1")
