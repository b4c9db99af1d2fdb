"""Measures the claims of ADA-FInfer's section 4 on a data set, and draws its figures."""

import logging
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from omegaconf import DictConfig
from scipy.special import expit
from tqdm import tqdm

from tellframe.analysis import plots
from tellframe.analysis.entropy import PairEntropy, pair_entropy, temporal_entropy
from tellframe.analysis.hypotheses import Finding, by_source, exceeds
from tellframe.analysis.metrics import Estimate, mean_interval
from tellframe.analysis.tables import markdown, write_csv
from tellframe.checkpoint import Checkpoint, load_checkpoint
from tellframe.configuration import plain
from tellframe.datamodules.errors import DatasetError, TellframeError
from tellframe.datamodules.faces.crops import read_crops
from tellframe.datamodules.faces.entry import Entry, Track
from tellframe.datamodules.faces.store import sha256
from tellframe.datamodules.index import Video
from tellframe.datamodules.people import labelled_rows
from tellframe.datamodules.selection import candidates, draw, long_stretches
from tellframe.models.finfer import FInfer
from tellframe.run_folder import RunFolder, fingerprint
from tellframe.testing_data import data_to_test
from tellframe.wandb_log import WandbLog, mode_of

log = logging.getLogger(__name__)

# First frames of the pairs. They are fixed, so that a fake and its original are measured at the same moments.
_STARTS = range(0, 40, 10)
_CURVES = {"Joint entropy": "joint", "Mutual information": "mutual", "Conditional entropy": "conditional"}


@dataclass(frozen=True)
class Measured:
    video: Video
    entry: Entry
    track: int
    pairs: dict[int, PairEntropy]  # by gap
    temporal: dict[str, float]  # by selection

    @property
    def kind(self) -> str:
        return "fake" if self.video.label else "real"


def _clip(track: Track, runs: list[range], span: int, selection: str, zeta: float, seed: int) -> range:
    rng = np.random.default_rng([seed, int(abs(track.points.sum()))])
    return draw(candidates(track, [run for run in runs if len(run) >= span], span, selection, zeta), span, rng)[1]


def _measure(video: Video, entry: Entry, gaps: list[int], needed: int, config: DictConfig) -> Measured | None:
    """On the longest track. None if no face stays in view for `needed` frames."""
    tracks = {n: entry.track(n) for n in range(entry.track_count)}
    runs = {n: long_stretches(track, 1, labelled_rows(video, track)) for n, track in tracks.items()}
    tracks = {n: track for n, track in tracks.items() if any(len(run) >= needed for run in runs[n])}
    if not tracks:
        return None
    number = max(tracks, key=lambda n: len(tracks[n].frames))
    track = tracks[number]
    rows = next(run for run in runs[number] if len(run) >= needed)
    starts = [rows[start] for start in _STARTS if start + gaps[-1] < len(rows)]
    clips = {
        way: _clip(track, runs[number], config.span, way, config.data.zeta, config.seed)
        for way in ("adaptive", "random")
    }
    wanted = sorted({start + gap for start in starts for gap in (0, *gaps)}.union(*clips.values()))
    crops = dict(zip(wanted, read_crops(track.folder, wanted).contiguous().numpy(), strict=True))
    pairs = {gap: PairEntropy(*np.mean([pair_entropy(crops[s], crops[s + gap]) for s in starts], 0)) for gap in gaps}
    temporal = {way: temporal_entropy(np.stack([crops[row] for row in clip])) for way, clip in clips.items()}
    return Measured(video, entry, number, pairs, temporal)


def _of(found: list[Measured], kind: str, value: Callable[[Measured], float]) -> dict[str, float]:
    """`kind` is all, real, fake or a forgery method."""
    return by_source((m.video.group, value(m)) for m in found if kind in ("all", m.kind, m.video.method))


def _bits(found: list[Measured], kind: str, measure: str, gap: int) -> dict[str, float]:
    return _of(found, kind, lambda m: getattr(m.pairs[gap], measure))


