"""The annotation page's requests. Each can be sent again without harm, and none deletes a stroke."""

import json
import random
from typing import Annotated, Any

from flask import Flask, Response, abort, send_file
from pydantic import Field

from tellframe.datamodules.errors import TellframeError
from tellframe.lab.database import Database
from tellframe.lab.server import Post, new_app

Share = Annotated[float, Field(ge=0, le=1)]
Name = Annotated[str, Field(pattern=r"^[0-9a-z]{1,64}$")]


class OnClip(Post):
    clip: Name


class Undo(Post):
    id: Name


class Stroke(OnClip, Undo):
    frame: int = Field(ge=0)
    brush: float = Field(ge=0.25, le=3)
    points: list[tuple[Share, Share]] = Field(min_length=1, max_length=1000)


def annotation_app(database: Database, token: str | None = None) -> Flask:
    if not database.run("SELECT 1 FROM clips WHERE chosen LIMIT 1"):
        raise TellframeError(f"{database.folder} has no clips. Run `tellframe annotate prepare` first.")
    app = new_app(database, token, title="Paint what looks wrong")

    @app.post("/clips")
    def clips() -> list[dict[str, Any]]:
        rows = [dict(row) for row in database.run("SELECT id, length, fps FROM clips WHERE chosen ORDER BY id")]
        random.Random(Post.read().person).shuffle(rows)  # people who stop early then cover different clips
        return rows

    @app.get("/clip/<name>")
    def clip(name: str) -> Response:
        if not database.run("SELECT 1 FROM clips WHERE id = ? AND chosen", name):
            abort(404, "There is no such clip.")
        return send_file(database.clip_file(name))

    @app.post("/strokes")
    def strokes() -> list[dict[str, Any]]:
        post = OnClip.read()
        query = "SELECT id, frame, brush, points FROM strokes WHERE clip = ? AND person = ? AND NOT undone"
        rows = database.run(f"{query} ORDER BY rowid", post.clip, post.person)
        return [{**row, "points": json.loads(row["points"])} for row in rows]

    @app.post("/stroke")
    def stroke() -> dict[str, Any]:
        post = Stroke.read()
        # A clip that is no longer chosen still takes the strokes that a browser has been holding.
        found = database.run("SELECT length FROM clips WHERE id = ?", post.clip)
        if not found or post.frame >= found[0]["length"]:
            abort(400, "There is no such clip, or no such frame in it.")
        values = post.id, post.clip, post.person, post.frame, post.brush, json.dumps(post.points)
        database.run(
            "INSERT OR IGNORE INTO strokes (id, clip, person, frame, brush, points) VALUES (?,?,?,?,?,?)", *values
        )
        return {}

    @app.post("/undo")
    def undo() -> dict[str, Any]:
        post = Undo.read()
        database.run("UPDATE strokes SET undone = 1 WHERE id = ? AND person = ?", post.id, post.person)
        return {}

    return app
