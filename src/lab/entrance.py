"""The way into both pages: a person's ID, from their link or a form, then their consent."""

import re
from collections.abc import Callable
from sqlite3 import Connection, Row
from typing import Annotated, Any
from urllib.parse import urlencode

from flask import Flask, abort, render_template, request
from pydantic import Field, StringConstraints

from tellframe.lab.briefing import Briefing
from tellframe.lab.database import Database
from tellframe.lab.people import has_withdrawn, spellings
from tellframe.web.server import Post, new_app

_ID_NAMES = ("prolific_pid", "workerid", "person")
_SESSION_NAMES = ("study_id", "session_id", "assignmentid", "hitid")
# A platform fills these in. Where one did not, everybody would share the ID.
_PLACEHOLDER = re.compile(r"\{\{.*\}\}|\$\{.*\}|%\w+%|^ASSIGNMENT_ID_NOT_AVAILABLE$")


class FromPerson(Post):
    """A post that says whose it is, in any spelling of their ID."""

    person: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]


class _Entry(FromPerson):
    session: str = Field("", max_length=1000, pattern=r"^\S*$")
    agreed: bool | None = None
    consent: str | None = None  # the text that they answered


def _find(connection: Connection, typed: str) -> Row | None:
    found = spellings(connection, typed)
    if not (found and found[0]["person"] == typed) and has_withdrawn(connection, typed):
        abort(410, "This ID was withdrawn, and its data is deleted.")
    return found[0] if found else None


def identify(connection: Connection, typed: str, briefing: Briefing | None = None) -> Row:
    """A person's row, which is added if they are new. With a `briefing`, they must have given any consent it asks."""
    found = _find(connection, typed)
    if briefing and briefing.consent and not (found and found["consent"] == "given"):
        abort(409, "Your consent is needed first. Reload the page.")
    return found or connection.execute("INSERT INTO people (person) VALUES (?) RETURNING *", [typed]).fetchone()


def lab_app(database: Database, token: str | None, briefing: Callable[[], Briefing], **fields: object) -> Flask:
    """An app that serves the command's page, with `fields` in its template, and lets people in."""
    app = new_app(__name__, database.token, token)

    @app.get("/")
    def index() -> str:
        given = {name.lower(): value.strip() for name, value in request.args.items() if not _PLACEHOLDER.search(value)}
        return render_template(
            f"{database.command}.html",
            title=briefing().title,
            person=next(filter(None, map(given.get, _ID_NAMES)), ""),
            session=urlencode({name: given[name] for name in _SESSION_NAMES if name in given}),
            # The form passes these on, so that the address keeps its token and works as a bookmark.
            query={name: value for name, value in request.args.items() if name.lower() not in _ID_NAMES},
            **fields,
        )

    @app.post("/enter")
    def enter() -> dict[str, Any]:
        """Gives the consent form until it is answered, and stores nothing before then."""
        post, texts = _Entry.read(), briefing()
        with database.transaction(lock=True) as connection:
            row = _find(connection, post.person)
            must_ask = texts.consent and not (row and (row["consent"], row["consent_text"]) == ("given", texts.consent))
            answered = texts.consent and post.agreed is not None and post.consent == texts.consent
            if must_ask and not answered:
                return {"consent": texts.consent}
            person = (row := identify(connection, post.person))["person"]
            # A later visit adds its IDs, since the work may have been done, and be owed pay, under the first.
            if sessions := " ".join(dict.fromkeys([*(row["session"] or "").split(), *post.session.split()])):
                connection.execute("UPDATE people SET session = ? WHERE person = ?", [sessions, person])
            declined = answered and not post.agreed  # it counts even if they agreed before, in another window
            if must_ask or declined:
                connection.execute(
                    "UPDATE people SET consent = ?, consent_text = ?, consent_at = CURRENT_TIMESTAMP WHERE person = ?",
                    ["declined" if declined else "given", texts.consent, person],
                )
        if declined:
            return {"declined": texts.completion.shown_to(person, declined=True)}
        return {"instructions": texts.instructions}

    return app
