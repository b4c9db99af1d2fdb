"""The painting server and its commands. Every stroke here is simulated."""

import json
import shutil
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from tellframe.datamodules.clips.maps import annotation_file
from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.index import Video
from tellframe.lab.annotation_app import annotation_app
from tellframe.lab.annotation_clips import pick
from tellframe.web.server import link_token
from tests.lab_tools import MARKED, a_stroke, command, contents, rows


def test_strokes_of_many_people_outlive_a_new_list_and_new_crops(root, painting, tmp_path, capsys):
    app, clip = annotation_app(painting), a_stroke(painting)["clip"]
    posts = [a_stroke(painting, id=str(i), person=f"p{i % 8}") for i in range(24)] * 2  # each is sent again
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda post: app.test_client().post("/stroke", json=post).status_code, posts)) == {200}
    client, before = app.test_client(), painting.clip_file(clip).read_bytes()
    client.post("/undo", json={"person": "p1", "id": "0"})  # not theirs
    command("annotate", "prepare", painting.folder, "--split", "val", f"data.root={root}")
    said = capsys.readouterr().err
    assert "Kept 2 older clips" in said and "Kept 1 clips as they were first made" in said
    assert len(client.post("/open", json={"person": "p1", "clip": clip}).json["clips"]) == 1
    command("annotate", "export", painting.folder, tmp_path / "maps")
    assert annotation_file(tmp_path / "maps", MARKED).is_file()
    command("annotate", "prepare", painting.folder, f"data.root={root}", "data.faces.size=64")
    assert client.get(f"/clip/{clip}").data == before
    assert painting.run("SELECT count(*) FROM strokes WHERE NOT undone")[0][0] == 24

    shutil.copytree(root, tmp_path / "other")
    shutil.copy(root / "val/fake/val.mp4", tmp_path / "other" / MARKED)
    with pytest.raises(SystemExit, match="holds another video called"):
        command("annotate", "prepare", painting.folder, f"data.root={tmp_path / 'other'}")
    sqlite3.connect(painting.path).execute("PRAGMA user_version = 3").connection.close()
    with pytest.raises(SystemExit, match="has schema 3"):
        command("annotate", "export", painting.folder, tmp_path / "maps")


def test_bad_requests_are_refused_with_the_reason(painting):
    client = annotation_app(painting).test_client()
    for changes, status, reason in [
        ({"points": [[0.5, 2]]}, 400, "points"),
        ({"points": [[0.5, float("nan")]]}, 400, "points"),
        ({"points": [[0.5, 0.5]] * 20_000}, 413, "100000 bytes"),
        ({"frame": 10**30}, 400, "no such frame"),
        ({"clip": "abc"}, 400, "no such clip"),
        ({"person": " "}, 400, "person"),
    ]:
        response = client.post("/stroke", json=a_stroke(painting, **changes))
        assert (response.status_code, response.mimetype) == (status, "text/plain") and reason in response.text
    assert client.post("/stroke", data="{", content_type="application/json").status_code == 400
    assert client.post("/stroke", data=json.dumps(a_stroke(painting))).status_code == 415
    assert {client.get(path).status_code for path in ("/clip/../annotate.sqlite", "/static/../server.py")} == {404}
    assert client.get("/", headers={"Host": "example.test"}).status_code == 403
    assert not painting.run("SELECT * FROM strokes")


def test_any_address_but_loopback_needs_the_token(painting):
    assert {link_token(painting.token, host) for host in ("127.0.0.1", "::1", "localhost")} == {None}
    (token,) = {
        link_token(painting.token, host) for host in ("0.0.0.0", "::", "*", "", "192.0.2.1", "lab.example.test")
    }
    client, stroke = annotation_app(painting, token).test_client(), a_stroke(painting)
    assert {client.get(path).status_code for path in ("/", "/?token=é", f"/clip/{stroke['clip']}")} == {403}
    assert client.post("/stroke", json=stroke).status_code == 403
    assert client.get(f"/?token={token}").status_code == client.post("/stroke", json=stroke).status_code == 200


