"""Who has taken part: finding a person by any spelling of their ID, and removing one."""

import hmac
from collections.abc import Sequence
from sqlite3 import Connection, Row

from tellframe.datamodules.errors import TellframeError
from tellframe.lab.database import Database
from tellframe.web.text import folded

_TABLES = {"annotate": ("strokes", "finished", "people"), "study": ("trials", "people")}


def spellings(connection: Connection, typed: str) -> list[Row]:
    """The people whom `typed` may mean, the exact spelling first. Only a study begun in 0.1.0 can have several."""
    query = "SELECT * FROM people WHERE folded(person) = ? ORDER BY person = ? DESC, rowid"
    return connection.execute(query, [folded(typed), typed]).fetchall()


def named(database: Database, typed: Sequence[str]) -> list[str]:
    """The stored IDs of the people whom a researcher names. One that is unknown or ambiguous is an error."""
    names = []
    with database.transaction() as connection:
        for name in typed:
            if not (found := [row["person"] for row in spellings(connection, name)]):
                raise TellframeError(
                    f"Nobody in {database.folder} is called {name!r}. See `tellframe {database.command} progress`."
                )
            if len(found) > 1 and name not in found:
                raise TellframeError(f"{name!r} may be {' or '.join(map(repr, found))}. Give the exact spelling.")
            names.append(found[0])
    return names


def decliners(database: Database) -> list[str]:
    """Those whose last answer to the consent form was no. They may have worked before they gave it."""
    return [person for (person,) in database.run("SELECT person FROM people WHERE consent = 'declined'")]


def _digest(connection: Connection, person: str) -> str:
    (secret,) = connection.execute("SELECT token FROM link").fetchone()
    return hmac.digest(secret.encode(), folded(person).encode(), "sha256").hex()


def has_withdrawn(connection: Connection, person: str) -> bool:
    """Whether any spelling of this ID was withdrawn."""
    query = "SELECT 1 FROM withdrawn WHERE digest = ?"
    return bool(connection.execute(query, [_digest(connection, person)]).fetchone())


def erase(database: Database, person: str) -> list[str]:
    """Erase a person's rows, and return the other spellings of their ID that remain.

    A keyed hash of the ID stays, so that an open page cannot bring them back, and they cannot take part again.
    """
    with database.transaction(lock=True) as connection:
        for table in _TABLES[database.command]:
            connection.execute(f"DELETE FROM {table} WHERE person = ?", [person])
        connection.execute("INSERT OR IGNORE INTO withdrawn VALUES (?)", [_digest(connection, person)])
        others = [row["person"] for row in spellings(connection, person)]
    database.run("VACUUM")  # or the rows could be read from the file's free pages
    return others
