"""Statistics of a viewer study (Deepfake Caricatures' supplement, section 6).

`trials` has a row for each trial given out: person, kind (test, check or probe), condition, duration_ms, video,
label, flagged, expected, shown_at, and answer (missing where there is none).
"""

from collections.abc import Collection, Iterator
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

FAILED_CHECKS = 3  # this many exclude a participant
MIN_ENGAGEMENT_BIN = 10
_RATES = ("false_alarm_rate", "hit_rate", "d_prime", "accuracy")
_ANOVA = ["sum_sq", "df", "F", "p"]


def participants(
    trials: pd.DataFrame, min_answered: float, repeaters: Collection[str] = (), decliners: Collection[str] = ()
) -> pd.DataFrame:
    """A row for each person, with the first reason for leaving them out, if there is one.

    A person must answer the share `min_answered` of their test trials. `repeaters` had seen the videos before, and
    `decliners` took back their consent.
    """
    rows = []
    for person, own in trials.groupby("person", sort=False):
        answered = own[own.answer.notna()]
        right, tests = answered.answer == answered.expected, answered.answer[answered.kind == "test"]
        failed, share = int((~right[answered.kind == "check"]).sum()), len(tests) / (own.kind == "test").sum()
        rules = {
            "declined": person in decliners,
            "unfinished": own.shown_at.isna().any(),
            "repeat": person in repeaters,
            "few_answers": share < min_answered,
            "one_key": len(set(tests) - {"looked"}) < 2,
            "checks": failed >= FAILED_CHECKS,
        }
        excluded = next((name for name, broken in rules.items() if broken), "")
        rows.append((person, len(answered), failed, right[answered.kind == "probe"].mean(), excluded, share))
    return pd.DataFrame(rows, columns=["person", "answers", "failed_checks", "engagement", "excluded", "answered"])


def judgements(trials: pd.DataFrame, people: pd.Series) -> pd.DataFrame:
    """These people's test trials that count. `yes` is 1 for "fake", or for picking the fake of a pair."""
    kept = trials[trials.person.isin(people) & (trials.kind == "test") & trials.answer.notna()]
    kept = kept[kept.answer != "looked"]
    return kept.assign(yes=((kept.answer == kept.expected) == (kept.label == 1)).astype(float))


def _detection(counts: np.ndarray) -> np.ndarray:
    """(..., 4) false alarms, hits, reals and fakes -> (..., 4) false-alarm rate, hit rate, d' and accuracy."""
    yes, shown = counts[..., :2], np.where(counts[..., 2:] > 0, counts[..., 2:], np.nan)
    z = stats.norm.ppf((yes + 0.5) / (shown + 1))  # the log-linear correction keeps rates of 0 and 1 finite
    accuracy = (counts[..., 1] + counts[..., 2] - counts[..., 0]) / counts[..., 2:].sum(axis=-1)
    return np.concatenate([yes / shown, z[..., 1:] - z[..., :1], accuracy[..., None]], axis=-1)


def rates(judged: pd.DataFrame) -> pd.DataFrame:
    """By condition, at each duration and at all. The 95% intervals come from resampling participants."""
    rows, rng = [], np.random.default_rng(0)
    for condition, within in judged.groupby("condition"):
        for duration, cell in [*within.groupby("duration_ms"), ("all", within)]:
            is_class = cell.label.to_numpy()[:, None] == [0, 1]
            per_trial = pd.DataFrame(np.hstack([is_class * cell.yes.to_numpy()[:, None], is_class]))
            counts = per_trial.groupby(cell.person.to_numpy()).sum().to_numpy()
            people, total = len(counts), counts.sum(axis=0)
            draws = pd.DataFrame(_detection(rng.multinomial(people, [1 / people] * people, 2000) @ counts))
            low, high = draws.quantile([0.025, 0.975]).to_numpy() * (1 if people > 1 else np.nan)
            row = {"condition": condition, "duration_ms": duration, "people": people}
            row |= {"reals": int(total[2]), "fakes": int(total[3])}
            for name, *values in zip(_RATES, _detection(total), low, high, strict=True):
                row |= dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))
            rows.append(row | {"false_alarm_rate_on_flagged": cell.yes[(cell.label == 0) & (cell.flagged == 1)].mean()})
    return pd.DataFrame(rows)


