"""SQLite files with a schema version. A transaction is on disk before its request is answered."""

import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tellframe.datamodules.errors import TellframeError
from tellframe.lab import schema
from tellframe.web.text import folded


@dataclass(frozen=True)
class Database:
    """One command's database and clips in `folder`. An older database is upgraded when it is first used."""

    folder: Path
    command: Literal["annotate", "study"]

    @property
    def path(self) -> Path:
        """The SQLite file, which holds all that people enter."""
        return self.folder / f"{self.command}.sqlite"

    @property
    def token(self) -> str:
        """The link's secret. It is kept, so that links outlive a restart."""
        return self.run("SELECT token FROM link")[0][0]

    @property
    def clips(self) -> Path:
        """The clips' folder. It is absolute, or Flask would look for it in the package."""
        return self.folder.absolute() / f"{self.command}-clips"

    def clip_file(self, name: str) -> Path:
        """Where the clip with this random name is."""
        return self.clips / f"{name}.mp4"

    def create(self) -> None:
        """Does nothing to a database that exists."""
        self.clips.mkdir(parents=True, exist_ok=True)
        if not (self.path.is_file() and self.path.stat().st_size):
            with closing(sqlite3.connect(self.path)) as connection:
                connection.executescript(
                    f"BEGIN; {schema.FIRST[self.command]} PRAGMA user_version = 1;"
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
                connection.create_function("folded", 1, folded, deterministic=True)
                if not 1 <= (found := schema.version(connection)) <= schema.VERSION:
                    raise TellframeError(f"{self.path} has schema {found}; this tellframe reads 1 to {schema.VERSION}.")
                if found < schema.VERSION:
                    schema.upgrade(connection, self.command)
                if lock:
                    connection.execute("BEGIN IMMEDIATE")
                yield connection
        except sqlite3.DatabaseError as error:
            raise TellframeError(f"{self.path} cannot be used: {error}.") from None

    def run(self, statement: str, *values: object) -> list[sqlite3.Row]:
        """The rows of one statement, in a transaction of its own."""
        with self.transaction() as connection:
            return connection.execute(statement, values).fetchall()
