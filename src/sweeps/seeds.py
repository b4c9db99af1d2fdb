"""Runs that differ in nothing but their seed."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, stdev
from typing import Any

from tellframe.engine.run_folder import identity

SEEDS = ("seed", "data.seed")


def recipe_of(record: dict[str, Any]) -> str:
    """The same for the config.yaml of two runs if they differ only in their seed, or in whether they were tested."""
    return repr(sorted((name, value) for name, value in identity(record).items() if name not in (*SEEDS, "test")))


def varied(settings: Sequence[Mapping[str, Any]]) -> list[str]:
    """The dotted names, other than those of seeds and fingerprints, whose values are not all alike."""
    names = sorted({name for one in settings for name in one if name not in SEEDS and not name.startswith("inputs.")})
    return [name for name in names if len({repr(one.get(name)) for one in settings}) > 1]


def mean_and_spread(values: Iterable[float | None]) -> tuple[float | None, float | None]:
    """The mean and the sample standard deviation. One value has no spread, and a missing one leaves no mean."""
    known = [value for value in values if value is not None] if None not in (values := list(values)) else []
    if len(set(known)) == 1:
        return known[0], 0.0 if known[1:] else None
    return (fmean(known), stdev(known)) if known else (None, None)
