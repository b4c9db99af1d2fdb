"""The callbacks that measure every detector, in training and in `evaluate` alike."""

from typing import Any

from lightning import Callback

from tellframe.analysis.calibration import Calibration
from tellframe.datamodules.base import VideoDataModule
from tellframe.engine.callbacks.maps import MapMetrics
from tellframe.engine.callbacks.metrics import DetectionMetrics
from tellframe.engine.callbacks.temporal import TemporalMetrics


class Measures:
    def __init__(self, data: VideoDataModule, calibration: Calibration | None = None) -> None:
        self.detection, self.maps = DetectionMetrics(data, calibration), MapMetrics()
        self.temporal = TemporalMetrics(self.detection)

    @property
    def callbacks(self) -> list[Callback]:
        return [self.detection, self.maps, self.temporal]

    def summary(self, split: str) -> dict[str, Any]:
        """The split's part of metrics.json, from its latest pass."""
        return self.detection.summary(split) | self.maps.summary(split) | self.temporal.summary(split)
