"""One row for each video of a data set: what predictions.csv holds, and `trainer.predict` returns."""

from typing import NamedTuple

from tellframe.analysis.calibration import Calibration
from tellframe.analysis.pooling import Timeline, video_logit
from tellframe.datamodules.clips.reading import SplitVideo
from tellframe.inference.scoring import why_unscored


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


def prediction(
    source: SplitVideo, timelines: list[Timeline], calibration: Calibration, frames_needed: int
) -> Prediction:
    """The row of a video whose tracks were scored as `timelines`."""
    video, entry = source.video, source.stored.entry
    logit = p_fake = None
    if timelines:
        logit = video_logit(timelines)
        p_fake = float(calibration.probability(logit))
        status, reason = "damaged" if entry.damage else "ok", entry.damage
    else:
        status, reason = why_unscored(entry, frames_needed)
    return Prediction(video.name, video.label, p_fake, status, reason, logit, video.group, video.method)
