"""Metrics for each forgery method, or for each value of any other column of a list of videos."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from tqdm import tqdm

from tellframe.analysis.metrics import measure_with_intervals

MOST_VALUES = 64  # a column with more names its videos, and does not sort them into kinds


def subsets(values: Sequence[str], labels: np.ndarray, domains: Sequence[str] | None = None) -> dict[str, np.ndarray]:
    """For each value but "", which videos measure it: its own and, if they are of one class, all of the other.

    So a forgery method is measured against every real video, as papers do, and a camera against its own. Where
    the other class has videos in the same `domains`, as DF40's methods have reals of their own, only those join.
    """
    cells, found = np.array(values, object), {}
    homes = np.unique(domains or [""] * len(labels), return_inverse=True)[1]
    for value in sorted(set(values) - {""}):
        own = cells == value
        others = ~np.isin(labels, labels[own])
        near = others & np.isin(homes, homes[own])
        found[value] = own | (near if near.any() else others)
    return found


def is_kind(values: Sequence[str]) -> bool:
    """Whether a column sorts videos into kinds, unlike one of links or lengths, with a new value in each row."""
    kinds = len(set(values) - {""})
    return kinds <= MOST_VALUES and (kinds <= 8 or kinds < sum(map(bool, values)))


def class_counts(labels: np.ndarray) -> dict[str, int]:
    """As metrics.json names them."""
    return {"videos": len(labels), "real_videos": int((labels == 0).sum()), "fake_videos": int(labels.sum())}


def by_column(
    columns: Mapping[str, Sequence[str]], logits: np.ndarray, labels: np.ndarray, groups: np.ndarray, threshold: float
) -> dict[str, Any]:
    """Video metrics with intervals and counts, under keys such as `method/Deepfakes/video_auc`."""
    results: dict[str, Any] = {}
    parts = {
        f"{column}/{value}": some
        for column, cells in columns.items()
        for value, some in subsets(cells, labels, columns.get("domain")).items()
    }
    for part, chosen in tqdm(parts.items(), "Metrics by column", unit="part", leave=False, delay=5, mininterval=5):
        measured = measure_with_intervals(logits[chosen], labels[chosen], groups[chosen], threshold)
        found = {f"video_{name}": figure for name, figure in measured.items()} | class_counts(labels[chosen])
        results |= {f"{part}/{name}": figure for name, figure in found.items()}
    return results


def parts_of(metrics: Mapping[str, Any], split: str) -> dict[str, dict[str, Any]]:
    """The split's breakdown in a metrics.json, as {"method/Deepfakes": {"video_auc": ...}}."""
    parts: dict[str, dict[str, Any]] = {}
    for key, value in metrics.items():
        part, _, name = key.removeprefix(f"{split}/").rpartition("/")
        if part and key.startswith(f"{split}/"):
            parts.setdefault(part, {})[name] = value
    return parts
