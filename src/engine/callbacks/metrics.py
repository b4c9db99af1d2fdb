"""Scores whole videos in validation and test, and measures the detector on them."""

from dataclasses import replace
from typing import Any, NamedTuple, override

import numpy as np
import torch
from lightning import Callback, LightningModule, Trainer

from tellframe.analysis.calibration import Calibration
from tellframe.analysis.metrics import measure, measure_with_intervals
from tellframe.analysis.pooling import Timeline, frame_logits, video_logit
from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.clips.reading import SplitVideo
from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.index import forged_at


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


def by_level(sources: list[SplitVideo], timelines: dict[int, list[Timeline]]) -> tuple[Scored, Scored]:
    """Videos, then frames. Outside its `segments`, the frames of a fake are real."""
    labels = np.array([sources[video].video.label for video in timelines], int)
    groups = np.unique([sources[video].video.group for video in timelines], return_inverse=True)[1]
    frames = {video: frame_logits(tracks) for video, tracks in timelines.items()}
    logits = np.concatenate([[], *(logits for _, logits in frames.values())])
    forged = [forged_at(sources[video].video, times_s) for video, (times_s, _) in frames.items()]
    return (
        Scored(np.array([video_logit(tracks) for tracks in timelines.values()]), labels, groups),
        Scored(logits, np.concatenate([[], *forged]).astype(int), groups.repeat(np.array([*map(len, forged)], int))),
    )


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
        if not frames.labels.any():
            raise TellframeError(
                "No scored validation frame lies in a forged segment. Set data.eval_selection=sliding."
            )
        self.calibration = Calibration.fit(videos.logits, videos.labels, frames.logits, frames.labels)
        if any(source.stand_in for source in self.data.sources["val"]):
            self.calibration = replace(self.calibration, measured_on="self_blend")
        logged = self._measure("val", videos, frames, intervals=False)
        loss = float(np.logaddexp(0, np.where(frames.labels, -frames.logits, frames.logits)).mean())
        # Small validation sets often tie on AUC, and the loss then decides.
        pl_module.log_dict(logged | {"val/loss": loss, "val/merit": logged["val/video_auc"] - 1e-4 * loss / (1 + loss)})

    @override
    def on_test_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._collect("test", pl_module)

    def _measure(self, split: str, videos: Scored, frames: Scored, intervals: bool) -> dict[str, Any]:
        assert self.calibration
        results: dict[str, Any] = {}
        levels = (
            ("video", videos, self.calibration.threshold),
            ("frame", frames, self.calibration.frame_threshold),
        )
        for level, scored, threshold in levels:
            if intervals:
                values = measure_with_intervals(*scored, threshold)
            else:
                values = measure(scored.logits, scored.labels, threshold)
            results |= {f"{split}/{level}_{name}": value for name, value in values.items()}
        return results

    def summary(self, split: str) -> dict[str, Any]:
        """Every metric of the split's latest pass, with intervals and counts."""
        assert self.calibration
        asked, (videos, frames) = self.data.splits[split], self.levels(split)
        missing = sum(not video.present for video in asked)
        counts = {
            "videos": len(videos.labels),
            "real_videos": int((videos.labels == 0).sum()),
            "fake_videos": int(videos.labels.sum()),
            "frames": len(frames.labels),
            "unscored_videos": sum(not source.spans and source.video.present for source in self.data.sources[split])
            + missing,
            "missing_videos": missing,
            "partial": self.data.partial,
            "threshold": float(self.calibration.probability(self.calibration.threshold)),
        }
        return self._measure(split, videos, frames, intervals=True) | {f"{split}/{k}": v for k, v in counts.items()}

    def levels(self, split: str) -> tuple[Scored, Scored]:
        """The videos and the frames of the split's latest pass."""
        return by_level(self.data.sources[split], self.timelines.get(split, {}))