def test_progress_shows_who_finished_what_and_a_painter_can_withdraw(painting, tmp_path, capsys):
    client, other, odd = annotation_app(painting).test_client(), "val/fake/val.mp4", "=1+1\x1b[2J"
    command("annotate", "progress", painting.folder)
    assert "Nobody" in capsys.readouterr().out

    def finish(person, video, nothing):
        post = {"person": person, "clip": a_stroke(painting, video)["clip"], "nothing": nothing}
        return client.post("/finish", json=post).status_code

    for number, person in enumerate(["Annabel", "annabel ", odd]):
        client.post("/stroke", json=a_stroke(painting, id=str(number), person=person))
    assert finish("Annabel", MARKED, True) == finish("Annabel", other, False) == 409
    assert finish("ANNABEL", MARKED, False) == finish("Annabel", other, True) == 200
    client.post("/stroke", json=a_stroke(painting, id="0", person="Annabel"))  # sent again, it reopens nothing
    for options in ([], ["--clips"], []):
        command("annotate", "progress", painting.folder, "--csv", tmp_path / "who.v1.csv", *options)
    assert "\x1b" not in capsys.readouterr().out and not (tmp_path / "who.v1-3.csv").exists()
    people, clips = (pd.read_csv(tmp_path / name) for name in ("who.v1.csv", "who.v1-2.csv"))
    assert people[["person", "finished", "clips", "saw_nothing", "started", "strokes"]].values.tolist() == [
        ["Annabel", 2, 3, 1, 0, 2],
        [f"'{odd}", 0, 3, 0, 1, 1],
    ]
    assert clips.query("person == 'Annabel'")[["video", "state"]].values.tolist() == [
        [MARKED, "done"],
        [other, "nothing"],
    ]

    command("annotate", "withdraw", painting.folder, "annabel")
    assert client.post("/stroke", json=a_stroke(painting, person="Annabel")).status_code == 410
    assert rows(painting, "SELECT person FROM strokes") == [(odd,)]
    assert not any(b"annabel" in data.lower() for data in contents(painting.folder).values())


def test_picks_those_at_chance_then_the_models_hardest(tmp_path):
    videos = [Video(name, tmp_path, int(name != "real"), name) for name in ("real", "-a", "b", "c", "d", "e")]
    (hardest := tmp_path / "p.csv").write_text("video,p_fake\nreal,0\n'-a,0.1\nb,0.05\nc,0.9\nd,\ne,0.4\n")
    (closest := tmp_path / "d.csv").write_text("video,correct_rate\nb,0.5\nc,0.4\nd,0.1\ne,1\n")
    assert [video.name for video in pick(videos, 2, hardest)] == ["b", "-a"]
    assert [video.name for video in pick(videos, 2, hardest, closest)] == ["b", "c", "-a", "e"]
    hardest.write_text("Scores;\r\nVideo;P fake\r\nc;0,2\r\ne;10%\r\nb;0,3\r\n", encoding="utf-16")
    assert [video.name for video in pick(videos, 2, hardest)] == ["e", "c"]
    for text, reason in [("b,45", "Row 2 .* from 0 to 1"), ("b,0.1\nb,0.2", "Row 3 .* another"), ("z,1", "names none")]:
        hardest.write_text(f"video,p_fake\n{text}")
        with pytest.raises(TellframeError, match=reason):
            pick(videos, 2, hardest)


def test_maps_stay_in_their_folder(tmp_path):
    assert all(annotation_file(tmp_path, name).resolve().is_relative_to(tmp_path) for name in ("../a.mp4", "/a.mp4"))


def test_without_the_extra_the_commands_say_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "statsmodels", None)
    for name in ("annotate", "study"):
        with pytest.raises(SystemExit, match=r"pip install '\.\[lab\]'"):
            command(name, "serve", tmp_path)
