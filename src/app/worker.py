"""A process that keeps the detector loaded, and forks for each job. The server itself never opens a user's file.

So a job starts at once, can be killed at any moment, and leaves neither a crash nor its memory to the next.
"""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Generator
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle
from typing import Any, Literal, NamedTuple

from tellframe.app.history import CaseFolder
from tellframe.datamodules.errors import TellframeError
from tellframe.process import as_command

_LOOK_EVERY_S = 0.1

Event = tuple[str, Any]  # "pid", "progress", "verdict", "report", "end" or "failed", and its value


class Job(NamedTuple):
    """One step of one case."""

    step: Literal["judge", "draw"]
    folder: CaseFolder
    name: str


class JobFailed(TellframeError):
    """The message is for the person who added the file."""


def _exit_with_server(events: Connection) -> None:
    with suppress(OSError):
        events.poll(None)  # the server sends nothing, so this returns when its end closes
    os._exit(1)


def _fork_for_each_job(do: Callable[[Job, Callable[[Event], None]], None], line: Connection) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # leaves no zombies
    while True:
        job = line.recv()
        with Connection(recv_handle(line)) as events:
            if os.fork():
                continue
            try:
                line.close()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                events.send(("pid", os.getpid()))
                threading.Thread(target=_exit_with_server, args=[events], daemon=True).start()
                do(job, events.send)
            finally:
                os._exit(0)


def _keep_loaded(checkpoint: str, line: Connection) -> None:
    # Ctrl+C, a closed terminal and a shutdown reach every process. A job that died of one would look like a crash.
    for ending in (signal.SIGINT, signal.SIGHUP, signal.SIGTERM):
        signal.signal(ending, signal.SIG_IGN)
    with as_command(), suppress(EOFError, ConnectionError):  # the server has gone
        from tellframe.app.examiner import Examiner

        try:
            examiner = Examiner(checkpoint)
        except (TellframeError, OSError) as error:
            line.send(TellframeError(str(error)))
        else:
            line.send(examiner.about)
            _fork_for_each_job(examiner.do, line)
    os._exit(0)  # unloading torch takes seconds


class Worker:
    """Loads `checkpoint`, or raises TellframeError. A job that shows no progress for `patience_s` is given up."""

    def __init__(self, checkpoint: str, patience_s: float) -> None:
        self._checkpoint, self._patience_s, self._lock = checkpoint, patience_s, threading.Lock()
        self.detector = self._start()  # its `name` and `sha256`

    def _start(self) -> dict[str, str]:
        context = multiprocessing.get_context("spawn")
        self._line, theirs = context.Pipe()
        self._process = context.Process(target=_keep_loaded, args=[self._checkpoint, theirs], daemon=True)
        with theirs:
            self._process.start()
        try:
            answer = self._line.recv()
        except EOFError:
            raise TellframeError("The detector stopped while it was being loaded, as when memory runs out.") from None
        except BaseException:  # the server was stopped meanwhile
            self.close()
            raise
        if isinstance(answer, TellframeError):
            raise answer
        return answer

    def close(self) -> None:
        """Unload the detector."""
        self._process.kill()
        self._process.join()

    def _hand_over(self, job: Job, events: Connection) -> None:
        with self._lock:
            if not self._process.is_alive() and self._start() != self.detector:
                self.close()
                raise JobFailed("the checkpoint's file has changed since the app was started, so start the app again")
            self._line.send(job)
            send_handle(self._line, events.fileno(), self._process.pid)

    def run(self, job: Job, stop: threading.Event) -> Generator[Event]:
        """The job's events, until it ends or `stop` is set. Either way, its process is gone afterwards."""
        events, theirs = multiprocessing.Pipe()
        pid = None
        try:
            with theirs:
                self._hand_over(job, theirs)
            heard = time.monotonic()
            while not (stop.is_set() and pid):
                if not events.poll(_LOOK_EVERY_S):
                    if time.monotonic() - heard > self._patience_s:
                        raise JobFailed(f"reading the file stalled for {self._patience_s:g} s, so it was given up")
                    continue
                (kind, value), heard = events.recv(), time.monotonic()
                if kind == "end":
                    return
                if kind == "failed":
                    raise JobFailed(value)
                if kind == "pid":
                    pid = value
                else:
                    yield kind, value
        except EOFError, ConnectionError:
            pid = None
            raise JobFailed("the decoder crashed on this file, or the machine ran out of memory") from None
        finally:
            with events, suppress(EOFError, OSError):
                if pid and not _has_ended(events):
                    os.kill(pid, signal.SIGKILL)
                    while events.poll(self._patience_s):  # until it can no longer write to the case's folder
                        events.recv()


def _has_ended(events: Connection) -> bool:
    """Whether the process at the other end is gone, and its ID may be another's."""
    try:
        while events.poll():
            events.recv()
    except EOFError, OSError:
        return True
    return False
