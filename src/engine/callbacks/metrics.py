"""Scores whole videos in validation and test, and measures the detector on them."""

import logging
from dataclasses import replace
from typing import Any, NamedTuple, override

import numpy as np
import torch
from lightning import Callback, LightningModule, Trainer

from tellframe.analysis.breakdown import MOST_VALUES, by_column, class_counts, is_kind
from tellframe.analysis.calibration import Calibration
from tellframe.analysis.metrics import measure, measure_with_intervals
from tellframe.analysis.pooling import Timeline, frame_logits, pooled_logit
from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.clips.reading import SplitVideo
from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.index import Video, forged_at
from tellframe.inference.findings import with_frames_and_qualities
from tellframe.inference.predictions import reported_with

log = logging.getLogger(__name__)


def merge_ranks(by_video: dict[int, Any]) -> dict[int, Any]:
    """Every rank's results on every rank, in order of video. A video that two ranks scored counts once."""
    parts: list[Any] = [by_video]
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        parts *= torch.distributed.get_world_size()
        with torch.inference_mode(False):
            torch.distributed.all_gather_object(parts, by_video)
    return dict(sorted({video: result for part in parts for video, result in part.items()}.items()))


def is_rehearsal(trainer: Trainer) -> bool:
    """Whether this pass is one of Lightning's checks, which are too short to measure anything."""
    return trainer.sanity_checking or bool(trainer.fast_dev_run)  # type: ignore[attr-defined]


class Scored(NamedTuple):
    """Logits at one level, with the label and source video of each."""

    logits: np.ndarray
    labels: np.ndarray
    groups: np.ndarray


def by_level(
    sources: list[SplitVideo], timelines: dict[int, list[Timeline]], protocol: str = "tellframe"
) -> tuple[Scored, Scored]:
    """Videos, then frames. Outside its `segments`, the frames of a fake are real."""
    labels = np.array([sources[video].video.label for video in timelines], int)
    groups = np.unique([sources[video].video.group for video in timelines], return_inverse=True)[1]
    frames = {video: frame_logits(tracks, protocol) for video, tracks in timelines.items()}
    logits = np.concatenate([[], *(logits for _, logits in frames.values())])
    forged = [forged_at(sources[video].video, times_s) for video, (times_s, _) in frames.items()]
    return (
        Scored(np.array([pooled_logit(tracks, protocol) for tracks in timelines.values()]), labels, groups),
        Scored(logits, np.concatenate([[], *forged]).astype(int), groups.repeat(np.array([*map(len, forged)], int))),
    )


def fit_calibration(sources: list[SplitVideo], timelines: dict[int, list[Timeline]], measured_on: str) -> Calibration:
    """All that verdicts need, from scored videos of both classes."""
    videos, frames = by_level(sources, timelines)
    if not frames.labels.any():
        raise TellframeError("No scored validation frame lies in a forged segment. Set data.eval_selection=sliding.")
    fit = replace(Calibration.fit(videos.logits, videos.labels, frames.logits, frames.labels), measured_on=measured_on)
    return with_frames_and_qualities(fit, ((sources[video], tracks) for video, tracks in timelines.items()))


def _columns(videos: list[Video]) -> dict[str, list[str]]:
    """What the metrics are broken down by: the method of each fake, and the other columns of the videos' list."""
    headings = dict.fromkeys(heading for video in videos for heading in video.columns)
    columns = {heading: [video.columns.get(heading, "") for video in videos] for heading in headings}
    if unfit := [heading for heading, values in columns.items() if not is_kind(values)]:
        log.info(f"No metrics by {', '.join(unfit)}: there are over {MOST_VALUES} values, or a new one in each row.")
    kinds = {heading: values for heading, values in columns.items() if heading not in unfit}
    return {"method": [video.method if video.label else "" for video in videos]} | kinds


