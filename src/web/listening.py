"""Runs an app under waitress, which takes in a whole request before the app sees it. Ours may refuse it sooner."""

import logging
import socket
import threading
import time
import webbrowser
from contextlib import suppress
from http import HTTPStatus
from typing import Any

import waitress.server
from flask import Flask
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.utilities import Error, RequestEntityTooLarge
from werkzeug.exceptions import HTTPException

from tellframe.datamodules.errors import TellframeError
from tellframe.web.server import MAX_POST_BYTES, DiskFull

_PIECE_BYTES = 2**18
_LINGER_S = 30
_EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}  # browsers refuse the first of each pair


class _Refusal(Error):
    def __init__(self, refusal: HTTPException) -> None:
        super().__init__(str(refusal.description))
        self.code = refusal.code or 400

    def to_response(self, ident: str | None = None) -> tuple[str, list[tuple[str, str]], Any]:
        headers = [("Content-Type", "text/plain; charset=utf-8"), ("X-Content-Type-Options", "nosniff")]
        return f"{self.code} {HTTPStatus(self.code).phrase}", headers, self.body.encode()


class _Request(HTTPRequestParser):
    """Puts a long request's headers to the app's `before_request` checks, and stores its body only if they pass."""

    path: str
    query: str

    def __init__(self, adj: Any, app: Flask) -> None:
        super().__init__(adj)
        self.app = app

    def received(self, data: bytes) -> int:
        had_headers = self.headers_finished
        try:
            used = super().received(data)
            if self.completed and not self.error:
                self.get_body_stream().flush()
        except OSError as error:
            self._refuse(DiskFull(error.strerror))
            return len(data)
        just_read = self.headers_finished and not had_headers and self.body_rcv is not None
        if just_read and (self.chunked or self.content_length > MAX_POST_BYTES):
            self._screen()
        elif self.chunked and isinstance(self.error, RequestEntityTooLarge):  # the app has better words for it
            self.headers = {**self.headers, "CONTENT_LENGTH": str(self.body_bytes_received)}
            self._screen()
        return used

    def _screen(self) -> None:
        environ: dict[str, Any] = {
            name if name in ("CONTENT_LENGTH", "CONTENT_TYPE") else f"HTTP_{name}": value
            for name, value in self.headers.items()
        }
        environ |= {"PATH_INFO": self.path, "QUERY_STRING": self.query, "REQUEST_METHOD": self.command}
        with self.app.test_request_context(environ_overrides=environ), suppress(TellframeError):  # it will come again
            try:
                self.app.preprocess_request()
            except HTTPException as refusal:
                self._refuse(refusal)

    def _refuse(self, refusal: HTTPException) -> None:
        with suppress(OSError):
            self.close()
        self.error, self.completed, self.body_rcv = _Refusal(refusal), True, None


def _drain(connection: socket.socket) -> None:
    """Closing on a client that is still sending resets the connection, and it would never see why it was refused."""
    with connection, suppress(OSError):
        connection.shutdown(socket.SHUT_WR)
        connection.settimeout(2)
        end = time.monotonic() + _LINGER_S
        while connection.recv(_PIECE_BYTES) and time.monotonic() < end:
            pass


def _channel_for(app: Flask) -> type[HTTPChannel]:
    class Channel(HTTPChannel):
        latest: _Request | None = None

        def parser_class(self, adj: Any) -> _Request:  # type: ignore[override]
            self.latest = _Request(adj, app)
            return self.latest

        def handle_close(self) -> None:
            if (latest := self.latest) and self.socket:
                self.latest = None
                with suppress(OSError):
                    if latest.error:
                        threading.Thread(target=_drain, args=[self.socket.dup()], daemon=True).start()
                    elif not latest.completed:  # a cancelled upload gives its space back at once
                        latest.close()
            super().handle_close()

    return Channel


def listen(app: Flask, host: str, port: int, max_body_bytes: int = 20 * MAX_POST_BYTES) -> Any:
    """A server that holds the port, and answers once it is `run`. Port 0 takes a free one."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns whenever a request has to wait
    sockets: dict[int, Any] = {}
    try:
        if not 0 <= port < 2**16:
            raise ValueError("ports go from 0 to 65535")
        server = waitress.server.create_server(
            app,
            map=sockets,
            host=host,
            port=port,
            threads=8,
            max_request_body_size=max_body_bytes + 1,
            recv_bytes=_PIECE_BYTES,
            outbuf_high_watermark=4 * _PIECE_BYTES,
            outbuf_overflow=16 * _PIECE_BYTES,  # above the watermark, so that a download needs no space on the disk
            # Anyone may say that they came by HTTPS: it only keeps their own cookie off plain HTTP.
            trusted_proxy="*",
            trusted_proxy_headers="x-forwarded-proto",
        )
    except (OSError, ValueError) as error:
        raise TellframeError(f"Cannot listen on {host}, port {port}: {error}. Set --host or --port.") from None
    for listener in sockets.values():
        listener.channel_class = _channel_for(app)
    return server


def link_to(server: Any, host: str, token: str | None) -> str:
    """The address of a server from `listen`, with its token."""
    # A name with several addresses gets a server of another class.
    port = server.effective_listen[0][1] if hasattr(server, "effective_listen") else server.effective_port
    host = _EVERY_ADDRESS.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/" + (f"?token={token}" if token else "")


def run(server: Any, host: str, token: str | None, browser: bool = False) -> None:
    """Print the link, open it if `browser`, and answer requests until Ctrl+C."""
    link = link_to(server, host, token)
    elsewhere = "On another device, put this machine's name or address in the link.\n" * (host in _EVERY_ADDRESS)
    print(f"Open {link}\n{elsewhere}Ctrl+C stops the server.", flush=True)
    if browser:  # some browsers return only when they are closed
        threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
    server.run()
