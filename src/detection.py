"""The Python API: `detect` for one video or photograph, `detect_all` for many."""

import os
from collections.abc import Generator, Iterable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import cast

from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.video.finding import scan_folder
from tellframe.datamodules.video.photo import footage_of, is_photo
from tellframe.explain.reporter import Reporter
from tellframe.inference.checkpoint import Checkpoint, load_checkpoint
from tellframe.inference.scored_video import score_videos
from tellframe.inference.shipped import NAME as SHIPPED
from tellframe.inference.verdict import Detection, judge

AnyPath = str | os.PathLike[str]


def _is_folder(name: AnyPath) -> bool:
    return os.path.isdir(name)  # noqa: PTH112  (pathlib raises on a name that is too long, and reads "" as ".")


def named(detection: Detection, name: str) -> Detection:
    """The answer for a file that the user knows by this name."""
    reason = detection.reason.replace("not a video that", "not a video or photograph that")
    return replace(detection, video=name, reason=reason)


def _as_typed(detection: Detection, name: str) -> Detection:
    reason = detection.reason
    if _is_folder(name):
        reason = "the folder holds no videos or photographs"
    elif detection.verdict == "error" and "://" in name:
        reason += "; only local files are read, so download it first"
    return named(replace(detection, reason=reason), name)


def detect_all(
    videos: AnyPath | Iterable[AnyPath], checkpoint: AnyPath | Checkpoint | None = None, report: AnyPath | None = None
) -> Generator[Detection]:
    """Yield the answer for each file, and for each video and photograph below each folder, in order.

    Each comes as soon as it is known. Files are told by their content, and what is passed over is logged as a warning.
    A file that cannot be read gets the verdict `error`. With `report`, each video also gets a page in that folder.
    With no checkpoint, the shipped detector judges. It, or one given by its path, runs on the GPU if there is one.
    """
    if not isinstance(checkpoint, Checkpoint):
        checkpoint = load_checkpoint(SHIPPED if checkpoint is None else Path(checkpoint), "auto")
    names: list[str] = []
    for given in [videos] if isinstance(videos, str | os.PathLike) else videos:
        inside = scan_folder(Path(given), photos=True, also=is_photo) if _is_folder(given) else []
        names += [str(path) for path in inside] or [os.fspath(given)]
    footage = cast(list[Path], [footage_of(Path(name)) for name in names])
    with (
        nullcontext() if report is None else Reporter(Path(report), checkpoint) as reporter,
        score_videos(checkpoint, footage, keep=False) as scored_videos,
    ):
        for name, scored in zip(names, scored_videos, strict=True):
            scored_video = replace(scored, video=Path(name))
            detection = _as_typed(judge(checkpoint, scored_video), name)
            if reporter and not _is_folder(name):
                reporter.add(scored_video, detection)
            yield detection


def detect(video: AnyPath, checkpoint: AnyPath | Checkpoint | None = None, report: AnyPath | None = None) -> Detection:
    """The answer for one file. See `detect_all`."""
    if _is_folder(video):
        raise TellframeError(f"{video} is a folder. Use detect_all for the videos in it.")
    (detection,) = detect_all(video, checkpoint, report)
    return detection
