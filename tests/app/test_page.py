"""The app's page, on the real server, in Chromium and Firefox."""

import pytest
from marionette_driver import By, Wait
from playwright.sync_api import expect

from tests.app.tools import eventually, unlike_any
from tests.firefox import running_firefox, visible
from tests.lab_tools import in_thread

HOSTILE = "<img src=x onerror=\"document.title='run'\"> {{7*7}} #?%20"
DROP = """([name, bytes]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""
PLAYABLE = "() => [...document.querySelectorAll('video')].filter(video => video.readyState >= 2).length === 2"


@pytest.fixture
def page(browser, app):
    """Every test also checks that the page asks no other server for anything, and that no script fails."""
    with browser.new_context() as context:
        page, requests, errors = context.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("filechooser", lambda _: None)  # or the first could open before Playwright looks out for it
        page.goto(app.link)
        yield page
    assert not errors and all(url.startswith((app.link, "data:")) for url in requests)


def as_file(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def test_by_keyboard_from_a_file_to_its_report_a_download_and_a_delete(page, app, files, tmp_path):
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Enter")
    chooser.value.set_files(as_file(HOSTILE, unlike_any(files / "clip.mp4")))
    expect(page.locator("#download")).to_be_visible()
    report = page.frame_locator("iframe:only-child")
    expect(report.locator("#caricature video")).to_be_visible()
    expect(report.locator(".verdict h2")).to_have_text("Likely fake")
    expect(report.locator("#unchecked")).to_contain_text("Sound")
    expect(report.locator("#provenance")).to_contain_text("proves nothing")
    expect(page.locator("#name")).to_have_text(HOSTILE)
    expect(page.locator("#name")).to_be_focused()
    expect(report.get_by_text("result.json")).to_have_attribute("download", "result.json")  # or it replaces the report

    for _ in range(3):
        page.keyboard.press("Tab")
    page.keyboard.insert_text(HOSTILE)
    for _ in range(2):
        page.keyboard.press("Shift+Tab")
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    download.value.save_as(tmp_path / "alone.html")
    copy = page.context.new_page()
    copy.goto((tmp_path / "alone.html").as_uri())
    copy.wait_for_function(PLAYABLE)
    assert copy.inner_text(".typed") == copy.inner_text("h1") == HOSTILE
    assert set(copy.locator("img").evaluate_all("all => all.map(image => image.naturalWidth)")) == {256}
    copy.close()

    page.set_viewport_size({"width": 340, "height": 700})
    page.reload()
    expect(page.locator("#note")).to_have_value(HOSTILE)
    expect(report.locator("#record")).to_be_visible()
    assert all(frame.evaluate("document.documentElement.scrollWidth <= innerWidth") for frame in page.frames)
    assert page.title() == "tellframe" and not page.locator("img").count()
    page.locator("#delete").press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#nothing")).to_be_visible()
    assert not list((app.folder / "cases").iterdir())


def test_files_show_their_places_and_refusals_and_can_be_cancelled_and_searched(page, app, files):
    too_large = as_file("large.mp4", bytes(app.send("GET", "/api")[1]["max_bytes"] + 1))
    long = app.add("long.mp4", unlike_any(files / "long.mp4"))
    (job := app.job_of(long)).suspend()
    page.set_input_files("#files", [*(as_file(f"{n}.jpg", unlike_any(files / "photo.jpg")) for n in "abc"), too_large])
    rows = page.locator("#queue li")
    expect(rows).to_contain_text(["queue is full", "past the limit", "Finding faces", "number 1", "number 2"])
    page.get_by_label("Cancel: a.jpg").click()
    page.get_by_label("Try again: c.jpg").click()
    page.get_by_label("Dismiss: large.mp4").click()
    expect(rows).to_contain_text(["long.mp4", "b.jpg", "c.jpg"])
    page.get_by_label("Cancel: long.mp4").click()
    eventually(lambda: not job.is_running())
    expect(page.locator("#history .badge")).to_have_text(["Likely real", "Likely real", "Cancelled", "Cancelled"])
    page.evaluate(DROP, ["notes.txt", list(b"text")])
    expect(page.locator("#status")).to_contain_text("Not a video or photograph")
    page.fill("#search", "B.JPG")
    expect(page.locator("#history .name")).to_have_text(["b.jpg"])


def test_another_site_can_neither_read_nor_post_nor_frame(browser, app, files):
    def site(_, start):
        start("200 OK", [("Content-Type", "text/html")])
        return [b"<body>"]

    case_id = app.add("long.mp4", unlike_any(files / "long.mp4"))
    attempts = """([link, id]) => Promise.allSettled([
        fetch(`${link}api/cases`),
        fetch(`${link}api/files/a.mp4`, { method: "PUT", body: "a" }),
        fetch(`${link}api/cases/${id}/cancel`, { method: "POST", mode: "no-cors" }),
    ]).then((all) => all.map((one) => one.status))"""
    with in_thread(site) as port, browser.new_page() as page:
        page.goto(f"http://127.0.0.1:{port}/")
        assert page.evaluate(attempts, [app.link, case_id]) == ["rejected"] * 3
        page.set_content(f'<iframe src="{app.link}"></iframe>')
        assert not page.frame_locator("iframe").locator("#drop").count()
        page.evaluate("link => { window.opened = open(link); }", app.link)
        page.wait_for_function("opened.closed")  # so it seems to a site that has lost hold of it
    assert [case["id"] for case in app.send("GET", "/api/cases")[1]["queue"]] == [case_id]


def test_in_firefox_a_video_gets_its_report_and_a_note(app, files, tmp_path):
    with running_firefox(tmp_path) as firefox:
        firefox.navigate(app.link)
        firefox.find_element(By.ID, "files").send_keys(str(files / "clip.mp4"))
        visible(firefox, "#download")
        visible(firefox, "#note").send_keys("seen")
        visible(firefox, "#saved", "Saved")
        firefox.switch_to_frame(visible(firefox, "iframe:only-child"))
        visible(firefox, ".verdict h2", "Likely fake")
        Wait(firefox, timeout=60).until(lambda _: firefox.execute_script(f"return ({PLAYABLE})()"))
    assert app.send("GET", "/api/cases?q=seen")[1]["total"] == 1
