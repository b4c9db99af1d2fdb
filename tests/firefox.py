"""Firefox, through Mozilla's own driver."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from marionette_driver import By, Wait
from marionette_driver.marionette import Marionette

PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": "true",  # it would call its makers
    "dom.ipc.processPrelaunch.enabled": "false",  # the rest only shorten its start
    "browser.newtabpage.enabled": "false",
    "browser.newtab.preload": "false",
    "fission.autostart": "false",
}


@contextmanager
def running_firefox(tmp_path):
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
