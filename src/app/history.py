"""The cases: a row in SQLite for each, and a folder for its files."""

import json
import secrets
import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tellframe.analysis.report.wording import VERDICTS
from tellframe.datamodules.errors import TellframeError
from tellframe.web.text import folded

HISTORY_FORMAT = 1
UNFINISHED = "state IN ('queued', 'drawing')"
_RESERVE_BYTES = 2**20
_SCHEMA = """
CREATE TABLE cases (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    other_names TEXT NOT NULL DEFAULT '[]',  -- JSON: what else this file was called when it was added
    sha256 TEXT NOT NULL,
    size INTEGER NOT NULL,
    detector TEXT NOT NULL,  -- the checkpoint's SHA-256
    added TEXT NOT NULL,
    state TEXT NOT NULL,  -- queued, drawing, done, failed or cancelled
    problem TEXT NOT NULL DEFAULT '',
    verdict TEXT,
    p_fake REAL,
    reason TEXT NOT NULL DEFAULT '',
    report_written TEXT,
    note TEXT NOT NULL DEFAULT '',
    detection TEXT,  -- the JSON of `tellframe detect`
    UNIQUE (sha256, detector)
);
CREATE INDEX by_state ON cases (state, added);
"""
_SHOWN = """id, name, other_names, sha256, size, detector, added, state, problem, verdict, p_fake, reason,
    report_written, note"""
# Not the reason: that of an inconclusive case speaks of "real and fake".
_SEARCHED = "searched(name, other_names, note, state, verdict)"
# A short word would be found by chance in some hash.
_MATCHES = f"""NOT EXISTS (SELECT 1 FROM json_each(?) WHERE
    NOT instr({_SEARCHED}, value) AND NOT (length(value) >= 8 AND instr(sha256, value) = 1))"""

Case = dict[str, Any]  # a row, without its detection


def _searched(name: str, other_names: str, note: str, state: str, verdict: str | None) -> str:
    outcome = f"{verdict} {VERDICTS[verdict]}" if verdict else ""
    return folded(" ".join([name, *json.loads(other_names), note, outcome, state * (state in ("failed", "cancelled"))]))


def now() -> str:
    """The time in UTC, as text that sorts."""
    return datetime.now(UTC).isoformat(timespec="microseconds")


@dataclass(frozen=True)
class CaseFolder:
    """All of a case that is not in its row."""

    path: Path

    @property
    def upload(self) -> Path:
        """The file as it came. It is kept only until the report is whole."""
        return self.path / "upload"

    @property
    def work(self) -> Path:
        """Face crops, scores and drafts."""
        return self.path / "work"

    @property
    def report(self) -> Path:
        """The page, as `detect --report` writes it."""
        return self.path / "report"

    def tidy(self) -> None:
        """Keep only the report."""
        self.upload.unlink(missing_ok=True)
        shutil.rmtree(self.work, ignore_errors=True)

    def delete(self) -> None:
        """Keep nothing."""
        with suppress(FileNotFoundError):
            shutil.rmtree(self.path)


class History:
    """The history in `folder`, which is made if need be. A change is on the disk when its call returns."""

    def __init__(self, folder: Path) -> None:
        self.path, self._cases = folder / "history.sqlite", folder / "cases"
        self._reserve = folder / "history.reserve"
        self._cases.mkdir(mode=0o700, exist_ok=True)
        self.path.touch(mode=0o600)
        if not self.run("SELECT 1 FROM sqlite_master"):
            with closing(sqlite3.connect(self.path)) as connection:
                connection.executescript(
                    f"BEGIN; {_SCHEMA} PRAGMA user_version = {HISTORY_FORMAT};"
                    f"CREATE TABLE link AS SELECT '{secrets.token_urlsafe(24)}' AS token; COMMIT;"
                )
        if (found := self.run("PRAGMA user_version")[0][0]) != HISTORY_FORMAT:
            raise TellframeError(
                f"{self.path} has format {found}, and this tellframe reads {HISTORY_FORMAT}. Upgrade, or set --folder."
            )
        self.secret: str = self.run("SELECT token FROM link")[0][0]
        self._sweep()
        self.keep_reserve()

    def _sweep(self) -> None:
        """Finish what a kill interrupted."""
        unfinished = dict(map(tuple, self.run(f"SELECT id, {UNFINISHED} FROM cases")))
        for path in self._cases.glob("[0-9a-f]" * 16 + "/"):
            if path.name not in unfinished:
                shutil.rmtree(path)
            elif not unfinished[path.name]:
                CaseFolder(path).tidy()

    def keep_reserve(self) -> None:
        """Set a little space aside, so that on a full disk a case can still be marked as failed, or deleted."""
        if not self._reserve.exists():
            with suppress(OSError):
                self._reserve.write_bytes(secrets.token_bytes(_RESERVE_BYTES))

    def run(self, statement: str, *values: object) -> list[sqlite3.Row]:
        """The rows of one statement, in a transaction of its own."""
        try:
            with closing(sqlite3.connect(self.path, timeout=30)) as connection, connection:
                connection.row_factory = sqlite3.Row
                connection.create_function("searched", 5, _searched, deterministic=True)
                connection.execute("PRAGMA secure_delete = ON")  # or a deleted name or note stays in the file
                return connection.execute(statement, values).fetchall()
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_FULL and self._reserve.exists():
                self._reserve.unlink(missing_ok=True)
                return self.run(statement, *values)
            raise TellframeError(f"The history in {self.path} cannot be used: {error}.") from None

    def folder(self, case: str) -> CaseFolder:
        """Where the case with this ID keeps its files."""
        return CaseFolder(self._cases / case)

    def select(self, where: str, *values: object) -> list[Case]:
        """The cases that meet an SQL condition."""
        rows = self.run(f"SELECT {_SHOWN} FROM cases WHERE {where}", *values)
        return [dict(row) | {"other_names": json.loads(row["other_names"])} for row in rows]

    def get(self, case: str) -> Case | None:
        """The case with this ID, if there is one."""
        return next(iter(self.select("id = ?", case)), None)

    def search(self, words: str, limit: int, offset: int = 0) -> tuple[list[Case], int]:
        """Some of the cases that have left the queue and hold all these words, newest first, and how many there are."""
        where, wanted = f"state != 'queued' AND {_MATCHES}", json.dumps(folded(words).split())
        total = self.run(f"SELECT count(*) FROM cases WHERE {where}", wanted)[0][0]
        return self.select(f"{where} ORDER BY added DESC LIMIT ? OFFSET ?", wanted, limit, offset), total

    def insert(self, **columns: object) -> None:
        """Add a row."""
        self.run(
            f"INSERT INTO cases ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})", *columns.values()
        )

    def update(self, case: str, **columns: object) -> None:
        """Change a row, if it is there."""
        self.run(f"UPDATE cases SET {' = ?, '.join(columns)} = ? WHERE id = ?", *columns.values(), case)

    def finish(self, case: str, **columns: object) -> None:
        """Change a row, and keep only the case's report."""
        _then_free(lambda: self.update(case, **columns), self.folder(case).tidy)

    def delete(self, case: str) -> None:
        """Delete a case's row and its files."""
        _then_free(lambda: self.run("DELETE FROM cases WHERE id = ?", case), self.folder(case).delete)


def _then_free(change: Callable[[], object], free: Callable[[], None]) -> None:
    """The row goes first, since `_sweep` finishes the rest after a kill. On a full disk, the files go first."""
    try:
        change()
    except TellframeError:
        free()
        change()
    else:
        free()
