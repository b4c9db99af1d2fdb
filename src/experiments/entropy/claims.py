"""Measures the claims of ADA-FInfer's section 4 on stored videos."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from omegaconf import DictConfig

from tellframe.analysis.entropy import PairEntropy, pair_entropy, temporal_entropy
from tellframe.analysis.hypotheses import Finding, by_source, exceeds
from tellframe.analysis.tables import markdown
from tellframe.datamodules.clips.people import labelled_rows
from tellframe.datamodules.clips.selection import candidates, draw, long_stretches
from tellframe.datamodules.faces.crops import read_crops
from tellframe.datamodules.faces.entry import StoreEntry, Track
from tellframe.datamodules.index import Video

# First frames of the pairs. They are fixed, so that a fake and its original are measured at the same moments.
_STARTS = range(0, 40, 10)
CURVES = {"Joint entropy": "joint", "Mutual information": "mutual", "Conditional entropy": "conditional"}


@dataclass(frozen=True)
class Measured:
    """One video's entropies in bits, on its longest track."""

    video: Video
    entry: StoreEntry
    track: int
    spans: list[range]  # the rows of it that have the video's label
    pairs: dict[int, PairEntropy]  # by gap
    temporal: dict[str, float]  # by selection

    @property
    def kind(self) -> str:
        """The label as a word: real or fake."""
        return "fake" if self.video.label else "real"


def selected_clip(track: Track, spans: list[range], frame_count: int, selection: str, zeta: float, seed: int) -> range:
    """The `frame_count` rows that `selection` picks within `spans`. A track and a seed always give the same."""
    rng = np.random.default_rng([seed, int(abs(track.points.sum()))])
    return draw(
        candidates(track, [span for span in spans if len(span) >= frame_count], frame_count, selection, zeta),
        frame_count,
        rng,
    )[1]


def measure_video(video: Video, entry: StoreEntry, gaps: list[int], needed: int, config: DictConfig) -> Measured | None:
    """On the longest track. None if no face stays in view for `needed` frames."""
    tracks = {n: entry.track(n) for n in range(entry.track_count)}
    spans = {n: long_stretches(track, 1, labelled_rows(video, track)) for n, track in tracks.items()}
    tracks = {n: track for n, track in tracks.items() if any(len(span) >= needed for span in spans[n])}
    if not tracks:
        return None
    number = max(tracks, key=lambda n: len(tracks[n].frames))
    track = tracks[number]
    rows = next(span for span in spans[number] if len(span) >= needed)
    starts = [rows[start] for start in _STARTS if start + gaps[-1] < len(rows)]
    clips = {
        way: selected_clip(track, spans[number], config.span, way, config.data.zeta, config.seed)
        for way in ("adaptive", "random")
    }
    wanted = sorted({start + gap for start in starts for gap in (0, *gaps)}.union(*clips.values()))
    crops = dict(zip(wanted, read_crops(track.folder, wanted).contiguous().numpy(), strict=True))
    pairs = {gap: PairEntropy(*np.mean([pair_entropy(crops[s], crops[s + gap]) for s in starts], 0)) for gap in gaps}
    temporal = {way: temporal_entropy(np.stack([crops[row] for row in clip])) for way, clip in clips.items()}
    return Measured(video, entry, number, spans[number], pairs, temporal)


def _of(found: list[Measured], kind: str, value: Callable[[Measured], float]) -> dict[str, float]:
    """`kind` is all, real, fake or a forgery method."""
    return by_source((m.video.group, value(m)) for m in found if kind in ("all", m.kind, m.video.method))


def bits(found: list[Measured], kind: str, measure: str, gap: int) -> dict[str, float]:
    """A field of `PairEntropy` at `gap` frames, by source video. `kind` is all, real, fake or a method."""
    return _of(found, kind, lambda m: getattr(m.pairs[gap], measure))


def check_claims(found: list[Measured], gaps: list[int], config: DictConfig) -> dict[str, Finding | None]:
    """A test of each claim, by its equation and its words. None where there are too few videos."""

    def test(measure: str, higher: str, lower: str) -> Finding | None:
        return exceeds(*(bits(found, kind, measure, config.gap) for kind in (higher, lower)))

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
            *(bits(found, "all", "conditional", gap) for gap in (gaps[-1], gaps[0]))
        ),
        "4.3: temporal entropy, random above adaptive clip": exceeds(
            _of(found, "all", lambda m: m.temporal["random"]), _of(found, "all", lambda m: m.temporal["adaptive"])
        ),
    }


def findings_table(findings: dict[str, Finding | None]) -> str:
    """The findings as a Markdown table."""

    def cells(f: Finding | None) -> list[str]:
        if f is None:
            return ["", "", "", "too few videos"]
        gap = f"{f.difference:+.3f} ({f.difference_low:+.3f} to {f.difference_high:+.3f})"
        sources = f"{f.sources}, unpaired" if f.agreeing is None else f"{f.agreeing} of {f.sources}"
        return [f"{f.higher:.2f}, {f.lower:.2f}", gap, sources, f.verdict]

    header = ["Claim", "Means (bits)", "Difference (95% interval)", "Sources that agree", "Result"]
    return markdown([header, *([claim, *cells(finding)] for claim, finding in findings.items())])
