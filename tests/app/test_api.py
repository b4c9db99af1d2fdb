"""The app's HTTP API, on the real server."""

import json
import os
import resource
import signal
import sqlite3
from contextlib import closing
from dataclasses import asdict

import psutil
import pytest

from tellframe import TellframeError, detect
from tellframe.app.history import History
from tests.app.tools import eventually, running_app, unlike_any
from tests.running import tellframe


def on_disk(folder):
    return b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())


def test_a_file_gets_detects_json_once_and_a_delete_leaves_nothing(app, files):
    name, note = "Straße <b>é.mp4", "from a Whistleblower"
    case_id = app.add(name, (files / "clip.mp4").read_bytes())
    case = app.finished(case_id)
    expected = json.loads(json.dumps(asdict(detect(files / "clip.mp4", files / "tiny.ckpt"))))
    assert app.send("GET", f"/api/cases/{case_id}/detection") == (200, expected | {"video": name})
    assert (case["state"], case["verdict"], case["problem"]) == ("done", "fake", "")

    status, again = app.send("PUT", "/api/files/namesake.mp4", (files / "clip.mp4").read_bytes())
    assert (status, again) == (200, case | {"other_names": ["namesake.mp4"]})
    assert app.send("PATCH", f"/api/cases/{case_id}", {"note": note})[1]["note"] == note
    found = {"STRASSE": 1, "whistle+fake": 1, "namesake": 1, case["sha256"]: 1, "whistle+real": 0, "%25": 0}
    found |= {"likely+fake": 1, "forgery": 0}  # the page's words for the verdict, and not its reason
    assert {words: app.send("GET", f"/api/cases?q={words}")[1]["total"] for words in found} == found

    traces = [text.encode() for text in (name, note, "namesake", case["sha256"], case_id)]
    assert all(trace in on_disk(app.folder) for trace in traces)
    assert app.send("DELETE", f"/api/cases/{case_id}")[0] == 204
    assert not [trace for trace in traces if trace in on_disk(app.folder)]
    assert not list((app.folder / "cases").iterdir())
    assert app.send("GET", f"/api/cases/{case_id}/report/")[0] == 404


def test_the_queue_gives_places_refuses_past_its_limits_and_goes_on_after_a_cancel(app, files):
    first, second, third = (app.add(name, unlike_any(files / name)) for name in ("long.mp4", "photo.jpg", "photo.jpg"))
    job = app.job_of(first)
    for ending in (signal.SIGHUP, signal.SIGTERM):  # these are for the server, and must not look like a crash
        job.send_signal(ending)
    assert [case["place"] for case in app.send("GET", "/api/cases")[1]["queue"]] == [None, 1, 2]
    assert app.send("GET", f"/api/cases/{third}/detection") == (409, "The case has no verdict: it is queued.")
    # No body is sent with the first two, so the answer did not wait for one.
    for status, words, request in [
        (413, "past the limit", {"Content_Length": str(10**11)}),
        (429, "queue is full", {"Content_Length": "500000"}),
        (429, "queue is full", {"body": unlike_any(files / "long.mp4")}),
    ]:
        answer = app.send("PUT", "/api/files/more.mp4", **request)
        assert answer[0] == status and words in answer[1]

    for case_id in (second, first):
        assert app.send("POST", f"/api/cases/{case_id}/cancel")[1]["state"] == "cancelled"
        assert not list((app.folder / "cases" / case_id).iterdir())
    eventually(lambda: not job.is_running())
    assert app.finished(third)["verdict"] == "real"


def test_a_bad_file_a_crash_and_a_full_disk_each_fail_their_own_case(app, files):
    crashed = app.add("long.mp4", unlike_any(files / "long.mp4"))
    app.job_of(crashed).send_signal(signal.SIGSEGV)
    assert "crashed" in app.finished(crashed)["problem"]
    full = app.add("long.mp4", unlike_any(files / "long.mp4"))
    app.job_of(full).rlimit(resource.RLIMIT_FSIZE, (100, 100))
    assert "the disk is full" in app.finished(full)["problem"]

    usual = app.process.rlimit(resource.RLIMIT_FSIZE)
    app.process.rlimit(resource.RLIMIT_FSIZE, (200_000, usual[1]))
    refusals = [app.send("PUT", "/api/files/a.mp4", bytes(size)) for size in (300_000, 900_000)]
    app.process.rlimit(resource.RLIMIT_FSIZE, usual)
    assert all(status == 507 and "could not be stored" in text for status, text in refusals)

    for content, words in ((b"", "is empty"), (b"some text", "not a video or photograph")):
        case = app.finished(app.add("a.mp4", content))
        assert (case["state"], case["verdict"]) == ("failed", "error") and words in case["problem"]
    assert app.add("again.mp4", b"some text") == case["id"]
    assert len(list((app.folder / "cases").iterdir())) == 4


