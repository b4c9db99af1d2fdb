"""Scores single videos outside a Trainer, along the same path as `evaluate`."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from tellframe.analysis.pooling import Timeline
from tellframe.datamodules.clips.reading import chunks, spans_to_score
from tellframe.datamodules.faces.crops import read_crops
from tellframe.datamodules.faces.entry import StoreEntry
from tellframe.datamodules.faces.store import StoredVideo
from tellframe.datamodules.faces.stream import stream_faces
from tellframe.datamodules.progress import frame_progress
from tellframe.inference.checkpoint import Checkpoint
from tellframe.inference.scoring import VideoScores
from tellframe.models.windows import WindowScorer


@dataclass(frozen=True)
class ScoredVideo:
    video: Path
    entry: StoreEntry  # its crops exist only inside `score_videos`'s block
    timelines: list[Timeline]  # one for each track that is long enough to score


@torch.inference_mode()
def score_stored(checkpoint: Checkpoint, video: Path, stored: StoredVideo) -> ScoredVideo:
    spans = spans_to_score(stored, checkpoint.recipe, checkpoint.network.window, checkpoint.clip_length)
    scorer, scores = WindowScorer(checkpoint.network), VideoScores(stored.entry)
    with frame_progress("Scoring", sum(len(span) for _, span in spans)) as bar:
        for number, span in spans:
            for rows, continues in chunks(span):
                crops = read_crops(stored.entry.track(number).folder, rows)
                scores.add(number, *scorer.feed(checkpoint.view(crops), list(rows), continues))
                bar.update(len(rows))
    return ScoredVideo(video, stored.entry, scores.timelines())


@contextmanager
def score_videos(checkpoint: Checkpoint, videos: Sequence[Path], keep: bool = True) -> Iterator[Iterator[ScoredVideo]]:
    """The faces go to a temporary store, so that nothing of a user's video stays on disk.

    Without `keep`, a video's crops are deleted as soon as the next scored video is asked for.
    """

    def scored_videos() -> Iterator[ScoredVideo]:
        for video, (own_folder, stored) in zip(videos, found, strict=True):
            yield score_stored(checkpoint, video, stored)
            if not keep:
                shutil.rmtree(own_folder, ignore_errors=True)

    with (
        TemporaryDirectory(prefix="tellframe-") as folder,
        closing(stream_faces(videos, checkpoint.recipe.faces, Path(folder))) as found,
    ):
        yield scored_videos()
