"""Hands over each video's faces as soon as they are found, while workers go on to the next few."""

import multiprocessing
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import islice
from pathlib import Path

from pebble import ProcessPool

from tellframe.datamodules.faces import pool
from tellframe.datamodules.faces.extract import Watch
from tellframe.datamodules.faces.settings import FaceSettings
from tellframe.datamodules.faces.store import FaceStore, Job, StoredVideo
from tellframe.datamodules.progress import frame_progress
from tellframe.datamodules.video.frame import Frame

_MAX_WORKERS = 8  # more would only wait for the detector
_READ_AHEAD = 16  # frames: enough to keep the decoder busy through a search for new faces


def _read_ahead(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Decodes in a second thread, so that a single video uses two cores."""
    source = iter(frames)
    with ThreadPoolExecutor(1) as thread:
        coming = deque(thread.submit(next, source, None) for _ in range(_READ_AHEAD))
        while (frame := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, source, None))
            yield frame


class _OneVideoStore(FaceStore):
    def add(self, job: Job, device: str = "cpu", watch: Watch = iter) -> StoredVideo:
        return super().add(job, device, lambda frames: watch(_read_ahead(frames)))

    def key(self, video: object, build: bool) -> str:
        """Nothing is looked up here, and hashing would read all of a file that its header is enough to refuse."""
        return "video"


def stream_faces(videos: Sequence[Path], settings: FaceSettings, folder: Path) -> Generator[tuple[Path, StoredVideo]]:
    """In order, each video's faces and the folder of its own, below `folder`, that holds them."""
    context = multiprocessing.get_context("fork")  # workers never touch CUDA, and a script needs no main guard
    frames_done = context.Value("q", 0, lock=False)
    count = max(min(pool.available_cores() - 1, len(videos), _MAX_WORKERS), 1)
    workers = ProcessPool(count, initializer=pool.start_worker, initargs=[frames_done], context=context)
    stores = (_OneVideoStore(folder / str(number), settings) for number in range(len(videos)))
    started = (
        (store, workers.schedule(pool.work, (store, Job(video), "cpu", pool.STALL_S)))
        for store, video in zip(stores, videos, strict=True)
    )
    try:
        running = deque(islice(started, count))
        for number in range(len(videos)):
            running.extend(islice(started, 1))
            (store, future), before = running.popleft(), frames_done.value
            with frame_progress(f"Finding faces in video {number + 1} of {len(videos)}") as bar:
                while not wait([future], timeout=1).done:
                    bar.update(frames_done.value - before - bar.n)
            yield store.root, pool.outcome(store, future)
    finally:
        workers.stop()
        workers.join()
