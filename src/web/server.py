"""The web server under tellframe's pages: who may connect, and what a post may hold."""

import hashlib
import ipaddress
import logging
import secrets
from contextlib import suppress
from datetime import timedelta
from typing import Self
from urllib.parse import urlsplit

from flask import Flask, Response, abort, request
from pydantic import BaseModel, ConfigDict, ValidationError
from werkzeug.exceptions import HTTPException

from tellframe.datamodules.errors import TellframeError

MAX_POST_BYTES = 100_000  # the longest stroke takes a fifth of it
_COOKIE_LIFE = timedelta(days=90)
_POLICY = "Content-Security-Policy"
_HEADERS = {
    _POLICY: "default-src 'self'; media-src 'self' blob:; img-src data:; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",  # a site that opens our page keeps no hold on it
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}

log = logging.getLogger(__name__)


class DiskFull(HTTPException):
    """An upload for which there is no room."""

    code = 507

    def __init__(self, cause: str | None) -> None:
        super().__init__(f"The file could not be stored: {cause}. Free some space on the disk, and add it again.")


class Post(BaseModel):
    """A request's JSON body. Subclasses name its fields, and no others are taken."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    @classmethod
    def read(cls) -> Self:
        """From the current request, which is refused with the reason if it does not fit."""
        if not request.is_json:  # another site's form cannot send this type
            abort(415, "A post must be application/json.")
        if (request.content_length or 0) > MAX_POST_BYTES:
            abort(413, f"A post may hold {MAX_POST_BYTES} bytes at most.")
        return cls.model_validate_json(request.get_data())


def describe(error: ValidationError) -> str:
    """The first three faults on one line, each after the name of its field."""
    return "; ".join(": ".join([*map(str, fault["loc"]), fault["msg"]]) for fault in error.errors()[:3])


def is_loopback(host: str) -> bool:
    """Whether only this machine can reach that name or address."""
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def link_token(secret: str, host: str, always: bool = False) -> str | None:
    """The token that a server on `host` requires."""
    return secret if always or not is_loopback(host) else None


def _is_from_another_site() -> bool:
    """Whether another site's page made this request. It may only link to ours."""
    site, origin = request.headers.get("Sec-Fetch-Site"), request.headers.get("Origin")
    if site is None:  # browsers send it only to localhost and over HTTPS
        return origin is not None and origin.partition("://")[2] != request.host
    follows_link = request.method == "GET" and request.headers.get("Sec-Fetch-Dest") == "document"
    return site not in ("same-origin", "none") and not follows_link


def new_app(package: str, secret: str, token: str | None) -> Flask:
    """An app with `package`'s templates and static files, which admits only holders of `token`, or else localhost.

    Templates get `site`, a name made from `secret`, for what a browser stores: it may meet other apps at this address.
    """
    app, site = Flask(package), f"tellframe-{hashlib.sha256(secret.encode()).hexdigest()[:8]}"
    app.jinja_env.globals["site"] = site

    def is_token(given: str) -> bool:
        return bool(token and secrets.compare_digest(given.encode(), token.encode()))

    @app.before_request
    def admit() -> None:
        if token and not (is_token(request.args.get("token", "")) or is_token(request.cookies.get(site, ""))):
            abort(403, "Open the whole link that you were given, with its token.")
        # A web site could otherwise point a name of its own at loopback, and read the clips.
        if not token and not is_loopback(urlsplit(request.host_url).hostname or ""):
            abort(403, "This server answers only as localhost. Start it with --token to use another name.")
        if _is_from_another_site():
            abort(403, "Other web sites may not use this server.")

    @app.after_request
    def finish(response: Response) -> Response:
        own_policy = response.headers.get(_POLICY)
        response.headers.update(_HEADERS | ({_POLICY: own_policy} if own_policy else {}))
        if token and is_token(request.args.get("token", "")):
            response.set_cookie(site, token, _COOKIE_LIFE, secure=request.is_secure, httponly=True, samesite="Lax")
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
        return Response("The server cannot use its files. Its disk may be full.", 503, mimetype="text/plain")

    return app
