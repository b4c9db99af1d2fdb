import json
import shutil
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import numpy as np
import pytest
import torch
from playwright.sync_api import expect
from scipy.ndimage import gaussian_filter

from tellframe.datamodules.clips.batch import MAP_PX
from tellframe.datamodules.clips.maps import annotation_file
from tellframe.datamodules.errors import DatasetError
from tellframe.datamodules.index import Video
from tellframe.datamodules.sets.drawn.dataset import write_generated
from tellframe.datamodules.sets.drawn.filming import film
from tellframe.datamodules.video.reader import VideoReader
from tellframe.engine.configuration import build
from tellframe.lab.annotation_app import annotation_app
from tellframe.lab.annotation_clips import pick
from tellframe.lab.annotation_maps import SIGMA, attention_maps
from tellframe.lab.database import Database
from tellframe.lab.server import link_token
from tests.lab_tools import command, screenshot, serving
from tests.running import compose

expect.set_options(timeout=60_000)
NAME = "train/fake/marked.mp4"
GREEN_CHANNEL = """video => {
    const pen = new OffscreenCanvas(256, 256).getContext("2d");
    pen.drawImage(video, 0, 0);
    return JSON.stringify([...pen.getImageData(0, 0, 256, 256).data].filter((_, i) => i % 4 == 1));
}"""


def mark_in(rgb):
    """Where the green mark is, as shares of the picture's sides."""
    rgb = np.asarray(rgb, float)
    green = rgb[..., 1] - rgb[..., [0, 2]].max(axis=-1)
    return (np.argwhere(green > green.max() / 2).mean(axis=0)[::-1] + 0.5) / len(rgb)


