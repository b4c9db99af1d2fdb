"""The plot of a viewer study."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

_PANELS = {
    "accuracy": "Accuracy",
    "hit_rate": "Hit rate",
    "false_alarm_rate": "False-alarm rate",
    "d_prime": "Sensitivity (d')",
}
_LOOKS = {"unaided": ("#555555", "o"), "badge": ("#0072b2", "s"), "caricature": ("#d55e00", "^")}


def plot_rates(rates: pd.DataFrame, title: str, path: Path) -> None:
    """A panel for each measure that `viewers.rates` could work out, against presentation time."""
    rates = rates[rates.duration_ms != "all"].astype({"duration_ms": int})
    panels = {name: label for name, label in _PANELS.items() if rates[name].notna().any()}
    figure, durations = Figure((3 + 3 * len(panels), 4), layout="constrained"), sorted(rates.duration_ms.unique())
    for axes, (name, label) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
        for condition, line in rates.groupby("condition"):
            colour, marker = _LOOKS[condition]
            axes.plot(line.duration_ms, line[name], color=colour, marker=marker, label=condition)
            axes.vlines(line.duration_ms, line[f"{name}_low"], line[f"{name}_high"], colour, alpha=0.6)
        axes.set(xscale="log", xlabel="Presentation time (ms)", ylabel=label)
        axes.set_ylim((None, None) if name == "d_prime" else (-0.03, 1.03))
        axes.set_xticks(durations, map(str, durations))
        axes.minorticks_off()
    figure.axes[0].legend()
    figure.suptitle(f"{title}\nBars: 95% intervals over participants", parse_math=False, wrap=True)
    figure.savefig(path, dpi=130)
