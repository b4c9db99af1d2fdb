"""One video's page."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from tellframe.analysis.pooling import CLEAR
from tellframe.analysis.report.rendering import render
from tellframe.analysis.stretches import longest_bridge_s
from tellframe.analysis.tables import write_csv

BOXES, BOXED_PHOTO, CARICATURE = "boxes.mp4", "boxes.jpg", "caricature.mp4"
_COLUMNS = 1000  # a timeline has at most this many points, however long the video
_PICTURE_PX = 256


class Curve(NamedTuple):
    """One face's scores, averaged over half a second."""

    frames: np.ndarray
    times_s: np.ndarray
    p_fake: np.ndarray
    weights: np.ndarray


class Moment(NamedTuple):
    """A peak in a flagged face's scores, and what the detector saw there."""

    track: int
    time_s: float
    p_fake: float
    face: np.ndarray  # (S, S, 3) uint8 RGB
    heat: np.ndarray  # (S, S) in 0..1


class Correlation(NamedTuple):
    """How well FInfer predicted the frames of one window."""

    title: str
    track: int
    time_s: float
    matrix: np.ndarray  # (t, t) predicted by actual


@dataclass(frozen=True)
class Page:
    """What a page shows besides its record and its videos."""

    curves: dict[int, Curve] = field(default_factory=dict)  # by track
    moments: list[Moment] = field(default_factory=list)
    correlations: list[Correlation] = field(default_factory=list)
    problem: str = ""  # why the videos are missing


def _path(curve: Curve, shown: np.ndarray, length_s: float) -> str:
    """An SVG path in a box of _COLUMNS by 100, broken where no frame is shown. A column shows its highest score."""
    columns, starts = np.unique((curve.times_s[shown] / length_s * _COLUMNS).astype(int), return_index=True)
    if not len(columns):
        return ""
    heights = 100 - 100 * np.maximum.reduceat(curve.p_fake[shown], starts)
    breaks = np.diff(columns, prepend=-np.inf) > max(longest_bridge_s(curve.times_s) / length_s * _COLUMNS, 1)
    points = zip(breaks, columns, heights, strict=True)
    return "".join(f"M{x} {y:.1f}h0" if broken else f"L{x} {y:.1f}" for broken, x, y in points)


def _write_pictures(folder: Path, number: int, moment: Moment) -> None:
    size = (_PICTURE_PX, _PICTURE_PX)
    face = cv2.resize(cv2.cvtColor(moment.face, cv2.COLOR_RGB2BGR), size, interpolation=cv2.INTER_CUBIC)
    heat = cv2.resize(moment.heat, size)
    # On a grey face, every colour is the map's.
    grey = cv2.cvtColor(cv2.cvtColor(face, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    colours = cv2.applyColorMap(cv2.convertScaleAbs(heat, alpha=255), cv2.COLORMAP_INFERNO)
    for name, picture in (("face", face), ("heat", cv2.addWeighted(grey, 0.4, colours, 0.7, 0))):
        (folder / f"{name}{number}.jpg").write_bytes(cv2.imencode(".jpg", picture)[1].tobytes())


def write_page(folder: Path, record: dict[str, Any], page: Page) -> None:
    """Write index.html, its pictures and scores.csv beside the videos that are already in `folder`."""
    for number, moment in enumerate(page.moments, 1):
        _write_pictures(folder, number, moment)
    if page.curves:
        rows = ((track, *row) for track, curve in page.curves.items() for row in zip(*curve, strict=True))
        write_csv(folder / "scores.csv", ("track", "frame", "time_s", "p_fake", "weight"), rows)
    length_s = record["detection"]["length_s"]
    paths = {
        track: (_path(curve, curve.weights >= CLEAR, length_s), _path(curve, curve.weights < CLEAR, length_s))
        for track, curve in page.curves.items()
    }
    html = render(
        "page.html",
        record=record,
        page=page,
        paths=paths,
        columns=_COLUMNS,
        strongest=max((np.abs(found.matrix).max() for found in page.correlations), default=0) or 1,
        boxes=(folder / BOXES).is_file() and BOXES,
        boxed_photo=(folder / BOXED_PHOTO).is_file() and BOXED_PHOTO,
        caricature=(folder / CARICATURE).is_file() and CARICATURE,
    )
    (folder / "index.html").write_bytes(html)
