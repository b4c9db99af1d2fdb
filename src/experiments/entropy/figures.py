"""Gathers what ADA-FInfer's Figs. 3 to 5 show, and has them drawn."""

import logging
from pathlib import Path

import numpy as np
import torch
from omegaconf import DictConfig
from scipy.special import expit
from tqdm import tqdm

from tellframe.analysis import plots
from tellframe.analysis.metrics import Estimate, mean_interval
from tellframe.analysis.tables import write_csv
from tellframe.datamodules.clips.selection import candidates, long_stretches
from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.faces.crops import read_crops
from tellframe.experiments.entropy.claims import CURVES, Measured, bits, selected_clip
from tellframe.inference.checkpoint import Checkpoint
from tellframe.models.finfer import FInfer

log = logging.getLogger(__name__)


def draw_entropies(found: list[Measured], gaps: list[int], config: DictConfig, folder: Path) -> None:
    """The entropies against the gap in frames, and Fig. 3 if both of its methods are there."""

    def curve(kind: str, measure: str) -> dict[int, Estimate]:
        return {gap: Estimate(*mean_interval(np.array([*bits(found, kind, measure, gap).values()]))) for gap in gaps}

    kinds = sorted({m.kind for m in found}, reverse=True)
    curves = {title: {kind: curve(kind, measure) for kind in kinds} for title, measure in CURVES.items()}
    plots.against_gap(folder / "entropy_by_gap", curves)
    qualities = {
        f"{config[f'{level}_quality']} ({level} quality)": bits(found, config[f"{level}_quality"], "joint", config.gap)
        for level in ("high", "low")
    }
    if all(qualities.values()):
        plots.joint_entropy_by_quality(folder / "joint_entropy_by_quality", qualities)
    else:
        log.warning(f"Fig. 3 needs fakes by both {config.high_quality} and {config.low_quality}, and is left out.")


def draw_motion(found: list[Measured], config: DictConfig, folder: Path) -> None:
    """The motion and the selected clip of the longest video whose name holds `config.video`."""
    if not (named := [m for m in found if str(config.video or "") in m.video.name]):
        raise TellframeError(f"No measured video has {config.video!r} in its name. entropies.csv lists them.")
    chosen = max(named, key=lambda m: m.entry.frames)
    track = chosen.entry.track(chosen.track)
    spans = long_stretches(track, config.span, chosen.spans)
    (calm,) = candidates(track, spans, config.span, "adaptive", config.data.zeta)
    clip = selected_clip(track, spans, config.span, "adaptive", config.data.zeta, config.seed)
    shaded = {f"Chosen clip (ζ = {config.data.zeta:g})": calm, "Frames drawn from it": clip}
    plots.motion_with_clip(folder / "motion", chosen.video.name, track.frames, track.motion, shaded)


@torch.inference_mode()
def draw_correlations(found: list[Measured], checkpoint: Checkpoint, config: DictConfig, folder: Path) -> None:
    """Figs. 4 and 5, from one adaptively selected clip of each video."""
    network, recipe, matrices = checkpoint.network, checkpoint.recipe, []
    assert isinstance(network, FInfer)
    for m in tqdm(found, "Correlating", unit="video", delay=1):
        track = m.entry.track(m.track)
        rows = selected_clip(
            track, m.spans, recipe.frames_covered(network.window), "adaptive", config.data.zeta, config.seed
        )
        codes = network.encode(checkpoint.view(read_crops(track.folder, rows[:: recipe.frame_step])))
        matrices.append(network.correlation(codes[None])[0].numpy())
    corr = expit([matrix.diagonal().mean() for matrix in matrices])  # Eq. 15
    rows_out = ((m.video.name, m.video.label, float(value)) for m, value in zip(found, corr, strict=True))
    write_csv(folder / "corr.csv", ("video", "label", "corr"), rows_out)
    members = {k: numbers for k in ("real", "fake") if (numbers := [n for n, m in enumerate(found) if m.kind == k])}
    plots.corr_distribution(folder / "corr_distribution", {kind: corr[n].tolist() for kind, n in members.items()})
    panels = {}
    for kind, numbers in members.items():
        # The video of median corr, so that nobody picks the example.
        panels[f"Median {kind} video"] = matrices[sorted(numbers, key=corr.__getitem__)[len(numbers) // 2]]
        panels[f"Mean of {len(numbers)} {kind}s"] = np.mean([matrices[n] for n in numbers], axis=0)
    plots.correlation_maps(folder / "correlation", panels)
