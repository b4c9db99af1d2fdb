"""SQLite files with a schema version. A transaction is on disk before its request is answered."""

import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tellframe.datamodules.errors import TellframeError

SCHEMA_VERSION = 1
_SCHEMAS = {
    "annotate": """
        CREATE TABLE clips (
            id TEXT PRIMARY KEY, video TEXT UNIQUE, content TEXT, length INTEGER, fps INTEGER, chosen INTEGER,
            frames TEXT,  -- JSON: the video's frame number for each frame of the clip
            matrices TEXT  -- JSON: from the clip's unit square to the video's, for each frame
        );
        CREATE TABLE strokes (
            id TEXT PRIMARY KEY, clip TEXT, person TEXT, frame INTEGER, brush REAL,
            points TEXT,  -- JSON: [x, y] in the clip's unit square
            undone INTEGER DEFAULT 0, made_at TEXT DEFAULT CURRENT_TIMESTAMP
        );
        CREATE INDEX strokes_by_clip ON strokes (clip, person);
    """,
    "study": """
        CREATE TABLE study (json TEXT);
        CREATE TABLE people (person TEXT PRIMARY KEY);
        CREATE TABLE trials (
            id TEXT PRIMARY KEY, person TEXT, place INTEGER, block INTEGER, kind TEXT, condition TEXT,
            duration_ms INTEGER, video TEXT, label INTEGER, flagged INTEGER, beside TEXT, files TEXT, expected TEXT,
            shown_at TEXT, answer TEXT, shown_ms REAL, response_ms REAL, UNIQUE (person, place)
        );
    """,
}


@dataclass(frozen=True)
class Database:
    folder: Path
    command: Literal["annotate", "study"]

    @property
    def path(self) -> Path:
        return self.folder / f"{self.command}.sqlite"

    @property
    def token(self) -> str:
        """The link's secret. It is kept, so that links outlive a restart."""
        return self.run("SELECT token FROM link")[0][0]

    @property
    def clips(self) -> Path:
        return self.folder.absolute() / f"{self.command}-clips"

    def clip_file(self, name: str) -> Path:
        return self.clips / f"{name}.mp4"

    def create(self) -> None:
        """Does nothing to a database that exists."""
        self.clips.mkdir(parents=True, exist_ok=True)
        if not (self.path.is_file() and self.path.stat().st_size):
            with closing(sqlite3.connect(self.path)) as connection:
                connection.executescript(
                    f"BEGIN; {_SCHEMAS[self.command]} PRAGMA user_version = {SCHEMA_VERSION};"
                    f"CREATE TABLE link AS SELECT '{secrets.token_urlsafe(24)}' AS token; COMMIT;"
                )

    @contextmanager
    def transaction(self, lock: bool = False) -> Iterator[sqlite3.Connection]:
        """`lock` keeps other writers out from the start, for a change that depends on what is read first."""
        if not self.path.is_file():
            raise TellframeError(f"There is no {self.path}. Run `tellframe {self.command} prepare` first.")
        try:
            with closing(sqlite3.connect(self.path, timeout=30)) as connection, connection:
                connection.row_factory = sqlite3.Row
                if (version := connection.execute("PRAGMA user_version").fetchone()[0]) != SCHEMA_VERSION:
                    raise TellframeError(f"{self.path} has schema {version}; this tellframe reads {SCHEMA_VERSION}.")
                if lock:
                    connection.execute("BEGIN IMMEDIATE")
                yield connection
        except sqlite3.DatabaseError as error:
            raise TellframeError(f"{self.path} cannot be used: {error}.") from None

    def run(self, statement: str, *values: object) -> list[sqlite3.Row]:
        with self.transaction() as connection:
            return connection.execute(statement, values).fetchall()
