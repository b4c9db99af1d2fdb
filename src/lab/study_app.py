"""The study page's requests. A browser learns of one trial at a time, under a random name, and never its answer."""

import secrets
from io import BytesIO
from sqlite3 import Connection
from typing import Any, Literal

from flask import Flask, Response, abort, send_file
from pydantic import Field

from tellframe.lab.database import Database
from tellframe.lab.design import Study, plan
from tellframe.lab.server import Post, new_app


class OnTrial(Post):
    trial: str


class Answer(OnTrial):
    answer: Literal["real", "fake", "left", "right", "looked"]
    shown_ms: float = Field(ge=0)
    response_ms: float = Field(ge=0)


def _enrol(connection: Connection, study: Study, person: str) -> None:
    (number,) = connection.execute("SELECT count(*) FROM people").fetchone()
    if not connection.execute("INSERT OR IGNORE INTO people VALUES (?)", [person]).rowcount:
        return
    trials = [(block, trial) for block, part in enumerate(plan(study, number)) for trial in part]
    for place, (block, (shown, condition, duration_ms, expected)) in enumerate(trials):
        main, *others = sorted(shown, key=lambda stimulus: -stimulus.label)
        files, beside = " ".join(s.files[condition] for s in shown), others[0].video if others else None
        row = secrets.token_hex(12), person, place, block, main.kind, condition, duration_ms, main.video, main.label
        connection.execute(
            f"INSERT INTO trials VALUES ({'?, ' * 13} NULL, NULL, NULL, NULL)",
            (*row, main.flagged, beside, files, expected),
        )


def study_app(database: Database, token: str | None = None) -> Flask:
    study = Study.load(database)
    design = study.design
    app = new_app(database, token, **design.model_dump(include={"title", "task", "countdown_s", "size"}))

    @app.post("/next")
    def next_trial() -> dict[str, Any]:
        """The first trial not yet shown. One that a reload cut short stays unanswered: nobody sees a video twice."""
        person = Post.read().person
        with database.transaction(lock=True) as connection:
            if connection.execute("SELECT json FROM study").fetchone()[0] != study.model_dump_json():
                abort(409, "This study was prepared again. Its server must be restarted.")
            _enrol(connection, study, person)
            query = "SELECT * FROM trials WHERE person = ? AND shown_at IS NULL ORDER BY place"
            if not (trial := connection.execute(query, [person]).fetchone()):
                return {"done": True}
        clips = [f"clip/{trial['id']}/{side}" for side in range(len(trial["files"].split()))]
        return {name: trial[name] for name in ("id", "block", "duration_ms")} | {"clips": clips}

    @app.get("/clip/<trial>/<int:side>")
    def clip(trial: str, side: int) -> Response:
        rows = database.run("SELECT files FROM trials WHERE id = ? AND shown_at IS NULL", trial)
        if not rows or side >= len(files := rows[0][0].split()):
            abort(404, "There is no such clip, or it has been shown. Reload the page.")
        # From memory, so that the file's name and date stay out of the headers.
        return send_file(BytesIO(database.clip_file(files[side]).read_bytes()), "video/mp4")

    @app.post("/show")
    def show() -> dict[str, bool]:
        post = OnTrial.read()
        change = "UPDATE trials SET shown_at = CURRENT_TIMESTAMP WHERE id = ? AND person = ? AND shown_at IS NULL"
        return {"first": bool(database.run(f"{change} RETURNING 1", post.trial, post.person))}

    @app.post("/answer")
    def answer() -> dict[str, Any]:
        post = Answer.read()
        query = "SELECT beside FROM trials WHERE id = ? AND person = ? AND shown_at IS NOT NULL"
        rows = database.run(query, post.trial, post.person)
        if not rows or (rows[0]["beside"] is None) != (post.answer in ("real", "fake")):
            abort(400, "No such trial has been shown, or it does not take this answer.")
        change = "UPDATE trials SET answer = ?, shown_ms = ?, response_ms = ? WHERE id = ? AND answer IS NULL"
        database.run(change, post.answer, post.shown_ms, post.response_ms, post.trial)
        return {}

    return app
