"""The papers' figures, sized for one or two columns of a page."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from tellframe.analysis.metrics import Estimate

_COLUMN_IN = 3.5
# Okabe and Ito's colours, which readers with colour blindness can tell apart.
_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
_STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=_COLOURS),
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 3,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "text.parse_math": False,  # a file name may hold dollar signs
}

Curve = Mapping[Any, Estimate]


@contextmanager
def _figure(path: Path, columns: float = 1, height_in: float = 2.4) -> Iterator[Figure]:
    """Saved as PDF for a paper and as PNG for a screen."""
    with mpl.rc_context(_STYLE):
        figure = Figure((columns * _COLUMN_IN, height_in), layout="constrained")
        yield figure
        for suffix in (".pdf", ".png"):
            figure.savefig(path.with_suffix(suffix), dpi=200)


def _draw_curve(axes: Any, curve: Curve, label: str | None = None) -> None:
    value, low, high = np.array(list(curve.values()), float).reshape(-1, 3).T
    (line,) = axes.plot(list(curve), value, marker="o", label=label)
    axes.fill_between(list(curve), low, high, color=line.get_color(), alpha=0.18, linewidth=0)


def curve_grid(path: Path, curves: Mapping[str, Curve], x_label: str, y_label: str) -> None:
    """A panel for each curve of percentages, with its interval. The shared axis spans at least chance to 100."""
    rows = -(-len(curves) // 4)
    with _figure(path, 2, 0.4 + 1.5 * rows) as figure:
        panels = figure.subplots(rows, min(len(curves), 4), sharey=True, squeeze=False).ravel()
        for axes, (name, curve) in zip(panels, curves.items(), strict=False):
            _draw_curve(axes, curve)
            axes.set_title(name)
            axes.grid(axis="y", alpha=0.3)
        panels[0].set_ylim(min(panels[0].get_ylim()[0], 48), 102)
        for axes in panels[len(curves) :]:
            axes.remove()
        figure.supxlabel(x_label, fontsize=8)
        figure.supylabel(y_label, fontsize=8)


def against_gap(path: Path, measures: Mapping[str, Mapping[str, Curve]]) -> None:
    """A panel for each measure, with a curve for each kind of video."""
    with _figure(path, 2, 2.1) as figure:
        for axes, (measure, curves) in zip(figure.subplots(1, len(measures)), measures.items(), strict=True):
            for kind, curve in curves.items():
                _draw_curve(axes, curve, kind)
            axes.set(xlabel="Gap (frames)", ylabel=f"{measure} (bits)")
        figure.axes[0].legend()


def joint_entropy_by_quality(path: Path, kinds: Mapping[str, Mapping[str, float]]) -> None:
    """Fig. 3. Each kind maps source videos to bits. Where kinds share sources, only those are drawn, in one order."""
    first, *others = kinds.values()
    shared = sorted(set(first).intersection(*others), key=first.__getitem__)
    with _figure(path) as figure:
        axes = figure.subplots()
        for (kind, bits), marker in zip(kinds.items(), "os", strict=False):
            values = [bits[source] for source in shared] or sorted(bits.values())
            axes.plot(range(1, len(values) + 1), values, marker, label=kind)
        axes.set(xlabel="Source video, in order of entropy", ylabel="Joint entropy (bits)")
        axes.locator_params(axis="x", integer=True)
        axes.legend()


def correlation_maps(path: Path, matrices: Mapping[str, np.ndarray]) -> None:
    """Fig. 4, on one colour scale."""
    limit = max(np.abs(matrix).max() for matrix in matrices.values())
    with _figure(path, 2, 2.0) as figure:
        panels = figure.subplots(1, len(matrices), sharey=True, squeeze=False).ravel()
        for axes, (name, matrix) in zip(panels, matrices.items(), strict=True):
            edge = len(matrix) + 0.5
            image = axes.imshow(matrix, cmap="RdBu", vmin=-limit, vmax=limit, extent=(0.5, edge, edge, 0.5))
            axes.set(title=name, xlabel="Actual frame")
            axes.locator_params(integer=True, nbins=4)
        panels[0].set_ylabel("Predicted frame")
        figure.colorbar(image, ax=panels.tolist(), label="Product of codes", shrink=0.8)


def corr_distribution(path: Path, kinds: Mapping[str, Sequence[float]]) -> None:
    """Fig. 5. A histogram, because a smoothed curve would spill past 0 and 1."""
    with _figure(path) as figure:
        axes = figure.subplots()
        for kind, values in kinds.items():
            shares = np.full(len(values), 1 / len(values))
            axes.hist(values, bins=20, range=(0, 1), weights=shares, alpha=0.6, label=f"{kind} ({len(values)} videos)")
        axes.set(xlabel="corr (high means real)", ylabel="Share of videos", xlim=(0, 1))
        figure.legend(loc="outside upper center", ncols=2)


def motion_with_clip(
    path: Path, title: str, frames: np.ndarray, motion: np.ndarray, spans: Mapping[str, range]
) -> None:
    """The motion of a track, with the rows `spans` shaded."""
    with _figure(path, 2, 1.9) as figure:
        axes = figure.subplots()
        axes.plot(frames, motion, label="Motion")
        for (name, rows), colour in zip(spans.items(), _COLOURS[2::2], strict=False):
            axes.axvspan(frames[rows[0]], frames[rows[-1]], color=colour, alpha=0.25, linewidth=0, label=name)
        axes.set(title=title, xlabel="Frame", ylabel="RMS flow (px of 64)", ylim=(0, None))
        figure.legend(loc="outside right center")
