"""Runs the lab's commands in a test, and plays its people. All that they enter is simulated."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from threading import Thread
from unittest.mock import patch

import yaml
from filelock import FileLock
from playwright.sync_api import expect
from werkzeug.serving import make_server

from tellframe import cli
from tellframe.lab.annotation_app import annotation_app
from tellframe.lab.database import Database
from tellframe.lab.study_app import study_app
from tests.running import COMMAND

MARKED = "train/fake/marked.mp4"
SMALL_STUDY = {"videos_per_class": 3, "blocks": 1, "durations_ms": [100, 300], "countdown_s": 0}
TEXTS = {
    "consent": "<b>Consent</b> form\n\n" + "A long paragraph of a consent form, which has to scroll.\n" * 60,
    "instructions": "<img src=x>Our own instructions",
    "completion": {
        "code": "<i>0123",
        "link": "https://platform.test/done?id={person}",
        "declined_link": "https://platform.test/declined",
    },
}
SIZES = {"laptop": {"width": 1366, "height": 641}, "tablet": {"width": 768, "height": 954}}
expect.set_options(timeout=30_000)


def command(*arguments):
    """In this process, which saves the seconds that importing torch takes."""
    with patch.object(sys, "argv", ["tellframe", *map(str, arguments)]):
        cli.main()


def made_once(folder, make):
    """`make(folder)` runs in the first pytest worker to ask. Tests must leave the folder as it is."""
    with FileLock(f"{folder}.lock"):
        if not (done := Path(f"{folder}.done")).exists():
            shutil.rmtree(folder, ignore_errors=True)
            make(folder)
            done.touch()
    return folder


def prepare_study(folder, *data, **settings):
    folder.mkdir(exist_ok=True)
    (folder / "study.yaml").write_text(yaml.safe_dump(SMALL_STUDY | settings))
    command("study", "prepare", folder, folder / "study.yaml", "data.faces.size=128", *(data or ["data=demo"]))
    return Database(folder, "study")


@contextmanager
def in_thread(app, **options):
    """Yields the free port on which `app` is served."""
    server = make_server("127.0.0.1", 0, app, threaded=True, **options)
    Thread(target=server.serve_forever, args=[0.05]).start()
    try:
        yield server.port
    finally:
        server.shutdown()


@contextmanager
def serving(database, token=None):
    """Yields the link of the folder's page, served from this process."""
    with in_thread({"annotate": annotation_app, "study": study_app}[database.command](database, token)) as port:
        yield f"http://127.0.0.1:{port}/" + (f"?token={token}" if token else "")


@contextmanager
def serving_by_command(database, *options, action="serve"):
    """Yields the link of a server on a free port, and then kills the server without warning."""
    arguments = [COMMAND, database.command, action, str(database.folder), "--port", "0", *options]
    variables = os.environ | {"TMPDIR": str(database.folder.parent)}  # a killed preview cannot clean up
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True, env=variables) as server:
        try:
            yield server.stdout.readline().split()[1]
        finally:
            server.kill()


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def rows(database, query, *values):
    return [tuple(row) for row in database.run(query, *values)]


def a_stroke(database, video=MARKED, **changes):
    clip = database.run("SELECT id FROM clips WHERE video = ?", video)[0][0]
    return {"person": "a", "id": "1", "clip": clip, "frame": 0, "brush": 1, "points": [[0.3, 0.6]]} | changes


def right_answer(database, trial):
    return database.run("SELECT expected FROM trials WHERE id = ?", trial)[0][0]


def post_answers(client, database, person, answer=lambda place: True):
    """Goes through a study without a browser, and gives the right answer at each place where `answer` says so."""
    place = 0
    while "done" not in (trial := client.post("/next", json={"person": person}).json):
        client.post("/show", json=(post := {"person": person, "trial": trial["id"]}))
        if answer(place := place + 1):
            times = {"shown_ms": 100, "response_ms": 500}
            client.post("/answer", json=post | times | {"answer": right_answer(database, trial["id"])})


def on_easel(page, *spots):
    """Shares of the picture's sides, as places on the page."""
    box = page.locator("#paint").bounding_box()
    return [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in spots]


def drag(page, *spots):
    first, *rest = on_easel(page, *spots)
    page.mouse.move(*first)
    page.mouse.down()
    for place in rest:
        page.mouse.move(*place)
    page.mouse.up()


def shows(page, strokes):
    expect(page.locator("#place")).to_contain_text(f"strokes: {strokes}")


def is_saved(page):
    expect(page.locator("#status")).to_have_text("All saved")


def assert_all_in_view(page, name):
    """At both sizes. Set TELLFRAME_SCREENSHOTS to a folder to look at them."""
    outside = """all => all.filter(one => {
        const box = one.getBoundingClientRect();
        return Math.min(box.left, box.top, innerWidth - box.right, innerHeight - box.bottom) < 0;
    }).map(one => one.id)"""
    for size, viewport in SIZES.items():
        page.set_viewport_size(viewport)
        assert not page.locator("button, input, select, canvas, video, a, p").evaluate_all(outside), size
        if folder := os.environ.get("TELLFRAME_SCREENSHOTS"):
            page.screenshot(path=Path(folder) / f"{name}-{size}.png")
