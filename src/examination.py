"""Scores single videos outside a Trainer, along the same path as `evaluate`."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from tellframe.analysis.pooling import Timeline
from tellframe.checkpoint import Checkpoint
from tellframe.datamodules.clips import chunks, runs_to_score
from tellframe.datamodules.faces.crops import read_crops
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


@torch.inference_mode()
def score_stored(checkpoint: Checkpoint, video: Path, stored: Stored) -> Examination:
    runs = runs_to_score(stored, checkpoint.recipe, checkpoint.network.window, checkpoint.clip_length)
    scorer, scores = WindowScorer(checkpoint.network), VideoScores(stored.entry)
    with frame_progress("Scoring", sum(len(run) for _, run in runs)) as bar:
        for number, run in runs:
            for rows, continues in chunks(run):
                crops = read_crops(stored.entry.track(number).folder, rows)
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
