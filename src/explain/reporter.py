"""Gathers what each page of a report shows."""

import logging
import time
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import av

from tellframe.analysis.report.folder import ReportFolder
from tellframe.analysis.report.page import BOXED_PHOTO, BOXES, CARICATURE, Curve, Page, write_page
from tellframe.analysis.report.records import file_name, path_id
from tellframe.analysis.stretches import EDGE_S
from tellframe.datamodules.errors import TellframeError, VideoError
from tellframe.datamodules.faces.store import sha256
from tellframe.explain.evidence import correlations, moments
from tellframe.explain.provenance import check_trust_list, read_provenance
from tellframe.explain.report_videos import ALPHA, write_boxed_photo, write_boxes, write_comparison
from tellframe.inference.checkpoint import Checkpoint
from tellframe.inference.scored_video import Progress, ScoredVideo
from tellframe.inference.verdict import Detection, calibrated_for

log = logging.getLogger(__name__)

_INDEX_EVERY_S = 60  # writing the index reads every page's result, so a large batch does not do it for each video


def _without_folders(setting: Any) -> Any:
    """A network's settings, with each path cut to its file name. The name of a model on a hub is no path."""
    if isinstance(setting, dict):
        return {name: _without_folders(value) for name, value in setting.items()}
    if isinstance(setting, list):
        return [_without_folders(item) for item in setting]
    return (
        file_name(setting) if isinstance(setting, str) and not setting.startswith(("hf-hub:", "hf_hub:")) else setting
    )


def _to_pass_on(detection: Detection) -> Detection:
    """Without the folders that the video is in, which a library's error in the reason may quote too."""
    name, reason, path = file_name(detection.video), detection.reason, Path(detection.video)
    for spelling in (path.absolute(), path):
        reason = reason.replace(str(spelling), name) if len(spelling.parts) > 1 else reason
    return replace(detection, video=name, reason=reason)


class PageWriter:
    """Writes one detector's pages. Call it inside `score_videos`, while a video's crops exist."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self.made_with: dict[str, Any] = {
            "checkpoint": checkpoint.path.name,
            "checkpoint_sha256": sha256(checkpoint.path),
            "tellframe": version("tellframe"),
            "settings": {
                "model": _without_folders(checkpoint.model),
                "data": asdict(checkpoint.recipe) | {"clip_length": checkpoint.clip_length},
                "calibration": asdict(checkpoint.calibration),
                "caricature": {"alpha": ALPHA},
                "device": next(checkpoint.network.parameters()).device.type,
            },
        }

    def record(self, scored_video: ScoredVideo, detection: Detection) -> dict[str, Any]:
        """What the page's result.json holds, but for its dates."""
        readable = detection.verdict != "error"
        record = {
            "detection": asdict(_to_pass_on(detection)),
            "video_sha256": sha256(scored_video.video) if readable else None,
            "path_id": path_id(detection.video),
            "provenance": read_provenance(scored_video.video) if readable and scored_video.video.is_file() else None,
        }
        return record | self.made_with

    def write_media(
        self, folder: Path, scored_video: ScoredVideo, detection: Detection, progress: Progress | None = None
    ) -> None:
        """The slow part: the file with its faces boxed and, for a fake video, its caricature."""
        if detection.verdict == "error":
            return
        if detection.medium == "photograph":
            write_boxed_photo(scored_video, detection, folder / BOXED_PHOTO)
            return
        write_boxes(scored_video, detection, folder / BOXES, progress)
        if detection.verdict == "fake":
            write_comparison(self.checkpoint, scored_video, detection, folder / CARICATURE, progress)

    def write(
        self, folder: Path, record: dict[str, Any], scored_video: ScoredVideo, detection: Detection, problem: str = ""
    ) -> None:
        """The page for a dated record, with whatever `write_media` has put in `folder`."""
        checkpoint, page = calibrated_for(self.checkpoint, detection.medium), Page(problem=problem)
        if timelines := scored_video.timelines:
            probability = checkpoint.calibration.probability
            curves = {
                t.track: Curve(t.frames, t.times_s, probability(t.running_mean(EDGE_S)), t.weights) for t in timelines
            }
            suspicious = moments(checkpoint, scored_video, detection)
            page = Page(curves, suspicious, correlations(checkpoint, scored_video), problem)
        write_page(folder, record, page)


class Reporter:
    """Adds pages to a report. The index is complete when the block ends, however it ends."""

    def __init__(self, path: Path, checkpoint: Checkpoint) -> None:
        check_trust_list()
        try:
            self.folder = ReportFolder(path.expanduser())
        except OSError as error:
            raise TellframeError(f"Cannot write a report to {path}: {error}. Choose another folder.") from None
        if revealing := self.folder.pages_that_name_folders():
            log.warning(
                f"{len(revealing)} page(s) that tellframe 0.1.0 wrote in {path} show their video's folder, such as "
                f"{revealing[0]}. Delete them before you send the report to anyone who should not see that."
            )
        self.pages, self.indexed_at = PageWriter(checkpoint), time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.folder.write_index()

    def add(self, scored_video: ScoredVideo, detection: Detection) -> None:
        """Give the video a page. Call it inside `score_videos`, while the video's crops exist."""

        def write(draft: Path, record: dict[str, Any]) -> None:
            problem = ""
            try:
                self.pages.write_media(draft, scored_video, detection)
            except (VideoError, av.FFmpegError) as error:  # the verdict stands, and so does the rest of the batch
                cause = error.strerror if isinstance(error, av.FFmpegError) else error  # its whole text has the path
                problem = f"The videos for this page could not be written: {cause}"
                log.warning(problem)
                for name in (BOXES, CARICATURE):
                    (draft / name).unlink(missing_ok=True)
            self.pages.write(draft, record, scored_video, detection, problem)

        self.folder.add(self.pages.record(scored_video, detection), write)
        if time.monotonic() - self.indexed_at > _INDEX_EVERY_S:
            self.folder.write_index()
            self.indexed_at = time.monotonic()
