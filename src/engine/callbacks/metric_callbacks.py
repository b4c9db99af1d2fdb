"""The callbacks that measure every detector, under any Trainer."""

from typing import Any, NamedTuple

from tellframe.engine.callbacks.maps import MapMetrics
from tellframe.engine.callbacks.metrics import DetectionMetrics
from tellframe.engine.callbacks.temporal import TemporalMetrics


class MetricCallbacks(NamedTuple):
    """In the order in which they must run."""

    detection: DetectionMetrics
    maps: MapMetrics
    temporal: TemporalMetrics

    def summary(self, split: str) -> dict[str, Any]:
        """The split's part of metrics.json, from its latest pass."""
        return self.detection.summary(split) | self.maps.summary(split) | self.temporal.summary(split)


def metric_callbacks() -> MetricCallbacks:
    """A fresh set, for one detector."""
    detection = DetectionMetrics()
    return MetricCallbacks(detection, MapMetrics(), TemporalMetrics(detection))
