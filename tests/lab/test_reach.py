"""The pages as people elsewhere meet them: at this machine's own address, and behind a proxy."""

import shutil
import socket
import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect
from werkzeug.exceptions import BadGateway
from werkzeug.middleware.http_proxy import ProxyMiddleware

from tellframe.web.server import is_loopback
from tests.lab_tools import drag, in_thread, is_saved, rows, serving_by_command, shows


@pytest.fixture
def behind_proxy(tmp_path):
    """Serves a folder at https://127.0.0.1:PORT/lab/ for the length of a block. At other times the proxy says 502."""
    if not shutil.which("openssl"):
        pytest.skip("no openssl on PATH")
    files, routes = (tmp_path / "certificate.pem", tmp_path / "key.pem"), {}
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    subprocess.run([*request.split(), "-out", files[0], "-keyout", files[1]], check=True, capture_output=True)

    @contextmanager
    def serve(database):
        with serving_by_command(database, "--token") as link:
            target, _, query = link.partition("?")
            headers = {"X-Forwarded-Proto": "https"}
            routes["/lab/"] = {"target": target, "remove_prefix": True, "host": None, "headers": headers}
            yield f"https://127.0.0.1:{port}/lab/?{query}"
            routes.clear()

    with in_thread(lambda *call: ProxyMiddleware(BadGateway(), routes)(*call), ssl_context=files) as port:
        yield serve


def test_behind_an_https_proxy_paint_outlives_the_server_and_the_page(page, painting, behind_proxy):
    painting.run("UPDATE clips SET chosen = video LIKE 'train%'")
    with behind_proxy(painting) as link:
        assert page.goto(link.partition("?")[0]).status == 403
        page.goto(f"{link}&person=Anna")
        shows(page, 0)
        drag(page, (0.2, 0.2))
        is_saved(page)
        assert [cookie["secure"] for cookie in page.context.cookies()] == [True]
    drag(page, (0.4, 0.4))
    shows(page, 2)
    page.keyboard.press("d")
    expect(page.locator("#status")).to_contain_text("not saved yet")
    expect(page.locator("video")).to_be_hidden()
    assert "Thank you" not in page.inner_text("body")
    with page.expect_event("dialog"):  # the page asks before it is left
        page.goto("about:blank")
    with behind_proxy(painting):
        page.goto(f"{link}&person=anna")
        expect(page.locator("#text")).to_contain_text("Thank you")
    assert rows(painting, "SELECT person FROM strokes") == [("Anna",)] * 2


def test_on_this_machines_own_address_the_link_admits_and_nothing_else_does(page, painting):
    addresses = (one for card in psutil.net_if_addrs().values() for one in card if one.family == socket.AF_INET)
    if not (host := next((one.address for one in addresses if not is_loopback(one.address)), None)):
        pytest.skip("this machine has only loopback")
    with serving_by_command(painting, "--host", host) as link:
        assert urlsplit(link).hostname == host
        assert page.goto(link.partition("?")[0]).status == 403
        page.goto(f"{link}&person=a")
        assert not page.evaluate("isSecureContext")  # where browsers withhold many of their functions
        shows(page, 0)
        drag(page, (0.2, 0.2), (0.4, 0.4))
        shows(page, 1)
        is_saved(page)

        page.context.set_offline(True)
        page.keyboard.press("z")
        expect(page.locator("#status")).to_contain_text("not saved yet")
        page.evaluate("localStorage.clear()")  # as if another window had delivered the undo, and then a redo
        page.context.set_offline(False)
        is_saved(page)
    assert rows(painting, "SELECT undone FROM strokes") == [(0,)]
