"""Reads clips from the store: drawn ones for training, and every chunk in order for scoring."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch.utils.data import Dataset

from tellframe.datamodules.clips.batch import Chunk, ClipBatch
from tellframe.datamodules.clips.maps import map_target
from tellframe.datamodules.clips.recipe import Recipe
from tellframe.datamodules.clips.sampler import Draw
from tellframe.datamodules.clips.selection import draw
from tellframe.datamodules.errors import DatasetError
from tellframe.datamodules.faces.crops import read_crops
from tellframe.datamodules.faces.store import StoredVideo
from tellframe.datamodules.index import Video

_CHUNK_FRAMES = 32


def chunks(span: range) -> Iterator[tuple[range, bool]]:
    """A span's rows, a few at a time, and whether they continue earlier ones."""
    return ((span[start : start + _CHUNK_FRAMES], start > 0) for start in range(0, len(span), _CHUNK_FRAMES))


def each_crop(folder: Path, span: range) -> Iterator[np.ndarray]:
    """(H, W, 3) crops, of which only a chunk is held."""
    for rows, _ in chunks(span):
        yield from read_crops(folder, rows).permute(0, 2, 3, 1).numpy()


@dataclass(frozen=True)
class SplitVideo:
    """A stored video, with the rows of it that are used."""

    video: Video
    stored: StoredVideo
    spans: list[tuple[int, range]]  # track number and rows
    map_sources: Sequence[str] = ()
    annotation: Path | None = None
    self_blend: bool = False  # a real video that stands in for a fake

    def self_blended(self) -> SplitVideo:
        return replace(
            self, video=replace(self.video, name=f"{self.video.name} (self-blended)", label=1), self_blend=True
        )

    def read(self, number: int, rows: range, seed: int = 0, kind: str = "itself") -> ClipBatch:
        """A batch of one clip."""
        track, original = self.stored.entry.track(number), self.stored.original
        frames = read_crops(original.crops(number) if original and kind == "original" else track.folder, rows)
        blend = self.self_blend or kind == "self_blend"
        forged = bool(self.video.label) and kind == "itself"
        maps = map_target(self.map_sources if forged else (), self.annotation, self.stored, number, rows, frames)
        to_crop = np.linalg.inv(track.matrices[rows])
        landmarks = track.points[rows, 2:] @ to_crop[:, :2, :2].mT + to_crop[:, None, :2, 2]
        landmarks = torch.from_numpy(landmarks * 2 / frames.shape[-1] - 1).float()
        label = torch.tensor([float(forged or blend)])
        return ClipBatch(frames[None], label, maps[None], landmarks[None], [seed], [blend])


def join(clips: list[ClipBatch]) -> ClipBatch:
    frames, labels, maps, landmarks, seeds, blends = zip(*clips, strict=True)
    return ClipBatch(
        torch.cat(frames),
        torch.cat(labels),
        torch.cat(maps),
        torch.cat(landmarks),
        [seed for (seed,) in seeds],
        [blend for (blend,) in blends],
    )


@dataclass
class TrainingClips(Dataset[ClipBatch]):
    sources: list[SplitVideo]
    frame_count: int
    frame_step: int

    def __getitem__(self, asked: Draw) -> ClipBatch:
        source = self.sources[asked.video]
        span, rows = draw([rows for _, rows in source.spans], self.frame_count, np.random.default_rng([asked.seed, 2]))
        return source.read(source.spans[span][0], rows[:: self.frame_step], asked.seed, asked.kind)


def spans_to_score(stored: StoredVideo, recipe: Recipe, window: int, clip_length: int) -> list[tuple[int, range]]:
    tracks = map(stored.entry.track, range(stored.entry.track_count))
    return [(n, rows) for n, track in enumerate(tracks) for rows in recipe.rows_to_score(track, window, clip_length)]


class _Piece(NamedTuple):
    video: int
    track: int
    rows: range
    continues: bool


class ScoringChunks(Dataset[Chunk]):
    """The chunks of the videos numbered in `wanted`. With `other_source`, each also has that many frames of another."""

    def __init__(self, sources: list[SplitVideo], wanted: Sequence[int], other_source: int = 0) -> None:
        self.sources, self.other_source = sources, other_source
        self.scorable = [source for source in sources if source.spans]
        if other_source and len({source.video.group for source in self.scorable}) < 2:
            raise DatasetError("control=other_source needs scorable videos from at least two sources.")
        self.pieces = [
            _Piece(video, track, *chunk)
            for video in wanted
            for track, span in sources[video].spans
            for chunk in chunks(span)
        ]

    def __len__(self) -> int:
        return len(self.pieces)

    def __getitem__(self, index: int) -> Chunk:
        piece = self.pieces[index]
        source, other_source_frames = self.sources[piece.video], None
        if self.other_source:
            other, rng = source, np.random.default_rng(piece.video)
            while other.video.group == source.video.group:
                other = self.scorable[rng.integers(len(self.scorable))]
            other_source_frames = other.read(other.spans[0][0], other.spans[0][1][: self.other_source]).frames[0]
        clip = source.read(piece.track, piece.rows, seed=piece.video)
        return Chunk(piece.video, piece.track, list(piece.rows), piece.continues, clip, other_source_frames)
