"""One row for each video of a data set: what predictions.csv holds, and `trainer.predict` returns."""

from typing import NamedTuple

from tellframe.analysis.calibration import Calibration
from tellframe.analysis.pooling import Timeline, pooled_logit
from tellframe.datamodules.clips.reading import SplitVideo

_UNCALIBRATED = Calibration(slope=1.0, offset=0.0, threshold=0.0, frame_threshold=0.0)


def reported_with(calibration: Calibration, protocol: str) -> Calibration:
    """What turns logits into a result's probabilities and calls. Papers take the network's own, and cut at 0.5."""
    return _UNCALIBRATED if protocol == "frames32" else calibration


class Prediction(NamedTuple):
    """A video with no score has None for `p_fake` and `logit`, and a `status` and `reason` that say why."""

    video: str
    label: int  # 1 is fake
    p_fake: float | None
    status: str
    reason: str
    logit: float | None
    group: str
    method: str
    dataset: str
    protocol: str  # tellframe or frames32


def prediction(
    source: SplitVideo, timelines: list[Timeline], calibration: Calibration, frames_needed: int, protocol: str
) -> Prediction:
    """The row of a video whose tracks were scored as `timelines`."""
    video, entry = source.video, source.stored.entry
    logit = p_fake = None
    if timelines:
        logit = pooled_logit(timelines, protocol)
        p_fake = float(reported_with(calibration, protocol).probability(logit))
        status, reason = "damaged" if entry.damage else "ok", entry.damage
    else:
        status, reason = entry.why_unscored(frames_needed)
    origin = video.group, video.method, video.dataset, protocol
    return Prediction(video.name, video.label, p_fake, status, reason, logit, *origin)
