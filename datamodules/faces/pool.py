"""Finds faces in worker processes, so that a decoder that hangs or crashes costs one video."""

import multiprocessing
import os
import random
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from itertools import islice
from multiprocessing.sharedctypes import Synchronized
from pathlib import Path

import cv2
import torch
from pebble import ProcessExpired, ProcessPool
from tqdm import tqdm

from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.faces.entry import StoreEntry
from tellframe.datamodules.faces.extract import Watch
from tellframe.datamodules.faces.resources import available_cores, is_machine_fault, place_workers
from tellframe.datamodules.faces.settings import FaceSettings
from tellframe.datamodules.faces.space import warn_if_short
from tellframe.datamodules.faces.store import FaceStore, Job, StoredVideo
from tellframe.datamodules.hardware import reuse_freed_memory
from tellframe.datamodules.index import VideoInput
from tellframe.datamodules.progress import frame_progress, listing_progress
from tellframe.datamodules.video.frame import Frame
from tellframe.datamodules.video.inputs import as_footage
from tellframe.files import clear_scratch

STALL_S = 120  # a video is given up when no frame comes for this long
_MAX_STREAMING_WORKERS = 8  # more would only wait for the detector
_READ_AHEAD = 16  # frames: enough to keep the decoder busy through a search for new faces

_frames_done: Synchronized


def _start_worker(frames_done: Synchronized) -> None:
    global _frames_done
    _frames_done = frames_done
    torch.set_num_threads(1)
    cv2.setNumThreads(0)
    reuse_freed_memory()
    # An alarm with its default action ends the process even while it is stuck inside C code.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    # A handler inherited from submitit or Lightning would keep the pool from stopping this worker.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    exit_with_parent()


def exit_with_parent(grace_s: float = 0) -> None:
    """End this child process when its parent ends, however that happens."""

    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        time.sleep(grace_s)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _machine_error(cause: str) -> TellframeError:
    return TellframeError(
        f"Finding faces stopped on a fault of this machine, not of a video: {cause}. Free some memory or use fewer "
        "workers (data.workers), then run again. A GPU that keeps failing is left out by CUDA_VISIBLE_DEVICES."
    )


def _work(store: FaceStore, job: Job, device: str, stall_s: int) -> StoredVideo:
    def watch(frames: Iterable[Frame]) -> Iterator[Frame]:
        signal.alarm(stall_s)
        try:
            for frame in frames:
                signal.alarm(stall_s)
                _frames_done.value += 1
                yield frame
        finally:
            signal.alarm(0)

    if device != "cpu":
        torch.cuda.set_device(device)
    return store.add(job, device, watch)


def _outcome(store: FaceStore, future: Future) -> StoredVideo:
    """A worker's failure is not stored, so the next run tries again. The machine's failure stops this run."""
    try:
        return future.result()
    except TellframeError:
        raise
    except ProcessExpired as error:
        if error.exitcode == -signal.SIGKILL:  # no decoder ends so
            raise _machine_error("a worker was killed, as happens when memory runs out") from None
        if error.exitcode == -signal.SIGALRM:
            return StoredVideo(StoreEntry(store.folder, "hung", f"the decoder gave no frame for {STALL_S} s"))
        return StoredVideo(StoreEntry(store.folder, "crashed", f"the decoder crashed (exit code {error.exitcode})"))
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        if is_machine_fault(error):
            raise _machine_error(cause.splitlines()[0].rstrip(":. ")) from None
        if isinstance(error, OSError):
            raise TellframeError(
                f"Cannot write to the face store at {store.root}: {error.strerror}. Free some space or set "
                "data.cache to another folder, then run again. Finished videos are kept."
            ) from None
        # Whatever goes wrong with one stranger's file, the others must finish.
        return StoredVideo(StoreEntry(store.folder, "failed", f"reading it failed ({cause})"))


