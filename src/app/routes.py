"""The page, and the HTTP API that it uses. docs/app.md describes each route."""

import shutil
from dataclasses import asdict, dataclass
from typing import Any
from urllib.parse import quote

from flask import Flask, Response, abort, render_template, request, send_from_directory
from pydantic import Field
from werkzeug.exceptions import MethodNotAllowed, NotFound
from werkzeug.routing import PathConverter

from tellframe.analysis.report.records import file_name
from tellframe.analysis.report.single_file import as_single_file
from tellframe.analysis.report.wording import VERDICTS, printable
from tellframe.app.history import Case
from tellframe.app.queue import Queue
from tellframe.web.server import MAX_POST_BYTES, DiskFull, Post, new_app

API_FORMAT = 1
MAX_NOTE_LETTERS = 10_000
_MAX_NAME_LETTERS = 500
_PAGE_CASES, _MOST_CASES = 50, 10**6
_HOW_TO_ADD = "To add a file, PUT it to /api/files/NAME as the whole body, as `curl -T FILE` does."
# A report carries its own style and script, and only our page may frame it.
_REPORT_POLICY = (
    "default-src 'self'; img-src 'self' data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'; "
    "frame-ancestors 'self'"
)


@dataclass(frozen=True)
class Limits:
    """What the app takes in."""

    max_bytes: int  # of one file
    max_queue: int  # files that have no verdict yet


class _AnyText(PathConverter):
    regex, part_isolating = "(?s:.+)", False


class _Note(Post):
    note: str = Field(max_length=MAX_NOTE_LETTERS)


def _check_room(queue: Queue, limits: Limits) -> None:
    if queue.length() >= limits.max_queue:
        abort(429, f"The queue is full, at {limits.max_queue} files. Add this one again when some are done.")


def _check_upload(queue: Queue, limits: Limits) -> None:
    size = request.content_length or 0
    if request.mimetype == "multipart/form-data":
        abort(415, f"Forms are not taken. {_HOW_TO_ADD}")
    if size > limits.max_bytes:
        abort(413, f"The file is past the limit of {limits.max_bytes / 1e6:g} MB. --max-mb sets that.")
    _check_room(queue, limits)
    if size > shutil.disk_usage(queue.history.path).free:
        raise DiskFull("the disk is full")


def _count(name: str, default: int) -> int:
    if not ((given := request.args.get(name, str(default))).isdecimal() and len(given) < 10):
        abort(400, f"{name} must be a whole number, from 0 to {_MOST_CASES}.")
    return min(int(given), _MOST_CASES)


def make_app(queue: Queue, detector: dict[str, str], limits: Limits, token: str | None) -> Flask:
    """The app around a queue. With a `token`, only its holders are let in."""
    history, app = queue.history, new_app(__name__, queue.history.secret, token)
    app.url_map.converters["text"] = _AnyText

    def found(case_id: str) -> Case:
        return history.get(case_id) or abort(404, "There is no such case. It may have been deleted.")

    def described(case_id: str) -> Case:
        return queue.describe([found(case_id)])[0]

    @app.before_request
    def refuse_early() -> None:
        if request.endpoint == "add":
            _check_upload(queue, limits)
        elif isinstance(miss := request.routing_exception, NotFound | MethodNotAllowed):
            abort(miss.code or 404, description=f"The app takes no {request.method} at this address. {_HOW_TO_ADD}")
        elif (request.content_length or 0) > MAX_POST_BYTES:
            abort(413, f"Only a file may hold more than {MAX_POST_BYTES} bytes.")

    @app.get("/")
    def index() -> str:
        return render_template(
            "app.html", limits=limits, detector=detector, max_note=MAX_NOTE_LETTERS, verdicts=VERDICTS
        )

    @app.get("/api")
    def about() -> dict[str, Any]:
        return {"format": API_FORMAT, "detector": detector, **asdict(limits)}

    @app.put("/api/files/<text:name>")
    def add(name: str) -> tuple[Case, int, dict[str, str]]:
        if len(name) > _MAX_NAME_LETTERS:
            abort(400, f"A file's name may have {_MAX_NAME_LETTERS} letters at most.")
        name = printable(file_name(name)).strip() or "unnamed"
        try:
            case_id, queued = queue.add(name, request.stream, lambda: _check_room(queue, limits))
        except OSError as error:
            raise DiskFull(error.strerror) from None
        return described(case_id), 201 if queued else 200, {"Location": f"/api/cases/{case_id}"}

    @app.get("/api/cases")
    def cases() -> dict[str, Any]:
        # In this order, a case that gets its verdict just now is in both lists, and not in neither.
        waiting = history.select("state = 'queued' ORDER BY added")
        past, total = history.search(request.args.get("q", ""), _count("limit", _PAGE_CASES), _count("offset", 0))
        moved = {case["id"] for case in past}
        waiting = [case for case in waiting if case["id"] not in moved]
        return {"queue": queue.describe(waiting), "history": queue.describe(past), "total": total}

    @app.get("/api/cases/<case_id>")
    def case(case_id: str) -> Case:
        return described(case_id)

    @app.get("/api/cases/<case_id>/detection")
    def detection(case_id: str) -> Response:
        rows = history.run("SELECT detection FROM cases WHERE id = ? AND detection IS NOT NULL", case_id)
        if not rows:
            abort(409, f"The case has no verdict: it is {described(case_id)['state']}.")
        return Response(rows[0][0] + "\n", mimetype="application/json")

    @app.patch("/api/cases/<case_id>")
    def annotate(case_id: str) -> Case:
        history.update(case_id, note=_Note.read().note)
        return described(case_id)

    @app.post("/api/cases/<case_id>/cancel")
    def cancel(case_id: str) -> Case:
        queue.cancel(found(case_id)["id"])
        return described(case_id)

    @app.delete("/api/cases/<case_id>")
    def delete(case_id: str) -> tuple[str, int]:
        queue.delete(found(case_id)["id"])
        return "", 204

    @app.get("/api/cases/<case_id>/report/", defaults={"file": "index.html"})
    @app.get("/api/cases/<case_id>/report/<file>")
    def report(case_id: str, file: str) -> Response:
        response = send_from_directory(history.folder(found(case_id)["id"]).report, file)
        response.headers["Content-Security-Policy"] = _REPORT_POLICY
        return response

    @app.get("/api/cases/<case_id>/download")
    def download(case_id: str) -> Response:
        case = described(case_id)
        if not (folder := history.folder(case_id).report).joinpath("index.html").is_file():
            abort(409, f"The case has no report: it is {case['state']}.")
        name = quote(f"{case['name'][:80]} - report.html", safe="")
        headers = {"Content-Disposition": f"attachment; filename=report.html; filename*=UTF-8''{name}"}
        return Response(as_single_file(folder, case["note"]), mimetype="text/html", headers=headers)

    return app
