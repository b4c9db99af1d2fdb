"""Both pages in Firefox, through Mozilla's own driver. All that is entered is simulated."""

import os
import shutil
import subprocess

import pytest
from marionette_driver import By, Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from tests.lab_tools import rows, serving

PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": "true",  # it would call its makers
    "dom.ipc.processPrelaunch.enabled": "false",  # the rest only shorten its start
    "browser.newtabpage.enabled": "false",
    "browser.newtab.preload": "false",
    "fission.autostart": "false",
}


@pytest.fixture
def firefox(tmp_path):
    if not (program := shutil.which("firefox")):
        pytest.skip("no firefox on PATH")
    (profile := tmp_path / "profile").mkdir()
    (profile / "user.js").write_text("".join(f'user_pref("{name}", {value});\n' for name, value in PREFERENCES.items()))
    arguments, port = [program, "--headless", "--marionette", "--profile", profile], profile / "MarionetteActivePort"
    with subprocess.Popen([*arguments, "about:blank"], env=os.environ | {"HOME": str(tmp_path)}) as process:
        try:
            Wait(None, timeout=120).until(lambda _: port.is_file() and port.read_text())
            driver = Marionette("127.0.0.1", int(port.read_text()))
            driver.start_session()
            yield driver
            driver.delete_session()
        finally:
            process.terminate()


def visible(firefox, selector, text=""):
    def find(_):
        return next(
            (e for e in firefox.find_elements(By.CSS_SELECTOR, selector) if e.is_displayed() and text in e.text), None
        )

    return Wait(firefox, timeout=60).until(find, message=f"no {selector} with {text!r}")


def press(firefox, key):
    firefox.actions.sequence("key", "keyboard").send_keys(key).perform()


def test_both_pages_work_in_firefox(firefox, painting, study):
    with serving(painting, painting.token) as link:
        firefox.navigate(f"{link}&person=fox")
        visible(firefox, "#place", "strokes: 0")
        press(firefox, Keys.ARROW_RIGHT)
        easel, mouse = (
            visible(firefox, "#paint"),
            firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"}),
        )
        mouse.pointer_move(-80, 0, origin=easel).pointer_down().pointer_move(80, 0, origin=easel).pointer_up().perform()
        for key, strokes in (("z", 0), ("y", 1)):
            press(firefox, key)
            visible(firefox, "#place", f"strokes: {strokes}")
        visible(firefox, "#done").click()
        visible(firefox, "#place", "strokes: 0")
    query = "SELECT frame, undone, json_array_length(points) > 15 FROM strokes JOIN finished USING (person, clip)"
    assert rows(painting, query) == [(1, 0, 1)]

    with serving(study) as link:
        firefox.navigate(f"{link}?workerId=fox")
        visible(firefox, "#agree").click()
        for button, key in [("#go", " "), *[("#real", "r"), ("#fake", "f")] * 2]:
            visible(firefox, button)
            press(firefox, key)
        visible(firefox, "#code", "<i>0123")
    assert rows(study, "SELECT count(answer), min(shown_ms > duration_ms - 5) FROM trials") == [(4, 1)]
