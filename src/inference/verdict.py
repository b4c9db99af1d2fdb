"""From a video's scores to an answer that says how far it can be trusted."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from tellframe.analysis.calibration import Calibration, quality_of
from tellframe.analysis.error_rates import AtQuality, Threshold, describe_quality, describe_threshold
from tellframe.analysis.pooling import CLEAR, video_logit
from tellframe.datamodules.faces.entry import Track
from tellframe.datamodules.faces.geometry import box_side
from tellframe.datamodules.sets.drawn.dataset import is_generated
from tellframe.datamodules.video.photo import is_photo
from tellframe.inference.checkpoint import Checkpoint, TrainedOn
from tellframe.inference.findings import findings, least_in_view_s, time_in_view_s, video_poorness
from tellframe.inference.scored_video import ScoredVideo

DETECTION_FORMAT = 1
_MOSTLY = 0.8  # a smaller judged share of a video or a face is named in the reason
_DISCOUNTED = "above the threshold, but by no more than chance explains in a video with this much to score"
_LISTED = 3  # stretches or faces that a reason spells out

Verdict = Literal["fake", "real", "inconclusive", "error"]


@dataclass(frozen=True)
class Segment:
    """A stretch that scores above the threshold. It is called forged only if its track's verdict is `fake`."""

    start_s: float
    end_s: float
    p_fake: float


@dataclass(frozen=True)
class Face:
    """One person in one shot."""

    number: int  # from 0; reasons and reports count faces from 1
    verdict: Verdict
    reason: str
    start_s: float
    end_s: float
    in_view_s: float
    judged_s: float  # how long it was both scored and clear
    face_px: int  # the median longer side of its box


@dataclass(frozen=True)
class ScoredFace(Face):
    """A face with its calibrated score, and the stretches that are above the threshold."""

    p_fake: float
    segments: list[Segment]


@dataclass(frozen=True)
class Detection:
    """The answer for one video or photograph. docs/detect.md explains each field."""

    video: str
    verdict: Verdict
    reason: str
    p_fake: float | None
    frames: int
    length_s: float
    tracks: list[ScoredFace]
    unscored_tracks: list[Face]  # too brief for the detector's window
    trained_on: TrainedOn
    threshold: Threshold
    format: int = DETECTION_FORMAT
    medium: Literal["video", "photograph"] = "video"
    at_quality: AtQuality | None = None  # None if no face was scored


def _some(parts: list[str]) -> str:
    more = len(parts) - _LISTED
    return ", ".join(parts[:_LISTED]) + (f" and {more} more" if more > 0 else "")


def calibrated_for(checkpoint: Checkpoint, medium: str) -> Checkpoint:
    """The checkpoint with the thresholds and error rates of a `Detection.medium`."""
    fit = checkpoint.calibration
    return replace(checkpoint, calibration=fit.for_photographs()) if medium == "photograph" else checkpoint


def _distrust(checkpoint: Checkpoint, scored_video: ScoredVideo, photo: bool) -> str:
    """Why this checkpoint's scores of this video allow no verdict, if so."""
    threshold = describe_threshold(checkpoint.calibration)
    if checkpoint.trained_on.generated and (photo or not is_generated(scored_video.video)):
        return "this checkpoint was trained on generated demo data, so its scores say nothing about other footage"
    if photo and not threshold.measured_on:
        return "this checkpoint has no thresholds or error rates for single frames, and those for videos do not apply"
    if not threshold.beats_chance:
        alarms, misses = threshold.false_alarms, threshold.misses
        return (
            f"this checkpoint has not been shown to beat chance: it flagged {alarms.errors} of {alarms.videos} "
            f"real {'frames' if photo else 'videos'} and missed {misses.errors} of {misses.videos} fakes"
        )
    return ""


def _between(fit: Calibration, logit: float, low: float, high: float) -> str:
    if not low < logit <= high:
        return ""
    usual_low, usual_high = fit.band()
    why = "" if usual_low < logit <= usual_high else ", which lie further apart for a face this small or soft"
    return f"between the thresholds for real and fake ({fit.probability(low):.2f} and {fit.probability(high):.2f}){why}"


def _faces(checkpoint: Checkpoint, scored_video: ScoredVideo, distrust: str) -> list[Face]:
    entry, timelines, fit = scored_video.entry, scored_video.timelines, checkpoint.calibration
    frame_s = entry.length_s / entry.frames
    scored = findings(entry, timelines, fit, checkpoint.recipe.frame_step)

    def ends_s(times_s: np.ndarray) -> tuple[float, float]:
        return round(float(times_s[0]), 3), round(min(float(times_s[-1]) + frame_s, entry.length_s), 3)

    def face(number: int, track: Track) -> Face:
        in_view_s, face_px = time_in_view_s(entry, track), round(float(np.median(box_side(track.points))))
        times = (*ends_s(track.times_s), in_view_s)
        if number not in scored:
            return Face(number, "inconclusive", "too brief for this detector", *times, 0.0, face_px)
        timeline, logit, (low, high), flaw, spans = scored[number]
        flagged = logit > high
        discounted = not flagged and np.average(timeline.logits, weights=timeline.weights) > high
        doubt = flaw or distrust or (_DISCOUNTED if discounted else _between(fit, logit, low, high))
        verdict: Verdict = "inconclusive" if doubt else "fake" if flagged else "real"
        reason = doubt or f"scores {'above' if flagged else 'below'} the threshold"
        clear_s = int((timeline.weights >= CLEAR).sum()) * checkpoint.recipe.frame_step * frame_s
        judged_s = 0.0 if flaw else round(min(clear_s, in_view_s), 3)
        segments = [Segment(*ends_s(track.times_s[rows]), float(fit.probability(score))) for rows, score in spans]
        return ScoredFace(number, verdict, reason, *times, judged_s, face_px, float(fit.probability(logit)), segments)

    return [face(number, entry.track(number)) for number in range(entry.track_count)]


