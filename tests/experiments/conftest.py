import shutil

import pytest
from filelock import FileLock

from tellframe.analysis.tables import write_csv
from tests.jobs import SMALL
from tests.running import train_quickly

ODD = "=a&b <i>_50%"  # a name that Markdown, LaTeX, HTML and spreadsheets would each act on


@pytest.fixture(scope="session")
def seeds(mini, shared):
    """A folder with two small runs, s0 and s1, that differ in their seed."""
    with FileLock(shared / "seeds.lock"):
        for seed in (0, 1):
            train_quickly(mini, shared / "seeds" / f"s{seed}", *SMALL, f"seed={seed}")
    return shared / "seeds"


@pytest.fixture(scope="session")
def own_videos(mini, tmp_path_factory):
    """A manifest of the 20 videos of `mini`, with no split, two methods and a column of its own."""
    folder, rows = tmp_path_factory.mktemp("own videos"), []
    for label, videos in enumerate(sorted(mini.glob(f"*-{kind}/*.mp4")) for kind in ("real", "synthesis")):
        for number, video in enumerate(videos):
            shutil.copy(video, folder / f"{label}{number}.mp4")
            method = ("swap", ODD[1:])[number % 2] * label
            rows.append([f"{label}{number}.mp4", label, number, method, "AB"[number < 4], f"link {label}{number}"])
    write_csv(folder / "list.csv", ["path", "label", "group", "method", "camera", "link"], rows)
    return folder / "list.csv"