class DetectionMetrics(Callback):
    """Each validation fits the calibration, which is saved with that epoch's checkpoint. Testing only applies it."""

    data: VideoDataModule  # that of the latest Trainer call

    def __init__(self) -> None:
        self.calibration: Calibration | None = None
        self.timelines: dict[str, dict[int, list[Timeline]]] = {}  # by split, then by video

    @override
    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        self.data = trainer.datamodule  # type: ignore[attr-defined]

    def _collect(self, split: str, detector: Any) -> tuple[Scored, Scored]:
        timelines = {video: scores.timelines() for video, scores in detector.scores.items()}
        self.timelines[split] = merge_ranks({video: tracks for video, tracks in timelines.items() if tracks})
        return self.levels(split)

    @override
    def on_validation_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if is_rehearsal(trainer):
            return
        videos, frames = self._collect("val", pl_module)
        if len(set(videos.labels)) < 2:
            raise TellframeError("Validation stopped before it saw both classes. Raise trainer.limit_val_batches.")
        stand_ins = any(source.stand_in for source in self.data.sources["val"])
        measured_on = "self_blend" if stand_ins else "val"
        self.calibration = fit_calibration(self.data.sources["val"], self.timelines["val"], measured_on)
        logged = {
            f"{part}/{name}": value
            for part, numbers in self._parts("val").items()
            for name, value in self._measure("val", numbers, final=False).items()
            if value is not None
        }
        loss = float(np.logaddexp(0, np.where(frames.labels, -frames.logits, frames.logits)).mean())
        # Small validation sets often tie on AUC, and the loss then decides.
        pl_module.log_dict(logged | {"val/loss": loss, "val/merit": logged["val/video_auc"] - 1e-4 * loss / (1 + loss)})

    @override
    def on_test_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._collect("test", pl_module)

    def _parts(self, split: str) -> dict[str, list[int]]:
        """By the start of their keys, the videos of the whole split, and those of each data set if it has several."""
        sources = self.data.sources[split]
        names = dict.fromkeys(source.video.dataset for source in sources)
        apart = {f"{split}/dataset/{n}": [i for i, s in enumerate(sources) if s.video.dataset == n] for n in names}
        return {split: list(range(len(sources)))} | (apart if len(apart) > 1 else {})

    def _measure(self, split: str, numbers: list[int], final: bool) -> dict[str, Any]:
        """The metrics of those videos of the split. `final` adds intervals, counts and the breakdown."""
        assert self.calibration
        sources, every = self.data.sources[split], self.timelines.get(split, {})
        timelines = {number: every[number] for number in numbers if number in every}
        videos, frames = by_level(sources, timelines, self.data.protocol)
        cuts = reported_with(self.calibration, self.data.protocol)
        results: dict[str, Any] = {}
        for level, scored, cut in (("video", videos, cuts.threshold), ("frame", frames, cuts.frame_threshold)):
            values = measure_with_intervals(*scored, cut) if final else measure(scored.logits, scored.labels, cut)
            results |= {f"{level}_{name}": value for name, value in values.items()}
        if not final:
            return results
        names = {sources[number].video.dataset for number in numbers}
        missing = sum(not video.present for video in self.data.splits[split] if video.dataset in names)
        unscored = sum(not sources[number].spans and sources[number].video.present for number in numbers) + missing
        counts = {"frames": len(frames.labels), "unscored_videos": unscored, "missing_videos": missing}
        # Each set's fakes are measured against its own reals, so a split of several has no breakdown as a whole.
        columns = _columns([sources[number].video for number in timelines]) if len(names) == 1 else {}
        return results | class_counts(videos.labels) | counts | by_column(columns, *videos, cuts.threshold)

    def summary(self, split: str) -> dict[str, Any]:
        """Every metric of the split's latest pass, with intervals and counts."""
        assert self.calibration
        cuts = reported_with(self.calibration, self.data.protocol)
        results = {
            f"{split}/protocol": self.data.protocol,
            f"{split}/partial": self.data.partial,
            f"{split}/threshold": float(cuts.probability(cuts.threshold)),
        }
        for part, numbers in self._parts(split).items():
            results |= {f"{part}/{name}": value for name, value in self._measure(split, numbers, final=True).items()}
        return results

    def levels(self, split: str) -> tuple[Scored, Scored]:
        """The videos and frames of the split's latest pass, pooled as for a verdict: thresholds are for `detect`."""
        return by_level(self.data.sources[split], self.timelines.get(split, {}))