def test_a_script_may_name_a_file_by_its_path_and_is_told_how_to_send_one(app):
    for given, name in {"/home/ana/a\nb.mp4": "a\\nb.mp4", "clips//b.mp4": "b.mp4", " ": "unnamed"}.items():
        assert app.case(app.add(given, given.encode()))["name"] == name
        app.clear()
    for status, method, path, headers in [
        (405, "POST", "/api/files/a.mp4", {}),
        (404, "PUT", "/api/files/", {}),
        (415, "PUT", "/api/files/a.mp4", {"Content_Type": "multipart/form-data; boundary=x"}),
    ]:
        for size in (10, 200_000):
            answer = app.send(method, path, bytes(size), **headers)
            assert answer[0] == status and "PUT it to /api/files/NAME" in answer[1]
    piped = iter([bytes(app.send("GET", "/api")[1]["max_bytes"] + 1)])  # of a length that no header gives
    assert "--max-mb" in app.send("PUT", "/api/files/a.mp4", piped)[1]


def test_a_photographs_report_does_not_wait_for_a_videos_evidence(app, files):
    video = app.add("clip.mp4", unlike_any(files / "clip.mp4"))
    app.job_of(video, "drawing").suspend()
    assert app.finished(app.add("photo.jpg", unlike_any(files / "photo.jpg")))["report_written"]
    case = app.send("POST", f"/api/cases/{video}/cancel")[1]
    assert (case["state"], case["verdict"]) == ("done", "fake") and "the verdict stands" in case["problem"]


def test_other_sites_and_other_names_are_refused(app):
    for headers in (
        {"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Dest": "image"},
        {"Sec_Fetch_Site": "same-site"},
        {"Origin": "http://site.test"},
        {"Origin": "null"},
        {"Host": "site.test"},
    ):
        assert app.send("GET", "/api/cases", **headers)[0] == 403
        assert app.send("PUT", "/api/files/a.mp4", Content_Length="500000", **headers)[0] == 403
    assert app.send("GET", "/", Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="document")[0] == 200
    assert app.address.hostname == "127.0.0.1"


def test_a_kill_loses_no_case_and_a_stalled_file_fails_alone(files, tmp_path):
    (browser := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n')
    browser.chmod(0o700)
    folder, checkpoint = tmp_path / "history", files / "tiny.ckpt"
    with running_app(folder, checkpoint, "--token", env=os.environ | {"BROWSER": str(browser)}) as app:
        eventually(lambda: (tmp_path / "opened").exists() and (tmp_path / "opened").read_text().strip() == app.link)
        assert "running already" in tellframe("serve", "--port", 0, "--folder", folder, check=False).stderr
        done = app.finished(app.add("done.jpg", unlike_any(files / "photo.jpg")))["id"]
        before = app.send("PATCH", f"/api/cases/{done}", {"note": "kept"})[1]
        running, waiting = (app.add(name, unlike_any(files / name)) for name in ("long.mp4", "photo.jpg"))
        app.job_of(running)
        secret, others = app.address.query, app.process.children(recursive=True)
        app.address = app.address._replace(query="")
        assert app.send("GET", "/api/cases")[0] == 403
    eventually(lambda: all(not one.is_running() or one.status() == psutil.STATUS_ZOMBIE for one in others))

    with running_app(folder, checkpoint, "--token", "--no-browser", "--patience", "3") as app:
        assert app.address.query == secret and app.case(done) == before
        app.job_of(running).suspend()
        assert "stalled for 3 s" in app.finished(running)["problem"]
        assert app.finished(waiting)["verdict"] == "real"


def test_a_history_of_a_later_format_is_refused_and_left_alone(tmp_path):
    with closing(sqlite3.connect(History(tmp_path).path)) as connection:
        connection.execute("PRAGMA user_version = 2")
    (theirs := tmp_path / "cases" / ("0" * 16)).mkdir()
    with pytest.raises(TellframeError, match="has format 2"):
        History(tmp_path)
    assert theirs.exists()