def peak_of(heat):
    return (np.argwhere(np.asarray(heat >= 0.9 * heat.max())).mean(axis=0)[::-1] + 0.5) / len(heat)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Its training fake has a green mark on one cheek, and a face only from frame 4."""
    root = tmp_path_factory.mktemp("marked")
    frames = [np.full((192, 256, 3), 128, np.uint8)] * 4
    for rgb, mask in film(3, 40, forged=range(40)):
        y, x = np.argwhere(mask > 0.5).mean(axis=0).round().astype(int) + np.array([6, -20])
        rgb[y - 3 : y + 3, x - 3 : x + 3] = (0, 255, 0)
        frames.append(rgb)
    videos = [f"{split}/{kind}/{split}.mp4" for split in ("train", "val", "test") for kind in ("real", "fake")]
    for name in videos:
        (root / name).parent.mkdir(parents=True)
    write_generated(root / NAME, frames)
    write_generated(root / videos[0], (rgb for rgb, _ in film(5, 12)))
    for name in videos[2:]:
        shutil.copy(root / videos[0], root / name)
    return root


@pytest.fixture
def database(root, tmp_path):
    command("annotate", "prepare", tmp_path, f"data.root={root}")
    return Database(tmp_path, "annotate")


def a_stroke(database, **changes):
    clip = database.run("SELECT id FROM clips WHERE video = ?", NAME)[0][0]
    return {"person": "a", "id": "1", "clip": clip, "frame": 0, "brush": 1, "points": [[0.3, 0.6]]} | changes


def click(page, spot):
    box = page.locator("#paint").bounding_box()
    page.mouse.click(box["x"] + spot[0] * box["width"], box["y"] + spot[1] * box["height"])


def test_a_painted_spot_reaches_the_same_place_in_carinets_batch_under_other_crops(browser, root, database, tmp_path):
    clip = [frame.rgb() for frame in VideoReader(database.clip_file(a_stroke(database)["clip"]))]
    spot, page, other = mark_in(clip[18]), browser.new_page(), browser.new_page()
    with serving("annotate", tmp_path, "--token") as link:
        page.goto(link)
        page.fill("input", "<b>Zoë</b>")
        page.keyboard.press("Enter")
        expect(page.locator("#person")).to_have_text("<b>Zoë</b>")
        expect(page.locator("#place")).to_contain_text("frame 1,")
        page.keyboard.press("Space")
        expect(page.locator("#place")).not_to_contain_text("frame 1,")
        page.mouse.move(500, 200)
        page.mouse.down()
        page.mouse.move(640, 220)
        page.mouse.up()
        assert page.evaluate("document.querySelector('video').paused")
        page.locator("#frame").fill("17")
        page.keyboard.press("ArrowRight")
        expect(page.locator("#status")).to_have_text("Saved")
        page.reload()
        expect(page.locator("#place")).to_contain_text("strokes: 1")
        screenshot(page, "annotate")
        other.goto(f"{link}&person=b")
        expect(other.locator("#place")).to_contain_text("strokes: 0")
        other.close()
    # The server is dead. What is done now must outlive the page too.
    page.keyboard.press("z")
    page.locator("#frame").fill("17")
    for key in ("ArrowRight", "[", "["):
        page.keyboard.press(key)
    click(page, spot)
    page.locator("video").evaluate("video => video.seeking && new Promise(done => video.onseeked = done)")
    on_screen = np.reshape(json.loads(page.locator("video").evaluate(GREEN_CHANNEL)), (256, 256))
    assert np.argmin([(on_screen - frame[..., 1]).std() for frame in clip]) == 18
    expect(page.locator("#status")).to_contain_text("does not answer")
    address = page.url
    page.goto("about:blank")
    with serving("annotate", tmp_path, "--token", port=urlsplit(link).port):
        page.goto(address)
        expect(page.locator("#place")).to_contain_text("strokes: 1")
    page.close()
    dragged, dot = database.run("SELECT * FROM strokes ORDER BY rowid")
    assert dragged["undone"] and len(json.loads(dragged["points"])) > 20
    assert (dot["person"], dot["frame"], dot["brush"], dot["undone"]) == ("<b>Zoë</b>", 18, 0.5, 0)

    command("annotate", "export", tmp_path, tmp_path / "maps")
    with np.load(annotation_file(tmp_path / "maps", NAME)) as saved:
        assert saved["frames"][0] >= 4
        assert peak_of(saved["map18"]) == pytest.approx(spot, abs=1 / MAP_PX)
        assert [saved[f"map{i}"].sum() for i in range(len(clip))] == pytest.approx([1] * len(clip), abs=1e-4)

    places = []
    for crop in (["data.faces.margin=1.2", "data.faces.align=false"], ["data.faces.margin=0.1", "data.crop=0.85"]):
        settings = [f"data.root='{root}'", f"data.annotations='{tmp_path / 'maps'}'", "data.clips_per_epoch=8"]
        data = build(
            compose("train", "model=carinet_s", "data.faces.size=128", "data.size=96", *settings, *crop), "data"
        )
        data.setup("fit")
        batch = data.on_after_batch_transfer(next(iter(data.train_dataloader())), 0)
        fake = batch.labels == 1
        assert fake.any() and not batch.maps[~fake].any()
        for frame, heat in zip(batch.frames[fake].flatten(0, 1), batch.maps[fake].flatten(0, 1), strict=True):
            assert peak_of(heat[0]) == pytest.approx(mark_in(frame.permute(1, 2, 0)), abs=0.03)
        places.append(abs(peak_of(heat[0])[0] - 0.5))
    assert places[1] > places[0] + 0.07  # the crops do differ

    annotation_file(tmp_path / "maps", NAME).write_bytes(b"PK\x03\x04 cut short")
    with pytest.raises(DatasetError, match="annotate export"):
        torch.cat([batch.maps for batch in data.train_dataloader()])


@pytest.mark.parametrize("seed", range(3))
def test_maps_are_the_points_under_an_anisotropic_gaussian(seed):
    rng, volume, strokes = np.random.default_rng(seed), 0, []
    for frame, brush in zip(rng.integers(30, size=5), rng.uniform(0.5, 2, 5), strict=True):
        cells, points = rng.integers(MAP_PX, size=(4, 2)), np.zeros((90, MAP_PX, MAP_PX))
        np.add.at(points, (frame, cells[:, 1], cells[:, 0]), 1)
        volume += gaussian_filter(points, (6, *[SIGMA * MAP_PX * brush] * 2), mode="constant")
        strokes.append((frame, brush, (cells + 0.5) / MAP_PX))
    frames, maps = attention_maps(strokes, 90)
    assert frames.tolist() == np.flatnonzero(volume.any(axis=(1, 2))).tolist()
    np.testing.assert_allclose(maps, volume[frames] / volume[frames].sum(axis=(1, 2), keepdims=True), atol=1e-5)


def test_strokes_of_many_people_outlive_a_new_list_and_new_crops(root, database, tmp_path):
    app, clip = annotation_app(database), a_stroke(database)["clip"]
    posts = [a_stroke(database, id=str(i), person=f"p{i % 8}") for i in range(24)] * 2  # each is sent again
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda post: app.test_client().post("/stroke", json=post).status_code, posts)) == {200}
    client, before = app.test_client(), database.clip_file(clip).read_bytes()
    client.post("/undo", json={"person": "p1", "id": "0"})  # not theirs
    command("annotate", "prepare", tmp_path, "--split", "val", f"data.root={root}")
    assert client.get(f"/clip/{clip}").status_code == 404
    command("annotate", "export", tmp_path, tmp_path / "maps")
    assert annotation_file(tmp_path / "maps", NAME).is_file()
    command("annotate", "prepare", tmp_path, f"data.root={root}", "data.faces.size=64")
    assert client.get(f"/clip/{clip}").data == before
    assert database.run("SELECT count(*) FROM strokes WHERE NOT undone")[0][0] == 24

    shutil.copytree(root, tmp_path / "other")
    shutil.copy(root / "val/fake/val.mp4", tmp_path / "other" / NAME)
    with pytest.raises(SystemExit, match="holds another video called"):
        command("annotate", "prepare", tmp_path, f"data.root={tmp_path / 'other'}")
    sqlite3.connect(database.path).execute("PRAGMA user_version = 2").connection.close()
    with pytest.raises(SystemExit, match="has schema 2"):
        command("annotate", "export", tmp_path, tmp_path / "maps")


def test_bad_requests_are_refused_with_the_reason(database):
    client = annotation_app(database).test_client()
    for changes, status, reason in [
        ({"points": [[0.5, 2]]}, 400, "points"),
        ({"points": [[0.5, float("nan")]]}, 400, "points"),
        ({"points": [[0.5, 0.5]] * 20_000}, 413, "100000 bytes"),
        ({"frame": 10**30}, 400, "no such frame"),
        ({"clip": "abc"}, 400, "no such clip"),
        ({"person": " "}, 400, "person"),
    ]:
        response = client.post("/stroke", json=a_stroke(database, **changes))
        assert (response.status_code, response.mimetype) == (status, "text/plain") and reason in response.text
    assert client.post("/stroke", data="{", content_type="application/json").status_code == 400
    assert client.post("/stroke", data=json.dumps(a_stroke(database))).status_code == 415
    assert {client.get(path).status_code for path in ("/clip/../annotate.sqlite", "/static/../server.py")} == {404}
    assert client.get("/", headers={"Host": "example.test"}).status_code == 403
    assert not database.run("SELECT * FROM strokes")


def test_any_address_but_loopback_needs_the_token(database):
    assert {link_token(database, host) for host in ("127.0.0.1", "::1", "localhost")} == {None}
    (token,) = {link_token(database, host) for host in ("0.0.0.0", "::", "*", "", "192.0.2.1", "lab.example.test")}
    client, stroke = annotation_app(database, token).test_client(), a_stroke(database)
    assert {client.get(path).status_code for path in ("/", "/?token=é", f"/clip/{stroke['clip']}")} == {403}
    assert client.post("/stroke", json=stroke).status_code == 403
    assert client.get(f"/?token={token}").status_code == client.post("/stroke", json=stroke).status_code == 200


def test_picks_those_at_chance_then_the_models_hardest(tmp_path):
    videos = [Video(name, tmp_path, int(name != "real"), name) for name in ("real", "-a", "b", "c", "d", "e")]
    (hardest := tmp_path / "p.csv").write_text("video,p_fake\nreal,0\n'-a,0.1\nb,0.05\nc,0.9\nd,\ne,0.4\n")
    (closest := tmp_path / "d.csv").write_text("video,correct_rate\nb,0.5\nc,0.4\nd,0.1\ne,1\n")
    assert [video.name for video in pick(videos, 2, hardest)] == ["b", "-a"]
    assert [video.name for video in pick(videos, 2, hardest, closest)] == ["b", "c", "-a", "e"]


def test_maps_stay_in_their_folder(tmp_path):
    assert all(annotation_file(tmp_path, name).resolve().is_relative_to(tmp_path) for name in ("../a.mp4", "/a.mp4"))


def test_without_the_extra_the_commands_say_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "flask", None)
    for name in ("annotate", "study"):
        with pytest.raises(SystemExit, match=r"pip install '\.\[lab\]'"):
            command(name, "serve", tmp_path)