def _findings(found: list[Measured], gaps: list[int], config: DictConfig) -> dict[str, Finding | None]:
    def test(measure: str, higher: str, lower: str) -> Finding | None:
        return exceeds(*(_bits(found, kind, measure, config.gap) for kind in (higher, lower)))

    low, high = config.low_quality, config.high_quality
    methods = sorted({m.video.method for m in found if m.video.method})
    marginals = (_of(found, kind, lambda m: sum(m.pairs[config.gap][:2])) for kind in ("real", "fake"))
    return {
        f"19: joint entropy, {low} above {high}": test("joint", low, high),
        "23: entropy of both frames, real above fake": exceeds(*marginals),
        "24: joint entropy, fake above real": test("joint", "fake", "real"),
        "25: mutual information, real above fake": test("mutual", "real", "fake"),
        **{f"25: real above {method}": test("mutual", "real", method) for method in methods if len(methods) > 1},
        f"4.3: conditional entropy, gap {gaps[-1]} above gap {gaps[0]}": exceeds(
            *(_bits(found, "all", "conditional", gap) for gap in (gaps[-1], gaps[0]))
        ),
        "4.3: temporal entropy, random above adaptive clip": exceeds(
            _of(found, "all", lambda m: m.temporal["random"]), _of(found, "all", lambda m: m.temporal["adaptive"])
        ),
    }


def _findings_table(findings: dict[str, Finding | None]) -> str:
    def cells(f: Finding | None) -> list[str]:
        if f is None:
            return ["", "", "", "too few videos"]
        gap = f"{f.difference:+.3f} ({f.difference_low:+.3f} to {f.difference_high:+.3f})"
        sources = f"{f.sources}, unpaired" if f.agreeing is None else f"{f.agreeing} of {f.sources}"
        return [f"{f.higher:.2f}, {f.lower:.2f}", gap, sources, f.verdict]

    header = ["Claim", "Means (bits)", "Difference (95% interval)", "Sources that agree", "Result"]
    return markdown([header, *([claim, *cells(finding)] for claim, finding in findings.items())])


def _draw_entropies(found: list[Measured], gaps: list[int], config: DictConfig, folder: Path) -> None:
    def curve(kind: str, measure: str) -> dict[int, Estimate]:
        return {gap: Estimate(*mean_interval(np.array([*_bits(found, kind, measure, gap).values()]))) for gap in gaps}

    kinds = sorted({m.kind for m in found}, reverse=True)
    curves = {title: {kind: curve(kind, measure) for kind in kinds} for title, measure in _CURVES.items()}
    plots.against_gap(folder / "entropy_by_gap", curves)
    qualities = {
        f"{config[f'{level}_quality']} ({level} quality)": _bits(found, config[f"{level}_quality"], "joint", config.gap)
        for level in ("high", "low")
    }
    if all(qualities.values()):
        plots.joint_entropy_by_quality(folder / "joint_entropy_by_quality", qualities)
    else:
        log.warning(f"Fig. 3 needs fakes by both {config.high_quality} and {config.low_quality}, and is left out.")


def _draw_motion(found: list[Measured], config: DictConfig, folder: Path) -> None:
    if not (named := [m for m in found if str(config.video or "") in m.video.name]):
        raise TellframeError(f"No measured video has {config.video!r} in its name. entropies.csv lists them.")
    chosen = max(named, key=lambda m: m.entry.frames)
    track = chosen.entry.track(chosen.track)
    runs = long_stretches(track, config.span, labelled_rows(chosen.video, track))
    (calm,) = candidates(track, runs, config.span, "adaptive", config.data.zeta)
    clip = _clip(track, runs, config.span, "adaptive", config.data.zeta, config.seed)
    spans = {f"Chosen clip (ζ = {config.data.zeta:g})": calm, "Frames drawn from it": clip}
    plots.motion_with_clip(folder / "motion", chosen.video.name, track.frames, track.motion, spans)


