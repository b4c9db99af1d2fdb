"""The painting page in Chromium. Every stroke here is simulated."""

import json

import numpy as np
import pytest
import torch
import yaml
from playwright.sync_api import expect

from tellframe.datamodules.clips.batch import MAP_PX
from tellframe.datamodules.clips.maps import annotation_file
from tellframe.datamodules.errors import DatasetError
from tellframe.datamodules.video.reader import VideoReader
from tellframe.engine.configuration import build
from tests.lab_tools import (
    MARKED,
    TEXTS,
    a_stroke,
    assert_all_in_view,
    command,
    drag,
    is_saved,
    on_easel,
    rows,
    serving,
    shows,
)
from tests.running import compose

CHANNEL = """async (source, [side, channel]) => {
    const video = document.querySelector("video");
    await new Promise(done => video.seeking ? video.addEventListener("seeked", done) : done());
    await new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
    const pen = new OffscreenCanvas(side, side).getContext("2d");
    pen.drawImage(source, 0, 0, side, side);
    return JSON.stringify([...pen.getImageData(0, 0, side, side).data].filter((_, i) => i % 4 == channel));
}"""


def on_screen(page, selector, side, channel):
    return np.reshape(json.loads(page.locator(selector).evaluate(CHANNEL, [side, channel])), (side, side))


def mark_in(rgb):
    """Where the green mark is, as shares of the picture's sides."""
    rgb = np.asarray(rgb, float)
    green = rgb[..., 1] - rgb[..., [0, 2]].max(axis=-1)
    return (np.argwhere(green > green.max() / 2).mean(axis=0)[::-1] + 0.5) / len(rgb)


def peak_of(heat):
    return (np.argwhere(np.asarray(heat >= 0.9 * heat.max())).mean(axis=0)[::-1] + 0.5) / len(heat)


def open_marked(page, painting):
    shows(page, "")
    page.select_option("#jump", a_stroke(painting)["clip"])
    expect(page.locator("#place")).to_contain_text("of 40,")


def test_a_painted_spot_reaches_the_same_place_in_carinets_batch_under_other_crops(page, root, painting, tmp_path):
    clip = [frame.rgb() for frame in VideoReader(painting.clip_file(a_stroke(painting)["clip"]))]
    spot = mark_in(clip[20])
    with serving(painting) as link:
        page.goto(f"{link}?person=a")
        open_marked(page, painting)
        page.keyboard.press("Space")
        expect(page.locator("#place")).not_to_contain_text("Frame 1 ")
        drag(page, (0.2, 0.2), (0.6, 0.3))
        assert page.evaluate("document.querySelector('video').paused")
        page.keyboard.press("z")
        page.locator("#frame").fill("19")
        for key in ("ArrowRight", "[", "["):
            page.keyboard.press(key)
        drag(page, spot)
        green = on_screen(page, "video", 256, 1)
        assert np.argmin([(green - frame[..., 1]).std() for frame in clip]) == 20
        is_saved(page)
    assert rows(painting, "SELECT frame, brush FROM strokes WHERE NOT undone") == [(20, 0.5)]

    command("annotate", "export", painting.folder, tmp_path / "maps")
    with np.load(annotation_file(tmp_path / "maps", MARKED)) as saved:
        assert saved["frames"][18] == 4 + 20
        assert peak_of(saved["map18"]) == pytest.approx(spot, abs=1 / MAP_PX)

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
            if heat.any():
                peak = peak_of(heat[0])
                assert peak == pytest.approx(mark_in(frame.permute(1, 2, 0)), abs=0.03)
        places.append(abs(peak[0] - 0.5))
        peaks = batch.maps[fake].amax(dim=(-3, -2, -1))
        assert peaks.max() > 0.8 > 0.1 > peaks[peaks > 0].min()  # frames far from the paint are faint
    assert places[1] > places[0] + 0.07  # the crops do differ

    annotation_file(tmp_path / "maps", MARKED).write_bytes(b"PK\x03\x04 cut short")
    with pytest.raises(DatasetError, match="annotate export"):
        torch.cat([batch.maps for batch in data.train_dataloader()])


