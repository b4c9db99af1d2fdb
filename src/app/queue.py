"""Takes files in, and moves each case from `queued` through `drawing` to `done`."""

import hashlib
import json
import logging
import os
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from typing import IO, Any

from tellframe.app.history import UNFINISHED, Case, History, now
from tellframe.app.worker import Job, Worker
from tellframe.datamodules.errors import TellframeError

log = logging.getLogger(__name__)

_PIECE_BYTES = 2**20
_REDRAW = "Add the file again to draw them"


@dataclass
class _Running:
    state: str  # the case's, when the job began
    stop: threading.Event = field(default_factory=threading.Event)
    progress: tuple[str, float | None] = ("", None)


class Queue:
    """Two lanes, so that no verdict waits for an earlier case's videos to be drawn."""

    def __init__(self, history: History, worker: Worker) -> None:
        self.history, self._worker, self.detector = history, worker, worker.detector["sha256"]
        self._turn, self._closed = threading.Condition(), False
        self._running: dict[str, _Running] = {}
        self._held: list[str] = []  # cases that no lane may take just now
        history.run("UPDATE OR IGNORE cases SET detector = ? WHERE state = 'queued'", self.detector)
        for case in history.select(f"{UNFINISHED} AND detector != ?", self.detector):
            self._give_up(case["id"], "cancelled", "the app was started with another detector")
        self._lanes = [threading.Thread(target=self._lane, args=[state]) for state in ("queued", "drawing")]
        for lane in self._lanes:
            lane.start()

    def close(self) -> None:
        """Stop work. Unfinished cases go on at the next start."""
        with self._turn:
            self._closed = True
            for running in self._running.values():
                running.stop.set()
            self._turn.notify_all()
        for lane in self._lanes:
            lane.join()

    def length(self) -> int:
        """How many cases have no verdict yet."""
        return self.history.run("SELECT count(*) FROM cases WHERE state = 'queued'")[0][0]

    def add(self, name: str, content: IO[bytes], check_room: Callable[[], None]) -> tuple[str, bool]:
        """The case's ID, and whether the file joined the queue. One that has a case already keeps it.

        `check_room` may raise to refuse the file. No other file joins between that and this one.
        """
        self.history.keep_reserve()
        fresh, digest = self.history.folder(case_id := secrets.token_hex(8)), hashlib.sha256()
        with ExitStack() as undo:
            undo.callback(fresh.delete)
            fresh.path.mkdir()
            with fresh.upload.open("wb") as file:
                while piece := content.read(_PIECE_BYTES):
                    digest.update(piece)
                    file.write(piece)
                file.flush()
                os.fsync(file.fileno())
            facts = {"sha256": digest.hexdigest(), "size": fresh.upload.stat().st_size, "detector": self.detector}
            with self._turn:
                check_room()
                self._turn.notify_all()
                if not (known := self.history.select("sha256 = ? AND detector = ?", facts["sha256"], self.detector)):
                    self.history.insert(id=case_id, name=name, added=now(), state="queued", **facts)
                    undo.pop_all()
                    return case_id, True
                (case,) = known
                if name not in (case["name"], *case["other_names"]):
                    names = json.dumps([*case["other_names"], name], ensure_ascii=False)
                    self.history.update(case["id"], other_names=names)
                if again := case["state"] in ("failed", "cancelled") or bool(case["problem"]):
                    (folder := self.history.folder(case["id"])).path.mkdir(exist_ok=True)
                    fresh.upload.replace(folder.upload)
                    blank = dict.fromkeys(["verdict", "p_fake", "detection"]) | {"problem": "", "reason": ""}
                    self.history.update(case["id"], added=now(), state="queued", **blank)
                return case["id"], again

    def cancel(self, case_id: str) -> None:
        """Stop work on a case. A verdict that it has already is kept."""
        with self._hold(case_id):
            if self.history.select(f"id = ? AND {UNFINISHED}", case_id):
                self._give_up(case_id, "cancelled", "it was cancelled")

    def delete(self, case_id: str) -> None:
        """Stop work on a case, and delete all of it."""
        with self._hold(case_id):
            self.history.delete(case_id)

    def describe(self, cases: list[Case]) -> list[Case]:
        """The cases as the API gives them: with their `place` in the queue, `stage` and `progress`."""
        running = self._running.copy()
        queued = (row[0] for row in self.history.run("SELECT id FROM cases WHERE state = 'queued' ORDER BY added"))
        places = {case: place for place, case in enumerate((case for case in queued if case not in running), 1)}

        def live(case: Case) -> dict[str, Any]:
            job = running.get(case["id"])
            if not (job and job.state == case["state"]):
                return {"place": places.get(case["id"]), "stage": "", "progress": None}
            state = "judging" if job.state == "queued" else job.state
            return {"state": state, "place": None, "stage": job.progress[0], "progress": job.progress[1]}

        return [case | live(case) for case in cases]

    @contextmanager
    def _hold(self, case_id: str) -> Iterator[None]:
        with self._turn:
            self._held.append(case_id)
            try:
                if running := self._running.get(case_id):
                    running.stop.set()
                self._turn.wait_for(lambda: case_id not in self._running)
                yield
            finally:
                self._held.remove(case_id)
                self._turn.notify_all()

    def _give_up(self, case_id: str, state: str, why: str) -> None:
        case = self.history.get(case_id)
        if case and case["state"] == "drawing":
            why = f"the verdict stands, but its videos and pictures are missing: {why}"
            state, why = "done", why if "add the file again" in why else f"{why}. {_REDRAW}"
        self._finish(case_id, state=state, problem=why)

    def _finish(self, case_id: str, **columns: object) -> None:
        with self._turn:  # or the same file, added again just now, would lose its upload
            self.history.finish(case_id, **columns)

    def _take(self, state: str) -> Case | None:
        """Wait for the first case in this state, or for the queue to be closed."""
        with self._turn:
            while not self._closed:
                busy = {*self._running, *self._held}
                for case in self.history.select("state = ? ORDER BY added LIMIT ?", state, len(busy) + 1):
                    if case["id"] not in busy:
                        self._running[case["id"]] = _Running(state)
                        return case
                self._turn.wait()
        return None

    def _lane(self, state: str) -> None:
        while not self._closed:
            case = None
            try:
                if case := self._take(state):
                    self._work_on(case, self._running[case["id"]])
            except (TellframeError, OSError) as error:  # the history's own; the case will be taken again
                log.error(error)
                time.sleep(2)
            finally:
                with self._turn:
                    self._running.pop(case["id"] if case else "", None)
                    self._turn.notify_all()

    def _work_on(self, case: Case, running: _Running) -> None:
        case_id, step = case["id"], "judge" if case["state"] == "queued" else "draw"
        job, unreadable = Job(step, self.history.folder(case_id), case["name"]), None  # type: ignore[arg-type]
        whole = False
        try:
            with closing(self._worker.run(job, running.stop)) as events:
                for kind, value in events:
                    if kind == "progress":
                        running.progress = value
                    elif kind == "report":
                        self.history.update(case_id, report_written=now())
                        whole = value
                    elif value["verdict"] == "error":
                        unreadable = value
                    else:
                        self.history.update(case_id, state="drawing", **_answer(value))
        except (TellframeError, OSError) as error:
            self._give_up(case_id, "failed", str(error).removesuffix("."))
            return
        if unreadable:
            self._finish(case_id, state="failed", problem=unreadable["reason"], **_answer(unreadable))
        elif whole:
            self._finish(case_id, state="done")


def _answer(detection: dict[str, Any]) -> dict[str, Any]:
    return {name: detection[name] for name in ("verdict", "p_fake", "reason")} | {"detection": json.dumps(detection)}