def _in_workers(
    tasks: Iterable[tuple[FaceStore, Job]], workers: int, device: str, in_order: bool, progress: Callable[[int], object]
) -> Generator[tuple[int, StoredVideo]]:
    """Yield each task's number and result. About once a second, `progress` gets the count of frames read so far.

    Tasks are started only as results are taken, so that few results wait on the disk.
    """
    workers, device = place_workers(workers, device)
    # CUDA cannot be forked. Otherwise a fork is quicker, and a script needs no main guard.
    context = multiprocessing.get_context("fork" if device == "cpu" else "spawn")
    frames_done = context.Value("q", 0, lock=False)  # no lock for a dying worker to hold; a rough count will do
    pool = ProcessPool(workers, initializer=_start_worker, initargs=[frames_done], context=context)
    started = (
        (pool.schedule(_work, (store, job, device, STALL_S)), (number, store))
        for number, (store, job) in enumerate(tasks)
    )
    running: dict[Future, tuple[int, FaceStore]] = {}
    try:
        while True:
            running.update(islice(started, (workers + 1 if in_order else 2 * workers) - len(running)))
            if not running:
                return
            finished = wait(list(running)[: 1 if in_order else None], timeout=1, return_when=FIRST_COMPLETED).done
            progress(frames_done.value)
            for future in finished:
                number, store = running.pop(future)
                yield number, _outcome(store, future)
    finally:
        pool.stop()
        pool.join()


def fill(store: FaceStore, jobs: Sequence[Job], workers: int | None = None, device: str = "cpu") -> list[StoredVideo]:
    """What the store holds for each job, after doing the work that is missing. Flow runs on `device`."""
    results = {i: found for i, job in enumerate(listing_progress(jobs, "the store")) if (found := store.find(job))}
    if todo := [i for i in range(len(jobs)) if i not in results]:
        # Ranks and jobs that share a store divide its work by taking it in different orders. In one order, they
        # would all queue for the same entry's lock.
        random.SystemRandom().shuffle(todo)
        warn_if_short(store, [jobs[i] for i in todo])
        pace = {"smoothing": 0.05, "delay": 1, "miniters": 0, "mininterval": 0.1 if sys.stderr.isatty() else 30}
        quiet = os.environ.get("RANK", "0") != "0"  # one bar for all ranks

        def progress(frames: int) -> None:
            bar.set_postfix_str(f"{frames} frames", refresh=False)
            bar.update(0)

        tasks, workers = ((store, jobs[i]) for i in todo), min(workers or available_cores(), len(todo))
        with (
            tqdm(desc="Finding faces", total=len(todo), unit="video", disable=quiet, **pace) as bar,
            closing(_in_workers(tasks, workers, device, False, progress)) as outcomes,
        ):
            for number, stored in outcomes:
                results[todo[number]] = stored
                bar.update()
    clear_scratch(store.folder)
    return [results[i] for i in range(len(jobs))]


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


def find_faces_here(video: VideoInput, settings: FaceSettings, folder: Path, watch: Watch) -> StoredVideo:
    """What `stream_faces` gives for one video, for a process that may itself be lost to a crash or a stall."""
    return _OneVideoStore(folder, settings).add(Job(video), watch=watch)


def stream_faces(
    videos: Sequence[VideoInput], settings: FaceSettings, folder: Path
) -> Generator[tuple[Path, StoredVideo]]:
    """In order, each video's faces and the folder of its own, below `folder`, that holds them.

    Each comes as soon as it is ready, while workers go on to the next few.
    """
    tasks = (
        (_OneVideoStore(folder / str(number), settings), Job(as_footage(video))) for number, video in enumerate(videos)
    )
    workers, counted = max(min(available_cores() - 1, len(videos), _MAX_STREAMING_WORKERS), 1), 0

    def progress(frames: int) -> None:
        nonlocal counted
        bar.update(frames - counted)
        counted = frames

    with closing(_in_workers(tasks, workers, "cpu", True, progress)) as outcomes:
        for number in range(len(videos)):
            with frame_progress(f"Finding faces in video {number + 1} of {len(videos)}") as bar:
                _, stored = next(outcomes)
            yield folder / str(number), stored