def test_what_is_shown_is_exported_and_only_one_pointer_on_the_picture_paints(page, painting, tmp_path):
    screen = page.context.new_cdp_session(page)

    def touch(kind, *spots):
        points = [{"x": x, "y": y, "id": i} for i, (x, y) in enumerate(on_easel(page, *spots))]
        screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})

    with serving(painting) as link:
        page.goto(f"{link}?person=a")
        open_marked(page, painting)
        touch("Start", (0.4, 0.4))  # a pinch
        touch("Start", (0.4, 0.4), (0.6, 0.6))
        for gap in (0.2, 0.3):
            touch("Move", (0.5 - gap,) * 2, (0.5 + gap,) * 2)
        touch("End")
        page.locator("#frame").fill("23")
        touch("Start", (0.3, 0.7))  # a stroke, which a second finger then ends
        touch("Move", (0.6, 0.7))
        touch("Start", (0.6, 0.7), (0.9, 0.1))
        touch("Move", (0.6, 0.9), (0.8, 0.1))
        touch("End")
        shows(page, 1)
        page.locator("#frame").fill("11")
        drag(page, (0.8, 0.2), (1.2, 0.2), (1.2, 0.5), (0.9, 0.5), (0.9, 0.4))  # off the picture, and back
        shows(page, 3)
        page.mouse.move(0, 0)
        shown = {}
        for frame in (11, 17, 35):
            page.locator("#frame").fill(str(frame))
            shown[frame] = on_screen(page, "#paint", MAP_PX, 3) / (0.6 * 255)
        assert_all_in_view(page, "annotate")
        is_saved(page)
    finger, out, back = (np.array(json.loads(points)) for (points,) in painting.run("SELECT points FROM strokes"))
    assert finger[:, 1] == pytest.approx(0.7, abs=0.01) and 28 < len(finger) < 33
    assert out[:, 1] == pytest.approx(0.2, abs=0.01) and back[:, 1].min() > 0.39
    command("annotate", "export", painting.folder, tmp_path / "maps")
    with np.load(annotation_file(tmp_path / "maps", MARKED)) as saved:
        for frame, paint in shown.items():
            exported = saved["weights"][frame] * saved[f"map{frame}"] / saved[f"map{frame}"].max()
            np.testing.assert_allclose(paint, exported, atol=0.04)


def test_a_painter_finishes_every_clip_across_a_return_and_a_new_list(page, root, painting, tmp_path):
    (texts := tmp_path / "texts.yaml").write_text(yaml.safe_dump(TEXTS))
    prepare = "annotate", "prepare", painting.folder, f"data.root={root}"
    command(*prepare, "--split=all", "--texts", texts)
    with serving(painting, painting.token) as link:
        page.goto(link)
        page.fill("#id", "<b>Zoë</b>")
        page.keyboard.press("Enter")
        expect(page.locator("#person")).to_have_text("<b>Zoë</b>")
        page.click("#agree")
        page.click("#go")
        shows(page, 0)
        page.dblclick("#nothing")
        expect(page.locator("#progress")).to_have_text("1 of 3 clips finished")
        shows(page, 0)
        page.keyboard.press("n")
        shows(page, 0)
        for y in (0.2, 0.4, 0.6):
            drag(page, (0.5, y))
        for _ in range(5):
            page.keyboard.down("z")
        page.keyboard.up("z")
        shows(page, 2)
        page.focus("#redo")
        page.keyboard.press("Space")
        page.focus("#brush")
        page.keyboard.press("ArrowRight")
        shows(page, 3)
        assert page.input_value("#brush") == "1.25" and page.inner_text("#place").startswith("Frame 1 ")
        assert page.evaluate("document.querySelector('video').paused")
        is_saved(page)

        page.context.clear_cookies()  # as from a bookmark, in another browser
        page.goto(page.url.replace("Zo%C3%AB", "ZOE%CC%88"))
        page.click("#go")
        shows(page, 3)
        expect(page.locator("#jump option")).to_have_text(["Clip 1: saw nothing", "Clip 2", "Clip 3: started"])
        page.keyboard.press("d")
        shows(page, 0)
        expect(page.locator("#jump :checked")).to_have_text("Clip 2")

        (last,) = rows(painting, "SELECT video FROM clips WHERE id = ?", page.input_value("#jump"))[0]
        command(*prepare, "--split", last.split("/")[0])
        page.keyboard.press("n")  # to a clip that has left the list
        expect(page.locator("#progress")).to_have_text("0 of 1 clips finished")
        shows(page, 0)
        page.keyboard.press("x")
        expect(page.locator("#code code")).to_have_text("<i>0123")
        page.click("#review")
        shows(page, 0)
        drag(page, (0.5, 0.5))
        expect(page.locator("#progress")).to_have_text("0 of 1 clips finished")
        is_saved(page)
    assert rows(painting, "SELECT person, consent FROM people") == [("<b>Zoë</b>", "given")]
    assert rows(painting, "SELECT count(*) FROM finished") == [(2,)]
