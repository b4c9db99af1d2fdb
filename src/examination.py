"""Scores single videos outside a Trainer, along the same path as `evaluate`."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
import torch
from av.video.reformatter import VideoReformatter

from tellframe.analysis.pooling import Timeline
from tellframe.checkpoint import Checkpoint
from tellframe.datamodules.clips import CHUNK_FRAMES, runs_to_score
from tellframe.datamodules.faces.entry import Entry
from tellframe.datamodules.faces.store import Stored
from tellframe.datamodules.faces.stream import stream_faces
from tellframe.datamodules.progress import frame_progress
from tellframe.models.windows import WindowScorer
from tellframe.scoring import VideoScores


@dataclass(frozen=True)
class Examination:
    video: Path
    entry: Entry  # its crops exist only inside `examine`'s block
    timelines: list[Timeline]  # one for each track that is long enough to score


def _read_in_order(crops: Path, chunks: list[range]) -> Iterator[torch.Tensor]:
    """What `read_crops` gives for each of these rising chunks, in one pass.

    decord does not suit a long track: each new reader scans the whole file, and one that is kept decodes ahead
    without bound.
    """
    with av.open(f"file:{crops}") as container:
        container.streams.video[0].thread_count = 1
        numbered, reformatter = enumerate(container.decode(video=0)), VideoReformatter()
        for rows in chunks:
            pictures = islice((picture for row, picture in numbered if row in rows), len(rows))
            rgb = [reformatter.reformat(picture, format="rgb24", threads=1).to_ndarray() for picture in pictures]
            yield torch.from_numpy(np.stack(rgb)).permute(0, 3, 1, 2)


@torch.inference_mode()
def score_stored(checkpoint: Checkpoint, video: Path, stored: Stored) -> Examination:
    runs = runs_to_score(stored, checkpoint.recipe, checkpoint.network.window, checkpoint.clip_length)
    scorer, scores = WindowScorer(checkpoint.network), VideoScores(stored.entry)
    with frame_progress("Scoring", sum(len(run) for _, run in runs)) as bar:
        for number, of_track in groupby(runs, key=lambda pair: pair[0]):
            pieces = [
                (run[start : start + CHUNK_FRAMES], start > 0)
                for _, run in of_track
                for start in range(0, len(run), CHUNK_FRAMES)
            ]
            chunks = _read_in_order(stored.entry.track(number).video, [rows for rows, _ in pieces])
            for (rows, continues), crops in zip(pieces, chunks, strict=True):
                scores.add(number, *scorer.feed(checkpoint.view(crops), list(rows), continues))
                bar.update(len(rows))
    return Examination(video, stored.entry, scores.timelines())


@contextmanager
def examine(checkpoint: Checkpoint, videos: Sequence[Path], keep: bool = True) -> Iterator[Iterator[Examination]]:
    """The faces go to a temporary store, so that nothing of a user's video stays on disk.

    Without `keep`, a video's crops are deleted as soon as the next examination is asked for.
    """

    def examinations() -> Iterator[Examination]:
        for video, (own_folder, stored) in zip(videos, found, strict=True):
            yield score_stored(checkpoint, video, stored)
            if not keep:
                shutil.rmtree(own_folder, ignore_errors=True)

    with (
        TemporaryDirectory(prefix="tellframe-") as folder,
        closing(stream_faces(videos, checkpoint.recipe.faces, Path(folder))) as found,
    ):
        yield examinations()
