"""Scores single videos outside a Trainer, along the same path as `evaluate`."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch

from tellframe.analysis.pooling import Timeline
from tellframe.datamodules.clips.reading import spans_to_score
from tellframe.datamodules.clips.recipe import Recipe
from tellframe.datamodules.faces.crops import read_crops
from tellframe.datamodules.faces.entry import StoreEntry
from tellframe.datamodules.faces.pool import stream_faces
from tellframe.datamodules.faces.store import StoredVideo
from tellframe.datamodules.progress import frame_progress
from tellframe.files import scratch_folder
from tellframe.inference.checkpoint import Checkpoint, network_input
from tellframe.inference.scoring import score_spans
from tellframe.models.windows import WindowScorer

Progress = Callable[[str, float], None]  # is told what is being done, and the share of it that is done


@dataclass(frozen=True)
class ScoredVideo:
    """A video's faces and their scores, before any verdict."""

    video: Path
    entry: StoreEntry  # its crops exist only inside `score_videos`'s block
    timelines: list[Timeline]  # one for each track that is long enough to score


@contextmanager
def counting_frames(title: str, total: int, progress: Progress | None) -> Iterator[Callable[[int], object]]:
    """A function that takes the number of further frames. It tells `progress`, or else moves a bar in the terminal."""
    done = 0

    def tell(frames: int) -> None:
        nonlocal done
        assert progress
        done += frames
        progress(title, done / total)

    if progress:
        yield tell
    else:
        with frame_progress(title, total) as bar:
            yield bar.update


@torch.inference_mode()
def score_crops(
    scorer: WindowScorer,
    recipe: Recipe,
    entry: StoreEntry,
    spans: list[tuple[int, range]],
    progress: Progress | None = None,
) -> list[Timeline]:
    """Score spans of an entry's stored crops, on the network's device."""
    with counting_frames("Scoring faces", sum(len(span) for _, span in spans), progress) as count:

        def read(track: int, rows: range) -> torch.Tensor:
            count(len(rows))
            return network_input(scorer.network, recipe, read_crops(entry.track(track).folder, rows))

        return score_spans(entry, scorer, spans, read)


def score_stored(
    checkpoint: Checkpoint, video: Path, stored: StoredVideo, progress: Progress | None = None
) -> ScoredVideo:
    """Score a video whose faces are in a store."""
    network, recipe = checkpoint.network, checkpoint.recipe
    spans = spans_to_score(stored, recipe, network.window, checkpoint.clip_length)
    return ScoredVideo(video, stored.entry, score_crops(WindowScorer(network), recipe, stored.entry, spans, progress))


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
        scratch_folder() as folder,
        closing(stream_faces(videos, checkpoint.recipe.faces, folder)) as found,
    ):
        yield scored_videos()
