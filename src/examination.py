"""Scores single videos outside a Trainer, along the same path as `evaluate`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from lightning.pytorch.utilities import move_data_to_device

from tellframe.analysis.pooling import Timeline
from tellframe.checkpoint import Checkpoint
from tellframe.datamodules.base import as_input
from tellframe.datamodules.clips import ScoringChunks, Source, runs_to_score
from tellframe.datamodules.faces.entry import Entry
from tellframe.datamodules.faces.pool import fill
from tellframe.datamodules.faces.store import FaceStore, Job, Stored
from tellframe.datamodules.index import Video
from tellframe.models.windows import WindowScorer
from tellframe.scoring import VideoScores


@dataclass(frozen=True)
class Examination:
    video: Path
    entry: Entry  # its crops exist only inside `examine`'s block
    timelines: list[Timeline]  # one for each track that is long enough to score


@torch.inference_mode()
def score_stored(checkpoint: Checkpoint, video: Path, stored: Stored) -> Examination:
    network, recipe = checkpoint.network, checkpoint.recipe
    runs = runs_to_score(stored, recipe, network.window, checkpoint.clip_length)
    chunks = ScoringChunks([Source(Video(video.name, video, 0, video.name), stored, runs)], [0])
    scorer, scores = WindowScorer(network), VideoScores(stored.entry)
    device = next(network.parameters()).device
    for index in range(len(chunks)):
        chunk = as_input(move_data_to_device(chunks[index], device), recipe)
        scores.add(chunk.track, *scorer.feed(chunk.clip.frames[0], chunk.rows, chunk.continues))
    return Examination(video, stored.entry, scores.timelines())


@contextmanager
def examine(checkpoint: Checkpoint, videos: Sequence[Path]) -> Iterator[Iterator[Examination]]:
    """The faces go to a temporary store, so that nothing of a user's video stays on disk."""
    with TemporaryDirectory(prefix="tellframe-") as folder:
        stored = fill(FaceStore(Path(folder), checkpoint.recipe.faces), [Job(video) for video in videos])
        yield (score_stored(checkpoint, video, found) for video, found in zip(videos, stored, strict=True))
