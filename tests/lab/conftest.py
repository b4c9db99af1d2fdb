import shutil

import numpy as np
import pytest

from tellframe.datamodules.sets.drawn.dataset import write_generated
from tellframe.datamodules.sets.drawn.filming import film
from tellframe.lab.database import Database
from tests.lab_tools import MARKED, SIZES, TEXTS, command, made_once, prepare_study


def write_marked(root):
    frames = [np.full((192, 256, 3), 128, np.uint8)] * 4
    for rgb, mask in film(3, 40, forged=range(40)):
        y, x = np.argwhere(mask > 0.5).mean(axis=0).round().astype(int) + np.array([6, -20])
        rgb[y - 3 : y + 3, x - 3 : x + 3] = (0, 255, 0)
        frames.append(rgb)
    videos = [f"{split}/{kind}/{split}.mp4" for split in ("train", "val", "test") for kind in ("real", "fake")]
    for name in videos:
        (root / name).parent.mkdir(parents=True)
    write_generated(root / MARKED, frames)
    write_generated(root / videos[0], (rgb for rgb, _ in film(5, 12)))
    for name in videos[2:]:
        shutil.copy(root / videos[0], root / name)


@pytest.fixture(scope="session")
def root(shared):
    """Three fakes. The training one has a green mark on one cheek, and a face only from frame 4."""
    return made_once(shared / "lab-marked", write_marked)


@pytest.fixture(scope="session")
def prepared_painting(root, shared):
    settings = "--split=all", f"data.root={root}"
    return made_once(shared / "lab-painting", lambda folder: command("annotate", "prepare", folder, *settings))


@pytest.fixture
def painting(prepared_painting, tmp_path):
    return Database(prepared_painting.copy(tmp_path / "painting"), "annotate")


@pytest.fixture(scope="session")
def prepared_study(mini, shared):
    settings = {"videos_per_class": 2, "attention_checks": False, "engagement_probes": False, "split": "train"}
    data = "data=celebdf", f"data.root={mini}", "data.faces.size=64"
    return made_once(shared / "lab-study", lambda folder: prepare_study(folder, *data, **settings, **TEXTS))


@pytest.fixture
def study(prepared_study, tmp_path):
    """Four trials, with a consent form, instructions and a completion code."""
    return Database(prepared_study.copy(tmp_path / "study"), "study")


@pytest.fixture(scope="session")
def tab(browser):
    with browser.new_context(has_touch=True, ignore_https_errors=True) as context:
        tab = context.new_page()
        tab.on("dialog", lambda dialog: dialog.accept())
        yield tab


@pytest.fixture
def page(tab):
    """One tab for all tests, since a new one costs a process. It is handed back with nothing stored."""
    tab.set_viewport_size(SIZES["laptop"])
    yield tab
    if tab.url.startswith("http"):
        tab.evaluate("localStorage.clear(), sessionStorage.clear()")
    tab.goto("about:blank")  # or it could go on calling a port that its server has given up
    for other in tab.context.pages[1:]:
        other.close()
    tab.context.set_offline(False)
    tab.context.clear_cookies()
