"""Reads clips from the store, and every chunk in order for scoring."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch.utils.data import Dataset

from tellframe.datamodules.clips.batch import Chunk, ClipBatch
from tellframe.datamodules.clips.maps import map_target
from tellframe.datamodules.clips.recipe import Recipe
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
    stand_in: bool = False  # a real video that is forged as it is read, where a split has no fakes

    @property
    def seed(self) -> int:
        """Fixed by the footage, so that a real video and its stand-in fake are degraded alike."""
        return zlib.crc32(self.stored.entry.folder.name.encode())

    def read(self, number: int, rows: Sequence[int], seed: int = 0, original: bool = False) -> ClipBatch:
        """A batch of one clip: these rows of track `number`, or the same frames of the video's original."""
        track, aligned = self.stored.entry.track(number), self.stored.original
        frames = read_crops(aligned.crops(number) if aligned and original else track.folder, rows)
        forged = bool(self.video.label) and not original
        maps = map_target(self.map_sources if forged else (), self.annotation, self.stored, number, rows, frames)
        to_crop = np.linalg.inv(track.matrices[rows])
        landmarks = track.points[rows, 2:] @ to_crop[:, :2, :2].mT + to_crop[:, None, :2, 2]
        landmarks = torch.from_numpy(landmarks * 2 / frames.shape[-1] - 1).float()
        return ClipBatch(frames[None], torch.tensor([float(forged)]), maps[None], landmarks[None], [seed])


class Excerpt(NamedTuple):
    """Some rows of one track."""

    source: SplitVideo
    track: int
    rows: range
    seed: int


def _repeated(clip: ClipBatch, length: int) -> ClipBatch:
    if clip.frames.shape[1] == length:
        return clip
    rows = torch.arange(length) % clip.frames.shape[1]
    return clip._replace(frames=clip.frames[:, rows], maps=clip.maps[:, rows], landmarks=clip.landmarks[:, rows])


def join(clips: list[ClipBatch]) -> ClipBatch:
    """One batch from batches of one clip. A short one, from a folder of a few frames, is repeated to fill it."""
    length = max(clip.frames.shape[1] for clip in clips)
    frames, labels, maps, landmarks, seeds = zip(*(_repeated(clip, length) for clip in clips), strict=True)
    return ClipBatch(torch.cat(frames), torch.cat(labels), torch.cat(maps), torch.cat(landmarks), [s for (s,) in seeds])


def spans_to_score(stored: StoredVideo, recipe: Recipe, window: int, clip_length: int) -> list[tuple[int, range]]:
    """The track number and rows of each span that a detector scores."""
    tracks = map(stored.entry.track, range(stored.entry.track_count))
    if window == 1 and stored.entry.gaps:  # they were sampled already, and this detector needs no clip
        return [(n, range(len(track.frames))) for n, track in enumerate(tracks)]
    return [(n, rows) for n, track in enumerate(tracks) for rows in recipe.rows_to_score(track, window, clip_length)]


class _Piece(NamedTuple):
    video: int
    track: int
    rows: Sequence[int]
    continues: bool


def _pieces(video: int, spans: list[tuple[int, range]]) -> Iterator[_Piece]:
    for track, of_track in groupby(spans, key=itemgetter(0)):
        found = [span for _, span in of_track]
        if len(found) > 1 and all(len(span) == 1 for span in found):  # single frames are scored a chunk at a time too
            for some in batched(found, _CHUNK_FRAMES, strict=False):
                yield _Piece(video, track, [row for (row,) in some], False)
        else:
            yield from (_Piece(video, track, *chunk) for span in found for chunk in chunks(span))


class ScoringChunks(Dataset[Chunk]):
    """The chunks of the videos numbered in `wanted`. With `other_source`, each also has that many frames of another."""

    def __init__(
        self,
        sources: list[SplitVideo],
        wanted: Sequence[int],
        other_source: int = 0,
        read: Callable[[SplitVideo, int, Sequence[int]], ClipBatch] = SplitVideo.read,
    ) -> None:
        self.sources, self.other_source, self.read = sources, other_source, read
        self.scorable = [source for source in sources if source.spans]
        if other_source and len({source.video.group for source in self.scorable}) < 2:
            raise DatasetError("control=other_source needs scorable videos from at least two sources.")
        self.pieces = [piece for video in wanted for piece in _pieces(video, sources[video].spans)]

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
        clip = self.read(source, piece.track, piece.rows)
        return Chunk(piece.video, piece.track, list(piece.rows), piece.continues, clip, other_source_frames)
