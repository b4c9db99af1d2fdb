"""Fills the store in worker processes, so that a decoder that hangs or crashes costs one video."""

import multiprocessing
import os
import random
import signal
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from multiprocessing.sharedctypes import Synchronized

import cv2
import torch
from pebble import ProcessExpired, ProcessPool
from tqdm import tqdm

from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.faces.entry import StoreEntry
from tellframe.datamodules.faces.space import warn_if_short
from tellframe.datamodules.faces.store import FaceStore, Job, StoredVideo
from tellframe.datamodules.hardware import reuse_freed_memory
from tellframe.datamodules.video.frame import Frame
from tellframe.files import clear_scratch

STALL_S = 120  # a video is given up when no frame comes for this long

_frames_done: Synchronized


def available_cores() -> int:
    """This process's share of the cores, where several ranks run on one machine."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(cores // int(os.environ.get("LOCAL_WORLD_SIZE", 1)), 1)


def start_worker(frames_done: Synchronized) -> None:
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


def work(store: FaceStore, job: Job, device: str, stall_s: int) -> StoredVideo:
    def watch(frames: Iterable[Frame]) -> Iterator[Frame]:
        signal.alarm(stall_s)
        try:
            for frame in frames:
                signal.alarm(stall_s)
                _frames_done.value += 1
                yield frame
        finally:
            signal.alarm(0)

    return store.add(job, device, watch)


def outcome(store: FaceStore, future: Future) -> StoredVideo:
    try:
        return future.result()
    except ProcessExpired as error:  # not stored, so that the next run tries again
        if error.exitcode == -signal.SIGALRM:
            return StoredVideo(StoreEntry(store.folder, "hung", f"the decoder gave no frame for {STALL_S} s"))
        return StoredVideo(StoreEntry(store.folder, "crashed", f"the decoder crashed (exit code {error.exitcode})"))
    except OSError as error:
        raise TellframeError(
            f"Cannot write to the face store at {store.root}: {error.strerror}. Free some space or set "
            "data.cache to another folder, then run again. Finished videos are kept."
        ) from None
    except TellframeError:
        raise
    except Exception as error:  # whatever goes wrong with one stranger's file, the others must finish
        return StoredVideo(StoreEntry(store.folder, "failed", f"reading it failed ({type(error).__name__}: {error})"))


def fill(store: FaceStore, jobs: Sequence[Job], workers: int | None = None, device: str = "cpu") -> list[StoredVideo]:
    """What the store holds for each job, after doing the work that is missing. Flow runs on `device`."""
    clear_scratch(store.folder)
    results = {i: found for i, job in enumerate(jobs) if (found := store.find(job))}
    todo = [i for i in range(len(jobs)) if i not in results]
    if todo:
        # Ranks and jobs that share a store divide its work by taking it in different orders. In one order, they
        # would all queue for the same entry's lock.
        random.SystemRandom().shuffle(todo)
        warn_if_short(store, [jobs[i] for i in todo])
        context = multiprocessing.get_context("fork" if device == "cpu" else "spawn")  # CUDA cannot be forked
        frames_done = context.Value("q", 0, lock=False)  # no lock for a dying worker to hold; a rough count will do
        workers = min(workers or available_cores(), len(todo))
        pool = ProcessPool(workers, initializer=start_worker, initargs=[frames_done], context=context)
        running: dict[Future, int] = {}
        try:
            pace = {"smoothing": 0.05, "delay": 1, "mininterval": 0.1 if sys.stderr.isatty() else 30}
            quiet = os.environ.get("RANK", "0") != "0"  # one bar for all ranks
            with tqdm(desc="Finding faces", total=len(todo), unit="video", disable=quiet, **pace) as bar:
                while todo or running:
                    while todo and len(running) < 2 * workers:
                        i = todo.pop()
                        running[pool.schedule(work, (store, jobs[i], device, STALL_S))] = i
                    finished = wait(running, timeout=2, return_when=FIRST_COMPLETED).done
                    results |= {running.pop(future): outcome(store, future) for future in finished}
                    bar.set_postfix_str(f"{frames_done.value} frames", refresh=False)
                    bar.miniters = 0
                    bar.update(len(finished))
        finally:
            pool.stop()
            pool.join()
    return [results[i] for i in range(len(jobs))]
