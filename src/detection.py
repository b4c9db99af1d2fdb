"""The Python API: `detect` for one video or photograph, `detect_all` for many."""

import logging
import os
from collections.abc import Generator, Iterable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import cast

from tellframe.analysis.report.wording import printable
from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.faces.stills import looks_like_video
from tellframe.datamodules.video.finding import scan_folder
from tellframe.datamodules.video.photo import footage_of, is_photo
from tellframe.explain.reporter import Reporter
from tellframe.inference.checkpoint import Checkpoint, load_checkpoint
from tellframe.inference.scored_video import score_videos
from tellframe.inference.shipped import NAME as SHIPPED
from tellframe.inference.verdict import Detection, judge

log = logging.getLogger(__name__)

AnyPath = str | os.PathLike[str]


def _is_folder(name: AnyPath) -> bool:
    return os.path.isdir(name)  # noqa: PTH112  (pathlib raises on a name that is too long, and reads "" as ".")


def named(detection: Detection, name: str) -> Detection:
    """The answer for a file that the user knows by this name."""
    reason = detection.reason.replace("not a video that", "not a video or photograph that")
    return replace(detection, video=name, reason=reason)


def _inside(folder: AnyPath, frames: bool | None) -> list[str]:
    def is_video(pictures: Path) -> bool:
        return looks_like_video(pictures) if frames is None else frames

    found = scan_folder(Path(folder), photos=True, also=is_photo, frames=is_video)
    if frames is None and (videos := [path for path in found if path.is_dir()]):
        which = f"{videos[0]} and {len(videos) - 1} more folders" if videos[1:] else str(videos[0])
        log.warning(printable(f"The pictures in {which} are read as frames of video. --no-frames judges each alone."))
    return [str(path) for path in found]


def _as_typed(detection: Detection, name: str, empty: bool) -> Detection:
    reason = detection.reason
    if empty:
        reason = "the folder holds no videos or photographs"
    elif detection.verdict == "error" and "://" in name:
        reason += "; only local files are read, so download it first"
    return named(replace(detection, reason=reason), name)


def detect_all(
    videos: AnyPath | Iterable[AnyPath],
    checkpoint: AnyPath | Checkpoint | None = None,
    report: AnyPath | None = None,
    frames: bool | None = None,
) -> Generator[Detection]:
    """Yield the answer for each file, and for each video and photograph below each folder, in order.

    Each comes as soon as it is known. Files are told by their content, and what is passed over is logged as a warning.
    A folder of numbered pictures is one video if `frames` is True or, by default, if they look like frames.
    A file that cannot be read gets the verdict `error`. With `report`, each video also gets a page in that folder.
    With no checkpoint, the shipped detector judges. It, or one given by its path, runs on the GPU if there is one.
    """
    if not isinstance(checkpoint, Checkpoint):
        checkpoint = load_checkpoint(SHIPPED if checkpoint is None else Path(checkpoint), "auto")
    names: list[str] = []
    empty: set[str] = set()
    for given in [videos] if isinstance(videos, str | os.PathLike) else videos:
        inside = _inside(given, frames) if _is_folder(given) else [os.fspath(given)]
        names += inside or [os.fspath(given)]
        empty.update(() if inside else names[-1:])
    footage = cast(list[Path], [footage_of(Path(name)) for name in names])
    with (
        nullcontext() if report is None else Reporter(Path(report), checkpoint) as reporter,
        score_videos(checkpoint, footage, keep=False) as scored_videos,
    ):
        for name, scored in zip(names, scored_videos, strict=True):
            scored_video = replace(scored, video=Path(name))
            detection = _as_typed(judge(checkpoint, scored_video), name, name in empty)
            if reporter and name not in empty:
                reporter.add(scored_video, detection)
            yield detection


def detect(video: AnyPath, checkpoint: AnyPath | Checkpoint | None = None, report: AnyPath | None = None) -> Detection:
    """The answer for one file, or one folder of numbered frames. See `detect_all`."""
    if _is_folder(video) and _inside(video, frames=True) != [str(Path(video))]:
        raise TellframeError(f"{video} is a folder, and not one video's frames. Use detect_all for the videos in it.")
    (detection,) = detect_all(video, checkpoint, report, frames=True)
    return detection