def _measures(judged: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each measure's name, and the trials whose mean `yes` it is."""
    for label, part in judged.groupby("label"):
        yield _RATES[label], part
    if judged.label.nunique() > 1:  # or it would repeat the hit rate
        yield "accuracy", judged.assign(yes=(judged.yes == judged.label).astype(float))


def _means(judged: pd.DataFrame, unit: str, *factors: str) -> pd.DataFrame:
    return judged.groupby([unit, "condition", *factors], as_index=False).yes.mean()


def _effects(means: pd.DataFrame, factors: list[str], lost_df: int = 0) -> pd.DataFrame:
    """The type II table of the factors that vary. Empty if nothing is left to test them against."""
    factors = [factor for factor in factors if means[factor].nunique() > 1]
    if factors and means.groupby(factors).ngroups == means[factors].nunique().prod():
        fit = ols(f"yes ~ {' * '.join(f'C({factor})' for factor in factors)}", means).fit()
        if (df := fit.df_resid - lost_df) > 0 and fit.ssr > 1e-12:
            table = anova_lm(fit, typ=2).rename(index=lambda name: name.replace("C(", "").replace(")", "").lower())
            table.loc["residual", "df"] = df
            table["F"] *= df / fit.df_resid
            return table.assign(p=stats.f.sf(table.F, table.df, df))[_ANOVA]
    return pd.DataFrame(columns=_ANOVA, dtype=float)


def anova(judged: pd.DataFrame, unit: str) -> pd.DataFrame:
    """Condition by duration, on the mean of each `unit` in each cell: "video", or "person" if each has one condition.

    A person's cells are not independent, so "person" gives a mixed ANOVA, with an error term for each stratum.
    """
    tables = []
    for measure, part in _measures(judged):
        means = _means(part, unit, "duration_ms")
        if unit == "video":
            strata = [_effects(means, ["condition", "duration_ms"])]
        else:
            between = _effects(_means(means, unit), ["condition"]).rename(index={"residual": "residual_between"})
            centred = means.assign(yes=means.yes - means.groupby(unit).yes.transform("mean"))
            within = _effects(centred, ["condition", "duration_ms"], means[unit].nunique() - means.condition.nunique())
            strata = [between, within.drop("condition", errors="ignore")]
        tables += [table.rename_axis("effect").reset_index().assign(measure=measure) for table in strata]
    return pd.concat(tables)[["measure", "effect", *_ANOVA]]


def comparisons(judged: pd.DataFrame, unit: str) -> pd.DataFrame:
    """Unpaired t-tests between conditions. Bonferroni's family is a measure's tests at each duration, or at all."""
    rows = []
    for measure, part in _measures(judged):
        pairs = list(combinations(sorted(part.condition.unique(), key=lambda name: (name == "unaided", name)), 2))
        cells = [(duration, cell, part.duration_ms.nunique()) for duration, cell in part.groupby("duration_ms")]
        for duration, cell, family in [*cells, ("all", part, 1)]:
            means = _means(cell, unit)
            for names in pairs:
                a, b = (means.yes[means.condition == name] for name in names)
                testable = min(len(a), len(b)) > 1 and a.var() + b.var() > 0
                moments = a.mean(), a.std(), len(a), b.mean(), b.std(), len(b)  # ttest_ind warns of a constant group
                t, p = stats.ttest_ind_from_stats(*moments) if testable else (np.nan, np.nan)
                test = a.mean() - b.mean(), t, max(len(a) + len(b) - 2, 0), p, np.minimum(p * family * len(pairs), 1)
                rows.append((measure, duration, *names, *test))
    columns = ["measure", "duration_ms", "condition", "against", "difference", "t", "df", "p", "p_bonferroni"]
    return pd.DataFrame(rows, columns=columns)


def engagement(judged: pd.DataFrame, people: pd.DataFrame) -> pd.DataFrame:
    """Each aid's gain in hit rate within a person, by the share of probes caught, with a one-sided t-test."""
    hits, rows = judged[judged.label == 1].pivot_table("yes", "person", "condition"), []
    for aid in hits.columns.drop("unaided") if "unaided" in hits else []:
        gains = (hits[aid] - hits.unaided).dropna()
        for level, gain in gains.groupby(people.set_index("person").engagement):
            testable = len(gain) >= MIN_ENGAGEMENT_BIN and gain.var() > 0
            t, p = stats.ttest_1samp(gain, 0, alternative="greater") if testable else (np.nan, np.nan)
            rows.append((aid, level, len(gain), gain.mean(), t, p))
    return pd.DataFrame(rows, columns=["condition", "engagement", "people", "gain", "t", "p"])


def difficulty(judged: pd.DataFrame) -> pd.DataFrame:
    """How often each fake was picked from its pair. 0.5 is chance."""
    return judged.groupby("video", as_index=False).yes.agg(responses="size", correct_rate="mean")