def _left_out(checkpoint: Checkpoint, scored_video: ScoredVideo, faces: list[Face]) -> list[str]:
    """What a verdict of `real` does not cover."""
    entry, real = scored_video.entry, {face.number for face in faces if face.verdict == "real"}
    frames = [t.frames[t.weights >= CLEAR] for t in scored_video.timelines if t.track in real]
    step = checkpoint.recipe.frame_step
    share = len(np.unique(np.concatenate(frames) // step)) * step / entry.frames
    notes = [f"only {share * entry.length_s:.1f} s of {entry.length_s:.1f} s could be judged"] * (share < _MOSTLY)
    partly = [
        f"face {face.number + 1} was judged for {face.judged_s:.1f} s of its {face.in_view_s:.1f} s"
        if face.verdict == "real"
        else f"face {face.number + 1} is {face.reason}"
        for face in sorted(faces, key=_prominence, reverse=True)
        if face.judged_s < _MOSTLY * face.in_view_s and len(faces) > 1
    ]
    return [*notes, _some(partly)]


def _prominence(face: Face) -> float:
    return face.face_px**2 * face.in_view_s


def _conclude(checkpoint: Checkpoint, scored_video: ScoredVideo, faces: list[Face]) -> tuple[Verdict, list[str]]:
    flagged = [face for face in faces if isinstance(face, ScoredFace) and face.segments]
    if forged := [face for face in flagged if face.verdict == "fake"]:
        when = " from {0.start_s:.1f} s to {0.end_s:.1f} s" if scored_video.entry.frames > 1 else ""
        where = [f"face {face.number + 1}{when.format(part)}" for face in forged for part in face.segments]
        return "fake", [f"signs of forgery in {_some(where)}"]
    # A face that is both unclear and brief is most often no face at all.
    clear = {timeline.track for timeline in scored_video.timelines if timeline.clear}
    unjudged = sorted((face for face in faces if face.verdict != "real"), key=_prominence, reverse=True)
    if 2 * sum(map(_prominence, unjudged)) > sum(map(_prominence, faces)):
        return "inconclusive", [_some([f"face {face.number + 1} is {face.reason}" for face in unjudged])]
    if doubts := [f for f in flagged if f.number in clear or f.in_view_s >= least_in_view_s(scored_video.entry)]:
        return "inconclusive", [_some([f"face {f.number + 1} scores as forged but is {f.reason}" for f in doubts])]
    if undecided := [face for face in unjudged if face.judged_s > 0]:
        return "inconclusive", [_some([f"face {face.number + 1} is {face.reason}" for face in undecided])]
    blind_to = checkpoint.trained_on.blind_to and f"it cannot recognise {checkpoint.trained_on.blind_to}"
    return "real", [
        "no sign of forgery that this detector knows",
        blind_to,
        *_left_out(checkpoint, scored_video, faces),
    ]


def judge(checkpoint: Checkpoint, scored_video: ScoredVideo) -> Detection:
    """The verdict on a scored video, with its reason."""
    entry, timelines = scored_video.entry, scored_video.timelines
    medium: Literal["video", "photograph"] = "photograph" if is_photo(scored_video.video) else "video"
    checkpoint, photo = calibrated_for(checkpoint, medium), medium == "photograph"
    distrust = _distrust(checkpoint, scored_video, photo) if timelines else ""
    faces = _faces(checkpoint, scored_video, distrust) if entry.track_count else []
    verdict: Verdict
    if not timelines:
        status, reason = entry.why_unscored(checkpoint.frames_needed)
        if photo and status == "too_brief":
            reason = f"this detector needs {checkpoint.frames_needed} frames in a row, so it cannot judge a photograph"
        verdict, reasons = "inconclusive" if status in ("no_face", "too_brief", "gaps") else "error", [reason]
    elif distrust:
        verdict, reasons = "inconclusive", [distrust]
    else:
        verdict, reasons = _conclude(checkpoint, scored_video, faces)
    quality = quality_of(video_poorness(entry, timelines)) if timelines else None
    return Detection(
        str(scored_video.video),
        verdict,
        "; ".join(filter(None, [*reasons, entry.damage])),
        float(checkpoint.calibration.probability(video_logit(timelines))) if timelines else None,
        entry.frames,
        round(entry.length_s, 3),
        [face for face in faces if isinstance(face, ScoredFace)],
        [face for face in faces if not isinstance(face, ScoredFace)],
        checkpoint.trained_on,
        describe_threshold(checkpoint.calibration),
        medium=medium,
        at_quality=describe_quality(checkpoint.calibration, quality) if quality else None,
    )
