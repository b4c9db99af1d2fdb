"""The callbacks that measure every detector, in training and in `evaluate` alike."""

from typing import Any

from lightning import Callback

from tellframe.analysis.calibration import Calibration
from tellframe.callbacks.maps import MapMetrics
from tellframe.callbacks.metrics import DetectionMetrics
from tellframe.callbacks.temporal import TemporalMetrics
from tellframe.datamodules.base import VideoDataModule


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