@torch.inference_mode()
def _draw_correlations(found: list[Measured], checkpoint: Checkpoint, config: DictConfig, folder: Path) -> None:
    """Figs. 4 and 5, from one adaptively selected clip of each video."""
    network, recipe, matrices = checkpoint.network, checkpoint.recipe, []
    assert isinstance(network, FInfer)
    for m in tqdm(found, "Correlating", unit="video", delay=1):
        track = m.entry.track(m.track)
        rows = _clip(track, recipe.span(network.window), "adaptive", config.data.zeta, config.seed)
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


def _log_to_wandb(config: DictConfig, run: RunFolder, results: dict[str, Any]) -> None:
    """The plots hold no faces, so they need no wandb.upload."""
    logger, pictures = WandbLog(config, run), sorted(run.path.glob("*.png"))
    logger.log_metrics(results)
    for picture in pictures:
        logger.log_image(f"plots/{picture.stem}", [str(picture)])
    logger.finalize("success")


def analyze(config: DictConfig, typed: Collection[str] = ()) -> dict[str, Any]:
    """Returns what metrics.json holds."""
    asked, logging_on = plain(config), mode_of(config) != "disabled"
    if not (isinstance(asked["gaps"], list) and all(type(n) is int and n > 0 for n in (*asked["gaps"], config.gap))):
        raise TellframeError("gap must be a number of frames above 0, and gaps a list of them, such as [1,5,20].")
    if len({*config.gaps, config.gap}) < 2:
        raise TellframeError("gaps must hold a gap other than gap itself, or there is no curve to draw.")
    if type(config.span) is not int or config.span < 2:
        raise TellframeError(f"span must be a number of frames from 2 up, not {config.span!r}.")
    checkpoint = load_checkpoint(config.checkpoint) if config.checkpoint else None
    if checkpoint and not isinstance(checkpoint.network, FInfer):
        raise TellframeError("Figs. 4 and 5 need an FInfer or ADA-FInfer checkpoint. Without one, the rest is drawn.")
    data = data_to_test(config, checkpoint, typed)
    videos = [video for video in data.splits["test"] if video.present]
    run = RunFolder(
        config, {"videos": fingerprint(videos), "checkpoint": sha256(checkpoint.path) if checkpoint else ""}
    )
    gaps = sorted({*config.gaps, config.gap})
    needed = max(gaps[-1] + 1, config.span, checkpoint.recipe.span(checkpoint.network.window) if checkpoint else 0)
    stored = tqdm(data.fill_store(videos, training=False), "Measuring", unit="video", delay=1)
    found = [m for v, s in zip(videos, stored, strict=True) if (m := _measure(v, s.entry, gaps, needed, config))]
    if not found:
        raise DatasetError(f"No video shows a face for {needed} frames in a row. Lower gap, gaps and span.")

    run.write_config()
    header = ("video", "label", "group", "method", "gap", "first", "second", *_CURVES.values(), "temporal_adaptive")
    rows = (
        (
            m.video.name,
            m.video.label,
            m.video.group,
            m.video.method,
            gap,
            *p,
            p.mutual,
            p.conditional,
            *m.temporal.values(),
        )
        for m in found
        for gap, p in m.pairs.items()
    )
    write_csv(run.path / "entropies.csv", (*header, "temporal_random"), rows)
    _draw_entropies(found, gaps, config, run.path)
    _draw_motion(found, config, run.path)
    if checkpoint:
        _draw_correlations(found, checkpoint, config, run.path)
    findings = _findings(found, gaps, config)
    fakes = sum(m.video.label for m in found)
    report = f"{len(found) - fakes} real and {fakes} fake videos of {data.title}, at a gap of {config.gap} frames. "
    report += f"{len(videos) - len(found)} more show no face for {needed} frames in a row.\n\n"
    report += _findings_table(findings)
    (run.path / "findings.md").write_text(report, encoding="utf-8")
    results: dict[str, Any] = {"videos": len(found), "fake_videos": fakes, "left_out": len(videos) - len(found)}
    for claim, finding in findings.items():
        results |= {f"{claim}/{name}": value for name, value in finding._asdict().items()} if finding else {}
    run.write_metrics(results)
    if logging_on:
        _log_to_wandb(config, run, results)
    print(f"{report}\nResults are in {run.path}")
    return results
