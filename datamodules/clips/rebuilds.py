"""Clips after the autoencoder. It is too slow to run in a training step, so they are made ahead and kept as PNGs."""

import hashlib
import random
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import batched, repeat
from pathlib import Path

import cv2
import numpy as np

from tellframe.datamodules.clips.reading import Excerpt
from tellframe.datamodules.faces.crops import read_crops
from tellframe.datamodules.faces.store import FaceStore
from tellframe.datamodules.forgeries.autoencoder import AUTOENCODER, Rebuilding, rebuild
from tellframe.datamodules.forgeries.pixels import resize
from tellframe.datamodules.progress import frame_progress
from tellframe.files import scratch_folder

_FRAMES_AT_ONCE = {"cpu": 2, "cuda": 32}


@dataclass(frozen=True)
class Rebuilds:
    """The rebuilt clips in a face store. An excerpt's seed says how it is rebuilt."""

    store: FaceStore
    device: str

    def _how(self, excerpt: Excerpt) -> Rebuilding:
        return Rebuilding.draw(self.store.settings.size, np.random.default_rng([excerpt.seed, 3]))

    def _file(self, excerpt: Excerpt) -> Path:
        entry = excerpt.source.stored.entry
        boxes = entry.track(excerpt.track).matrices[excerpt.rows].tobytes()
        name = repr((AUTOENCODER, entry.folder.name, boxes, excerpt.rows, excerpt.seed, self._how(excerpt)))
        key = hashlib.sha256(name.encode()).hexdigest()[:24]
        return self.store.folder / "rebuilt" / key[:2] / f"{key}.png"

    def _crops(self, excerpt: Excerpt) -> np.ndarray:
        crops = read_crops(excerpt.source.stored.entry.track(excerpt.track).folder, excerpt.rows)
        return resize(crops.permute(0, 2, 3, 1).numpy(), self._how(excerpt).side)

    def _save(self, excerpt: Excerpt, frames: np.ndarray, scratch: Path) -> None:
        file = self._file(excerpt)
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = scratch / file.name
        draft.write_bytes(cv2.imencode(".png", np.concatenate(frames[..., ::-1]))[1].tobytes())
        draft.replace(file)

    def _make(self, excerpts: list[Excerpt], device: str, threads: ThreadPoolExecutor) -> None:
        frames = np.concatenate(list(threads.map(self._crops, excerpts)))
        seeds, style = [e.seed for e in excerpts for _ in e.rows], self._how(excerpts[0]).style
        parts = (list(part) for part in batched(range(len(frames)), _FRAMES_AT_ONCE[device], strict=False))
        rebuilt = np.concatenate([rebuild(frames[part], style, [seeds[i] for i in part], device) for part in parts])
        with scratch_folder(self.store.folder) as scratch:
            clips = np.split(rebuilt, np.cumsum([len(excerpt.rows) for excerpt in excerpts]))
            list(threads.map(self._save, excerpts, clips, repeat(scratch)))

    def prepare(self, excerpts: Iterable[Excerpt]) -> None:
        """Make those that are not there yet."""
        alike = defaultdict(list)
        for excerpt in excerpts:
            if not self._file(excerpt).is_file():
                alike[self._how(excerpt)].append(excerpt)
        at_once = _FRAMES_AT_ONCE[self.device]
        batches = [batch for same in alike.values() for batch in batched(same, at_once, strict=False)]
        random.SystemRandom().shuffle(batches)  # ranks that share a store divide the work by taking other orders
        total = sum(len(excerpt.rows) for batch in batches for excerpt in batch)
        with ThreadPoolExecutor() as threads, frame_progress("Rebuilding faces", total) as bar:
            for batch in batches:
                if missing := [excerpt for excerpt in batch if not self._file(excerpt).is_file()]:
                    self._make(missing, self.device, threads)
                bar.update(sum(len(excerpt.rows) for excerpt in batch))

    def read(self, excerpt: Excerpt) -> np.ndarray:
        """(T, h, w, 3) uint8, at the size at which the autoencoder worked. A lost or damaged file is made again."""
        file = self._file(excerpt)
        if (strip := cv2.imread(file, cv2.IMREAD_COLOR_RGB)) is None:
            with ThreadPoolExecutor(1) as thread:
                self._make([excerpt], "cpu", thread)  # this may be a loader's worker, which has no GPU
            strip = cv2.imread(file, cv2.IMREAD_COLOR_RGB)
        assert strip is not None
        return strip.reshape(len(excerpt.rows), -1, *strip.shape[1:])
