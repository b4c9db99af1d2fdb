"""The web server under both pages: who may connect, and what a post may hold."""

import hashlib
import ipaddress
import logging
import secrets
from contextlib import suppress
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

import waitress.server
from flask import Flask, Response, abort, render_template, request
from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError
from werkzeug.exceptions import HTTPException

from tellframe.datamodules.errors import TellframeError
from tellframe.lab.database import Database

MAX_POST_BYTES = 100_000  # the longest stroke takes a fifth of it
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; media-src 'self' blob:; img-src data:; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}

log = logging.getLogger(__name__)


class Post(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    person: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]

    @classmethod
    def read(cls) -> Self:
        if not request.is_json:  # another site's form cannot send this type
            abort(415, "A post must be application/json.")
        if (request.content_length or 0) > MAX_POST_BYTES:
            abort(413, f"A post may hold {MAX_POST_BYTES} bytes at most.")
        return cls.model_validate_json(request.get_data())


def describe(error: ValidationError) -> str:
    return "; ".join(": ".join([*map(str, fault["loc"]), fault["msg"]]) for fault in error.errors()[:3])


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def link_token(database: Database, host: str, always: bool = False) -> str | None:
    """The token that a server on `host` requires."""
    return database.token if always or not is_loopback(host) else None


def new_app(database: Database, token: str | None, **fields: object) -> Flask:
    app = Flask(__name__)
    # Names this folder's cookie and unsent posts in a browser, which may meet other folders at the same address.
    site = f"tellframe-{hashlib.sha256(database.token.encode()).hexdigest()[:8]}"

    def is_token(given: str) -> bool:
        return bool(token and secrets.compare_digest(given.encode(), token.encode()))

    @app.before_request
    def admit() -> None:
        if token and not (is_token(request.args.get("token", "")) or is_token(request.cookies.get(site, ""))):
            abort(403, "Open the whole link that you were given, with its token.")
        # A web site could otherwise point a name of its own at loopback, and read the clips.
        if not token and not is_loopback(urlsplit(request.host_url).hostname or ""):
            abort(403, "This server answers only as localhost. Start it with --token to use another name.")

    @app.after_request
    def finish(response: Response) -> Response:
        response.headers.update(_HEADERS)
        if token and is_token(request.args.get("token", "")):
            response.set_cookie(site, token, httponly=True, samesite="Lax")
        return response

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> Response:
        return Response(error.description, error.code, mimetype="text/plain")

    @app.errorhandler(ValidationError)
    def malformed(error: ValidationError) -> Response:
        return Response(f"Malformed post. {describe(error)}", 400, mimetype="text/plain")

    @app.errorhandler(TellframeError)
    def unsaved(error: TellframeError) -> Response:
        log.error(error)
        return Response("The server cannot use its database.", 503, mimetype="text/plain")

    @app.get("/")
    def index() -> str:
        person = request.args.get("person", "").strip()
        return render_template(f"{database.command}.html", site=site, person=person, **fields)

    return app


def serve(app: Flask, host: str, port: int, token: str | None) -> None:
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns whenever a request has to wait
    try:
        if not 0 <= port < 2**16:
            raise ValueError("ports go from 0 to 65535")
        server: Any = waitress.server.create_server(
            app, host=host, port=port, max_request_body_size=20 * MAX_POST_BYTES
        )
    except (OSError, ValueError) as error:
        raise TellframeError(f"Cannot listen on {host}, port {port}: {error}. Set --host or --port.") from None
    # A name with several addresses gets a server of another class.
    port = server.effective_listen[0][1] if hasattr(server, "effective_listen") else server.effective_port
    link = f"http://{f'[{host}]' if ':' in host else host}:{port}/" + (f"?token={token}" if token else "")
    print(f"Open {link}\nCtrl+C stops the server. All that people enter is saved at once.", flush=True)
    server.run()
