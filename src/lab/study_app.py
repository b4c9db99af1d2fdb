"""The study page's requests. A browser learns of one trial at a time, under a random name, and never its answer."""

import itertools
import secrets
from io import BytesIO
from sqlite3 import Connection
from typing import Any, Literal

from flask import Flask, Response, abort, send_file
from pydantic import Field

from tellframe.lab.database import Database
from tellframe.lab.design import Study, plan
from tellframe.lab.entrance import FromPerson, identify, lab_app

_SHOW = "UPDATE trials SET shown_at = CURRENT_TIMESTAMP WHERE shown_at IS NULL AND person = ?"


class _OnTrial(FromPerson):
    trial: str


class _Answer(_OnTrial):
    answer: Literal["real", "fake", "left", "right", "looked"]
    shown_ms: float = Field(ge=0)
    response_ms: float = Field(ge=0)


def _enrol(connection: Connection, study: Study, person: str) -> None:
    """Give a person the first free row of the Latin square, which may be that of someone who withdrew."""
    taken = {number for (number,) in connection.execute("SELECT number FROM people")}
    number = next(number for number in itertools.count() if number not in taken)
    connection.execute("UPDATE people SET number = ? WHERE person = ?", [number, person])
    trials = [(block, trial) for block, part in enumerate(plan(study, number)) for trial in part]
    for place, (block, (shown, condition, duration_ms, expected)) in enumerate(trials):
        main, *others = sorted(shown, key=lambda stimulus: -stimulus.label)
        files, beside = " ".join(s.files[condition] for s in shown), others[0].video if others else None
        row = secrets.token_hex(12), person, place, block, main.kind, condition, duration_ms, main.video, main.label
        connection.execute(
            f"INSERT INTO trials VALUES ({'?, ' * 13} NULL, NULL, NULL, NULL)",
            (*row, main.flagged, beside, files, expected),
        )


def study_app(database: Database, token: str | None = None, preview: Database | None = None) -> Flask:
    """The study page. With `preview`, all that is entered goes there, and `database` is only read."""
    study, records = Study.load(database), preview or database
    design, prepared = study.design, database.run("SELECT json FROM study")
    fields = design.model_dump(include={"task", "countdown_s", "size", "blocks"})
    app = lab_app(records, token, lambda: design, preview=bool(preview), **fields)

    @app.post("/next")
    def next_trial() -> dict[str, Any]:
        """The first trial not yet shown. One that a reload cut short stays unanswered: nobody sees a video twice."""
        post = FromPerson.read()
        with records.transaction(lock=True) as connection:
            if database.run("SELECT json FROM study") != prepared:
                abort(409, "This study was prepared again. Its server must be restarted.")
            viewer = identify(connection, post.person, design)
            if viewer["number"] is None:
                _enrol(connection, study, viewer["person"])
            query = "SELECT * FROM trials WHERE person = ? AND shown_at IS NULL ORDER BY place"
            if not (trial := connection.execute(query, [viewer["person"]]).fetchone()):
                return {"done": True, "completion": design.completion.shown_to(viewer["person"])}
        clips = [f"clip/{trial['id']}/{side}" for side in range(len(trial["files"].split()))]
        return {name: trial[name] for name in ("id", "block", "duration_ms")} | {"clips": clips}

    @app.get("/clip/<trial>/<int:side>")
    def clip(trial: str, side: int) -> Response:
        rows = records.run("SELECT files FROM trials WHERE id = ? AND shown_at IS NULL", trial)
        if not rows or side >= len(files := rows[0][0].split()):
            abort(404, "There is no such clip, or it has been shown.")
        if not (file := database.clip_file(files[side])).is_file():
            abort(409, "This clip's file is missing. Please tell the researcher.")
        # From memory, so that the file's name and date stay out of the headers.
        return send_file(BytesIO(file.read_bytes()), "video/mp4")

    @app.post("/show")
    def show() -> dict[str, Any]:
        """The page says so once the clip is on the screen, so nothing that happens before then uses up a trial."""
        post = _OnTrial.read()
        with records.transaction(lock=True) as connection:
            connection.execute(f"{_SHOW} AND id = ?", [identify(connection, post.person)["person"], post.trial])
        return {}

    @app.post("/answer")
    def answer() -> dict[str, Any]:
        post = _Answer.read()
        with records.transaction(lock=True) as connection:
            query = "SELECT beside FROM trials WHERE id = ? AND person = ? AND shown_at IS NOT NULL"
            trial = connection.execute(query, [post.trial, identify(connection, post.person)["person"]]).fetchone()
            if not trial or (trial["beside"] is None) != (post.answer in ("real", "fake")):
                abort(400, "No such trial has been shown, or it does not take this answer.")
            change = "UPDATE trials SET answer = ?, shown_ms = ?, response_ms = ? WHERE id = ? AND answer IS NULL"
            connection.execute(change, [post.answer, post.shown_ms, post.response_ms, post.trial])
        return {}

    if preview:

        @app.post("/skip")
        def skip() -> dict[str, Any]:
            with records.transaction(lock=True) as connection:
                connection.execute(_SHOW, [identify(connection, FromPerson.read().person)["person"]])
            return {}

    return app
