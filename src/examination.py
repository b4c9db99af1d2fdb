"""Scores single videos outside a Trainer, along the same path as `evaluate`."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from tqdm import tqdm

from tellframe.analysis.pooling import Timeline
from tellframe.checkpoint import Checkpoint
from tellframe.datamodules.clips import CHUNK_FRAMES, runs_to_score
from tellframe.datamodules.faces.entry import Entry
from tellframe.datamodules.faces.store import Stored
from tellframe.datamodules.faces.stream import stream_faces
from tellframe.models.windows import WindowScorer
from tellframe.scoring import VideoScores

import decord  # isort: skip  (after torch: the other order can crash CUDA's start-up)


@dataclass(frozen=True)
class Examination:
    video: Path
    entry: Entry  # its crops exist only inside `examine`'s block
    timelines: list[Timeline]  # one for each track that is long enough to score


@torch.inference_mode()
def score_stored(checkpoint: Checkpoint, video: Path, stored: Stored) -> Examination:
    runs = runs_to_score(stored, checkpoint.recipe, checkpoint.network.window, checkpoint.clip_length)
    scorer, scores = WindowScorer(checkpoint.network), VideoScores(stored.entry)
    with tqdm(desc="Scoring", total=sum(len(run) for _, run in runs), unit=" frames", delay=2, leave=False) as bar:
        for number, of_track in groupby(runs, key=lambda pair: pair[0]):
            # Opening a reader scans its whole file, so one for each chunk would cost the square of the length.
            reader = decord.VideoReader(str(stored.entry.track(number).video), num_threads=1)
            for _, run in of_track:
                for start in range(0, len(run), CHUNK_FRAMES):
                    rows = list(run[start : start + CHUNK_FRAMES])
                    crops = torch.from_numpy(reader.get_batch(rows).asnumpy()).permute(0, 3, 1, 2)
                    scores.add(number, *scorer.feed(checkpoint.view(crops), rows, continues=start > 0))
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
