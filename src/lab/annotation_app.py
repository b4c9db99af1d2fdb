"""The painting page's requests. Each can be sent again without harm, and none deletes a stroke."""

import hashlib
import json
from sqlite3 import Connection
from typing import Annotated, Any

from flask import Flask, Response, abort, send_file
from pydantic import Field

from tellframe.datamodules.errors import TellframeError
from tellframe.lab.briefing import Briefing
from tellframe.lab.database import Database
from tellframe.lab.entrance import FromPerson, identify, lab_app
from tellframe.lab.paint import BRUSH
from tellframe.lab.schema import CLIP_STATES, FINISHED

type _Share = Annotated[float, Field(ge=0, le=1)]
type _Name = Annotated[str, Field(pattern=r"^[0-9a-z]{1,64}$")]


class _Open(FromPerson):
    clip: _Name | None = None


class _Finish(FromPerson):
    clip: _Name
    nothing: bool


class _OnStroke(FromPerson):
    id: _Name


class _Stroke(_OnStroke):
    clip: _Name
    frame: int = Field(ge=0)
    brush: float = Field(ge=0.25, le=3)
    points: list[tuple[_Share, _Share]] = Field(min_length=1, max_length=1000)


def _clips_of(connection: Connection, person: str) -> list[dict[str, Any]]:
    """In an order of the person's own, so that people who stop early cover different clips. A new list keeps it."""
    states = dict(connection.execute(f"SELECT clip, state FROM ({CLIP_STATES}) WHERE person = ?", [person]).fetchall())
    rows = connection.execute("SELECT id, length, fps FROM clips WHERE chosen")
    clips = [{**row, "state": states.get(row["id"], "")} for row in rows]
    return sorted(clips, key=lambda clip: hashlib.sha256(f"{person} {clip['id']}".encode()).digest())


def _to_show(clips: list[dict[str, Any]], wanted: str | None, last: str | None) -> str | None:
    """The wanted clip if it is listed, or else the first unfinished one from the last that was open."""
    names = [clip["id"] for clip in clips]
    if wanted in names:
        return wanted
    start = names.index(last) if last in names else 0
    return next((clip["id"] for clip in clips[start:] + clips[:start] if clip["state"] not in FINISHED), None)


def _strokes(connection: Connection, person: str, clip: str | None) -> list[dict[str, Any]]:
    query = "SELECT id, frame, brush, points FROM strokes WHERE person = ? AND clip = ? AND NOT undone ORDER BY rowid"
    return [{**row, "points": json.loads(row["points"])} for row in connection.execute(query, [person, clip])]


def _change_paint(connection: Connection, statement: str, *values: object) -> None:
    """A clip whose paint changes is no longer finished."""
    changed = connection.execute(f"{statement} RETURNING person, clip", values).fetchall()
    connection.executemany("DELETE FROM finished WHERE person = ? AND clip = ?", map(tuple, changed))


def annotation_app(database: Database, token: str | None = None) -> Flask:
    """The painting page. It follows the folder's clips and texts as `prepare` changes them."""

    def briefing() -> Briefing:
        return Briefing.model_validate_json(database.run("SELECT json FROM briefing")[0][0])

    def check_clip(name: str, frame: int = 0, status: int = 400) -> None:
        """A clip that has left the list counts, since a page may still show it or hold strokes for it."""
        if not any(frame < length for (length,) in database.run("SELECT length FROM clips WHERE id = ?", name)):
            abort(status, "There is no such clip, or no such frame in it.")

    if not database.run("SELECT 1 FROM clips WHERE chosen LIMIT 1"):
        raise TellframeError(f"{database.folder} has no clips. Run `tellframe annotate prepare` first.")
    app = lab_app(database, token, briefing, brush=BRUSH)

    @app.post("/open")
    def open_clip() -> dict[str, Any]:
        post, texts = _Open.read(), briefing()
        with database.transaction(lock=True) as connection:
            painter = identify(connection, post.person, texts)
            clips = _clips_of(connection, person := painter["person"])
            if not (name := _to_show(clips, post.clip, painter["clip"])):
                return {"clips": clips, "completion": texts.completion.shown_to(person)}
            connection.execute("UPDATE people SET clip = ? WHERE person = ?", [name, person])
            return {"clips": clips, "clip": name, "strokes": _strokes(connection, person, name)}

    @app.get("/clip/<name>")
    def clip(name: str) -> Response:
        check_clip(name, status=404)
        if not database.clip_file(name).is_file():
            abort(404, "This clip's file is missing. Go on to the next, and tell the researcher.")
        return send_file(database.clip_file(name))

    @app.post("/stroke")
    def stroke() -> dict[str, Any]:
        post = _Stroke.read()
        check_clip(post.clip, post.frame)
        with database.transaction(lock=True) as connection:
            person = identify(connection, post.person)["person"]
            columns = "id, clip, person, typed_as, frame, brush, points"
            values = post.id, post.clip, person, post.person, post.frame, post.brush, json.dumps(post.points)
            _change_paint(connection, f"INSERT OR IGNORE INTO strokes ({columns}) VALUES (?,?,?,?,?,?,?)", *values)
        return {}

    @app.post("/<any(undo, redo):action>")
    def undo_or_redo(action: str) -> dict[str, Any]:
        post = _OnStroke.read()
        with database.transaction(lock=True) as connection:
            change = "UPDATE strokes SET undone = NOT undone WHERE id = ? AND person = ? AND undone = ?"
            _change_paint(connection, change, post.id, identify(connection, post.person)["person"], action == "redo")
        return {}

    @app.post("/finish")
    def finish() -> dict[str, Any]:
        post = _Finish.read()
        check_clip(post.clip)
        with database.transaction(lock=True) as connection:
            person = identify(connection, post.person)["person"]
            if bool(_strokes(connection, person, post.clip)) == post.nothing:
                abort(409, "This clip's paint was changed in another window. Look at it again.")
            connection.execute("INSERT OR IGNORE INTO finished VALUES (?, ?, CURRENT_TIMESTAMP)", [person, post.clip])
        return {}

    return app
