import pytest
from PIL import Image

from benchmarks.detect import loop
from tests.app.tools import running_app, write_detector
from tests.footage import talking
from tests.videos import write_video


@pytest.fixture(scope="package")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("app")
    frames = talking(30, 16)
    write_video(folder / "clip.mp4", frames)
    loop(write_video(folder / "still.mp4", frames[:1] * 100), folder / "long.mp4", 200)
    Image.fromarray(frames[0]).save(folder / "photo.jpg", quality=95)
    write_detector(folder / "tiny.ckpt")
    return folder


@pytest.fixture(scope="package")
def started(files):
    limits = "--max-mb", str((files / "long.mp4").stat().st_size / 1e6 + 1), "--max-queue", "3"
    with running_app(files / "history", files / "tiny.ckpt", "--no-browser", *limits) as app:
        yield app


@pytest.fixture
def app(started):
    """One server for all tests, handed back with no cases."""
    yield started
    started.clear()
