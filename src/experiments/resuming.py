"""Work on each video of a split, kept as it is done, so that a stopped command goes on where it was."""

import logging
import shutil
import sys
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

import numpy as np
from tqdm import tqdm

from tellframe.datamodules.clips.reading import SplitVideo
from tellframe.datamodules.faces.store import sha256
from tellframe.engine.run_folder import digest
from tellframe.files import replacing
from tellframe.inference.checkpoint import Checkpoint

log = logging.getLogger(__name__)

_FORMAT = 1

type Arrays = dict[str, np.ndarray]


class Progress:
    """A file for each finished video, named for all that its result depends on."""

    def __init__(self, folder: Path, checkpoint: Checkpoint) -> None:
        self.folder, self._scored_by = folder, [_FORMAT, sha256(checkpoint.path), asdict(checkpoint.recipe)]

    def _file(self, title: str, source: SplitVideo) -> Path:
        return (
            self.folder / f"{digest([self._scored_by, title, str(source.stored.entry.folder), repr(source.spans)])}.npz"
        )

    def _result(self, file: Path, source: SplitVideo, work: Callable[[SplitVideo], Arrays]) -> Arrays:
        with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile), np.load(file) as kept:
            return dict(kept)
        arrays = work(source)
        with replacing(file) as draft, draft.open("wb") as opened:
            np.savez(opened, allow_pickle=False, **arrays)
        return arrays

    def each(self, title: str, sources: Sequence[SplitVideo], work: Callable[[SplitVideo], Arrays]) -> list[Arrays]:
        """What `work` gives for each video, under a progress bar."""
        files = [self._file(title, source) for source in sources]
        if done := sum(file.is_file() for file in files):
            log.info(f"{title}: going on after {done} of {len(files)} videos")
        every_s = 0.2 if sys.stderr.isatty() else 10
        bar = tqdm(sources, title, unit="video", delay=max(every_s, 1), mininterval=every_s)
        return [self._result(file, source, work) for source, file in zip(bar, files, strict=True)]


@contextmanager
def resumable(result: Path, checkpoint: Checkpoint) -> Iterator[Progress]:
    """Progress towards the file `result`, in a hidden folder beside it. That is deleted if the block ends well."""
    folder = result.with_name(f".{result.name}.unfinished")
    folder.mkdir(parents=True, exist_ok=True)  # a place that cannot be written to fails now, and not after the work
    yield Progress(folder, checkpoint)
    shutil.rmtree(folder, ignore_errors=True)
