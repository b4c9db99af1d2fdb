"""What the worker does for a case: `detect`'s own steps, which here tell their progress."""

import errno
import gc
import json
import os
import pickle
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image

from tellframe.analysis.report.records import RESULT, dated
from tellframe.analysis.report.rendering import compile_templates
from tellframe.app.history import CaseFolder
from tellframe.app.worker import Event, Job
from tellframe.datamodules.errors import VideoError
from tellframe.datamodules.faces.pool import find_faces_here
from tellframe.datamodules.faces.resources import is_machine_fault
from tellframe.datamodules.faces.store import StoredVideo
from tellframe.datamodules.faces.tracking import follow_faces
from tellframe.datamodules.hardware import reuse_freed_memory
from tellframe.datamodules.video.frame import Frame
from tellframe.datamodules.video.header import read_header
from tellframe.datamodules.video.photo import as_frame, footage_of
from tellframe.detection import named
from tellframe.explain.reporter import PageWriter
from tellframe.inference.checkpoint import load_checkpoint
from tellframe.inference.scored_video import score_stored
from tellframe.inference.verdict import judge

_TELL_EVERY_S = 0.2
_NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_FINDING_SHARE = 0.7  # of the time to a verdict, roughly
_SCORES = "scores.pickle"  # ours alone, from one step to the next


def _in_words(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno in _NO_SPACE:
        return "the disk is full. Free some space, and add the file again"
    if is_machine_fault(error):
        return "the machine ran out of memory. Close other programs, and add the file again"
    # A library's whole message may have a path in it.
    return f"examining it failed ({getattr(error, 'strerror', None) or f'{type(error).__name__}: {error}'})"


class Examiner:
    """Made once, and then used in a fork for each job."""

    def __init__(self, checkpoint: str) -> None:
        # A fork hangs in any pool of threads that was used before it, so only jobs use several.
        self.threads = torch.get_num_threads()
        torch.set_num_threads(1)
        cv2.setNumThreads(0)
        self.checkpoint = load_checkpoint(checkpoint)
        self.pages = PageWriter(self.checkpoint)
        version = self.checkpoint.trained_on.version
        self.about = {
            "name": f"tellframe's detector {version}" if version else self.checkpoint.path.name,
            "sha256": self.pages.made_with["checkpoint_sha256"],
        }
        self._told = 0.0
        # What is loaded here is not loaded again for each job.
        blank = as_frame(np.zeros((128, 128, 3), np.uint8))
        list(follow_faces([blank], self.checkpoint.recipe.faces))
        compile_templates()
        Image.init()
        gc.freeze()

    def do(self, job: Job, send: Callable[[Event], None]) -> None:
        """Do the job, and `send` its events."""
        self._send = send
        reuse_freed_memory()
        try:
            if job.step == "judge":
                shutil.rmtree(job.folder.work, ignore_errors=True)
            job.folder.work.mkdir(exist_ok=True)
            tempfile.tempdir = str(job.folder.work)  # so that deleting the case deletes all of it
            (self._judge if job.step == "judge" else self._draw)(job)
        except Exception as error:  # whatever goes wrong with one stranger's file, its case must say so
            send(("failed", _in_words(error)))
        else:
            send(("end", None))

    def _progress(self, stage: str, share: float | None) -> None:
        if time.monotonic() - self._told > _TELL_EVERY_S:
            self._told = time.monotonic()
            self._send(("progress", (stage, share and round(min(share, 1), 3))))

    def _find_faces(self, folder: CaseFolder) -> StoredVideo:
        footage, length_s = footage_of(folder.upload), 0.0

        def watch(frames: Iterable[Frame]) -> Iterator[Frame]:
            for frame in frames:
                self._progress("Finding faces", _FINDING_SHARE * min(frame.time_s / length_s, 1) if length_s else None)
                yield frame

        with suppress(VideoError):  # reading it says why
            length_s = read_header(footage).length_s if isinstance(footage, Path) else 0.0
        return find_faces_here(footage, self.checkpoint.recipe.faces, folder.work / "faces", watch)

    def _judge(self, job: Job) -> None:
        """The verdict, and then a page with all but the videos, which take far longer."""

        def scoring(stage: str, share: float) -> None:
            self._progress(stage, _FINDING_SHARE + (1 - _FINDING_SHARE) * share)

        stored = self._find_faces(job.folder)
        torch.set_num_threads(self.threads)
        scored_video = score_stored(self.checkpoint, job.folder.upload, stored, scoring)
        detection = named(judge(self.checkpoint, scored_video), job.name)
        (job.folder.work / _SCORES).write_bytes(pickle.dumps((scored_video, detection)))
        self._send(("verdict", asdict(detection)))
        if detection.verdict != "error":
            self._write_page(job, whole=detection.medium == "photograph")

    def _draw(self, job: Job) -> None:
        os.nice(5)  # the next file's verdict comes first
        self._write_page(job, whole=True)

    def _write_page(self, job: Job, whole: bool) -> None:
        scored_video, detection = pickle.loads((job.folder.work / _SCORES).read_bytes())
        draft, record = Path(tempfile.mkdtemp()), dated(self.pages.record(scored_video, detection))
        if whole:
            self.pages.write_media(draft, scored_video, detection, self._progress)
        self.pages.write(draft, record, scored_video, detection)
        (draft / RESULT).write_text(json.dumps(record, indent=1))
        job.folder.report.mkdir(exist_ok=True)
        for file in sorted(draft.iterdir(), key=lambda file: file.suffix == ".html"):  # the page after what it shows
            file.replace(job.folder.report / file.name)
        self._send(("report", whole))
