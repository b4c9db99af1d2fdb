"""Measures localisation in time, on the stretches that `detect` would report."""

from typing import Any, override

import numpy as np
from lightning import Callback, LightningModule, Trainer

from tellframe.analysis.calibration import Calibration
from tellframe.analysis.localisation import Located, measure_localisation
from tellframe.analysis.pooling import Timeline
from tellframe.datamodules.clips.reading import SplitVideo
from tellframe.datamodules.faces.entry import StoreEntry
from tellframe.datamodules.index import forged_at
from tellframe.engine.callbacks.metrics import DetectionMetrics, is_rehearsal
from tellframe.inference.findings import findings


def reported_stretches(
    entry: StoreEntry, timelines: list[Timeline], fit: Calibration, frame_step: int
) -> list[tuple[range, float]]:
    """The frames and the logit of each segment of each flagged track that is fit to judge."""
    return [
        (range(entry.track(number).frames[rows][0], entry.track(number).frames[rows][-1] + 1), logit)
        for number, finding in findings(entry, timelines, fit, frame_step).items()
        if not finding.flaw
        for rows, logit in finding.segments
    ]


def _locate(source: SplitVideo, timelines: list[Timeline], fit: Calibration, frame_step: int) -> Located:
    entry = source.stored.entry
    # The store keeps the times of frames that show a face. The others lie evenly between them.
    frames = np.concatenate([*(timeline.frames for timeline in timelines), [0, entry.frames]])
    times_s = np.concatenate([*(timeline.times_s for timeline in timelines), [0, entry.length_s]])
    known, first = np.unique(frames, return_index=True)
    forged = forged_at(source.video, np.interp(np.arange(entry.frames), known, times_s[first]))
    return Located(source.video.group, forged, reported_stretches(entry, timelines, fit, frame_step))


class TemporalMetrics(Callback):
    """Silent unless the split has a video with `segments`. A frame that was not scored counts as called real."""

    def __init__(self, detection: DetectionMetrics) -> None:
        self.detection = detection

    @override
    def on_validation_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not is_rehearsal(trainer):
            measured = self.summary("val", intervals=False)
            pl_module.log_dict({name: value for name, value in measured.items() if value is not None})

    def summary(self, split: str, intervals: bool = True) -> dict[str, Any]:
        """The localisation metrics of the split's latest pass."""
        sources, calibration = self.detection.data.sources[split], self.detection.calibration
        if self.detection.data.protocol == "frames32":  # a few frames cannot say where a forgery starts
            return {}
        if not any(source.video.segments and source.stored.entry.frames for source in sources):
            return {}
        assert calibration
        timelines = self.detection.timelines.get(split, {})
        located = [
            _locate(source, timelines.get(number, []), calibration, self.detection.data.frame_step)
            for number, source in enumerate(sources)
            if source.stored.entry.frames
        ]
        results: dict[str, Any] = measure_localisation(located, intervals) | {"videos": len(located)}
        if fakes := [video for video in located if video.forged.any()]:
            results |= {
                f"fakes_{k}": v for k, v in measure_localisation(fakes, intervals).items() if k.startswith("overlap")
            }
        return {f"{split}/temporal_{name}": value for name, value in results.items()}
