"""A run's page, as one file: its worst errors, its scores by method, and an embedding plot."""

import base64
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from tellframe.analysis.breakdown import parts_of
from tellframe.analysis.report.page import Moment
from tellframe.analysis.report.wording import printable
from tellframe.analysis.run_template import TEMPLATE

_BINS = 20
_PICTURE_PX = 224
_REAL = "#3b8fd4"
# Warm, so that none is taken for the reals' blue. Further methods share the last.
_FAKES = ("#d55e00", "#cc79a7", "#e69f00", "#009e73", "#9467bd", "#8c564b", "#bcbd22", "#8a8f98")


class ScoredRow(NamedTuple):
    """A video of predictions.csv that has a score."""

    video: str
    label: int
    p_fake: float
    method: str
    dataset: str


@dataclass(frozen=True)
class RunPage:
    """All that the page shows. Moments and embeddings are by the video's name."""

    name: str
    split: str
    network: str
    metrics: dict[str, Any]  # metrics.json
    rows: list[ScoredRow]
    unscored: list[dict[str, str]]
    worst: int  # videos shown of each class
    moments: dict[str, Moment]
    embeddings: dict[str, np.ndarray]


def worst_rows(rows: Sequence[ScoredRow], label: int, count: int) -> list[ScoredRow]:
    """The reals with the highest scores, or the fakes with the lowest."""
    return sorted((row for row in rows if row.label == label), key=lambda row: row.p_fake, reverse=not label)[:count]


def principal_plane(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(N, D) -> (N, 2) places along the first two principal components, and the share of the variance of each."""
    left, values, _ = np.linalg.svd((vectors - vectors.mean(axis=0)).astype(float), full_matrices=False)
    missing = max(2 - len(values), 0)
    places = np.pad((left * values)[:, :2], ((0, 0), (0, missing)))
    return places, np.pad(values**2, (0, missing))[:2] / max((values**2).sum(), 1e-30)


def _pictures(moment: Moment) -> list[str]:
    """The face, and its heat map over a grey copy, as data URLs."""
    face = cv2.resize(cv2.cvtColor(moment.face, cv2.COLOR_RGB2BGR), (_PICTURE_PX,) * 2, interpolation=cv2.INTER_CUBIC)
    heat = cv2.applyColorMap(
        cv2.convertScaleAbs(cv2.resize(moment.heat, face.shape[:2]), alpha=255), cv2.COLORMAP_INFERNO
    )
    both = face, cv2.addWeighted(cv2.cvtColor(face, cv2.COLOR_BGR2GRAY)[..., None].repeat(3, 2), 0.4, heat, 0.7, 0)
    return [
        f"data:image/jpeg;base64,{base64.b64encode(cv2.imencode('.jpg', one)[1].tobytes()).decode()}" for one in both
    ]


def _distributions(page: RunPage, threshold: float) -> list[dict[str, Any]]:
    """For each data set, its reals and then each method's fakes."""
    parts, kinds = parts_of(page.metrics, page.split), defaultdict(list)
    several = len({row.dataset for row in page.rows}) > 1
    for row in page.rows:
        kinds[row.dataset, row.label, row.method * row.label].append(row.p_fake)
    found = []
    for (dataset, label, method), scores in sorted(kinds.items()):
        counts = np.histogram(scores, _BINS, (0, 1))[0]
        part = parts.get(f"dataset/{dataset}/" * several + f"method/{method}", {})
        found.append(
            {
                "name": f"{dataset}: " * several + (method or ("real", "fake")[label]),
                "label": label,
                "counts": counts.tolist(),
                "wrong": int(((np.array(scores) > threshold) != label).sum()),
                "metrics": part,
            }
        )
    return found


def _scatter(page: RunPage) -> Mapping[str, Any] | None:
    rows = [row for row in page.rows if row.video in page.embeddings]
    if len(rows) < 3:
        return None
    places, shares = principal_plane(np.stack([page.embeddings[row.video] for row in rows]))
    places = (places - (places.max(axis=0) + places.min(axis=0)) / 2) / np.maximum(np.ptp(places, axis=0), 1e-12)
    kinds = [(row.method or "fake") if row.label else "" for row in rows]
    methods = sorted(set(kinds) - {""}, key=lambda method: (-kinds.count(method), method))
    colours = {"": _REAL} | {method: _FAKES[min(place, len(_FAKES) - 1)] for place, method in enumerate(methods)}
    named = methods if len(methods) <= len(_FAKES) else methods[: len(_FAKES) - 1]
    legend = [("real", _REAL), *((method, colours[method]) for method in named)]
    return {
        "points": [(row, x, y, colours[kind]) for row, (x, y), kind in zip(rows, places.tolist(), kinds, strict=True)],
        "legend": legend + [("other methods", _FAKES[-1])] * (named != methods),
        "shares": shares.tolist(),
    }


def render_run_page(page: RunPage) -> bytes:
    """As UTF-8. Every value is escaped, so a file's name stays text."""
    of = {key.removeprefix(f"{page.split}/"): v for key, v in page.metrics.items() if key.startswith(f"{page.split}/")}
    loader = PackageLoader("tellframe.analysis.report")  # for its frame and style
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters["printable"] = printable
    html = environment.from_string(TEMPLATE).render(
        page=page,
        of=of,
        parts=(parts := parts_of(page.metrics, page.split)),
        folded=[name for name in parts if not re.match(r"(dataset/[^/]+/)?method/|dataset/[^/]+$", name)],
        worst=[worst_rows(page.rows, label, page.worst) for label in (0, 1)],
        pictures={name: _pictures(moment) for name, moment in page.moments.items()},
        distributions=_distributions(page, of["threshold"]),
        scatter=_scatter(page),
    )
    return html.encode(errors="backslashreplace")
