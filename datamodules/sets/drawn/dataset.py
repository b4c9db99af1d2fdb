"""Writes the demo videos in Celeb-DF's layout, so that the code for the real set reads them."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from tellframe.datamodules.errors import DatasetError
from tellframe.datamodules.sets.drawn.filming import FPS, film
from tellframe.datamodules.video.reader import open_local
from tellframe.datamodules.video.writer import VideoWriter
from tellframe.files import scratch_folder

_MARK = "drawn by the tellframe demo generator"
_TEST_SHARE = 0.3
_TEST_LIST = "List_of_testing_videos.txt"
_TITLE = b"tellframe demo data\n"
_README = b"""
Drawn people and simulated face swaps, in the layout of Celeb-DF. This set checks the
pipeline. It is not for training a detector of real footage.

Celeb-real/                 source videos
Celeb-synthesis/            one face swap of each source
masks/                      white where the swap of the same name is forged
List_of_testing_videos.txt  the test split; 1 means real
partly-forged.mp4           a person from neither split, forged from 3 s to 5.5 s
"""


def generate(root: Path, sources: int = 40, frames: int = 32, seed: int = 0) -> None:
    """Fills `root` with `sources` real videos and a fake of each. A finished set there is kept as it is."""
    root = root.resolve()
    if _is_finished(root):
        return
    if root.exists() and (not root.is_dir() or any(root.iterdir())):
        raise DatasetError(f"{root} holds something other than the demo data. Choose a new or empty folder.")
    if sources < 2 or frames < 1 or seed < 0:
        raise DatasetError(
            f"The demo data needs sources >= 2, frames >= 1 and seed >= 0, not {sources}, {frames}, {seed}."
        )
    root.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(root.parent) as scratch:
        # A folder inside it gets ordinary permissions, where the temporary one is private.
        draft = scratch / "draft"
        _write_set(draft, sources, frames, seed)
        try:
            draft.rename(root)
        except OSError as error:
            if not _is_finished(root):  # if it is, another process got there first
                raise DatasetError(f"Cannot move the demo data to {root}: {error.strerror}.") from error


def _is_finished(root: Path) -> bool:
    readme = root / "README.txt"
    return (root / _TEST_LIST).is_file() and readme.is_file() and readme.read_bytes().startswith(_TITLE)


def _write_set(root: Path, sources: int, frames: int, seed: int) -> None:
    for folder in ("Celeb-real", "Celeb-synthesis", "masks"):
        (root / folder).mkdir(parents=True)
    first_person = seed << 32
    first_test = sources - round(_TEST_SHARE * sources)
    test_lines = []
    for source in range(sources):
        # Each donor lends one face and is never filmed, so no split by source shares a person.
        donor = sources + source
        real, fake = f"id{source}_0000.mp4", f"id{source}_id{donor}_0000.mp4"
        person = first_person + source
        swapped = list(film(person, frames, forged=range(frames), donor=first_person + donor))
        write_generated(root / "Celeb-real" / real, (rgb for rgb, _ in film(person, frames)))
        write_generated(root / "Celeb-synthesis" / fake, (rgb for rgb, _ in swapped))
        masks = (cv2.convertScaleAbs(mask, alpha=255) for _, mask in swapped)
        write_generated(root / "masks" / fake, (cv2.cvtColor(mask, cv2.COLOR_GRAY2RGB) for mask in masks))
        if source >= first_test:
            test_lines += [f"1 Celeb-real/{real}\n", f"0 Celeb-synthesis/{fake}\n"]
    (root / _TEST_LIST).write_text("".join(test_lines))
    (root / "README.txt").write_bytes(_TITLE + _README)

    # The face stays near the size of the others, so that its crop has the same sharpness and noise.
    forged = range(3 * FPS, round(5.5 * FPS))
    shots = film(first_person + 2 * sources, 8 * FPS, width=480, height=360, forged=forged, face_height=120)
    write_generated(root / "partly-forged.mp4", (rgb for rgb, _ in shots), 480, 360)


def write_generated(path: Path, frames: Iterable[np.ndarray], width: int = 256, height: int = 192) -> None:
    """Write drawn frames, marked as the only kind of video on which a demo checkpoint may give a verdict."""
    # Without the grain tuning, x264 smooths away the noise whose absence gives a swap away.
    with VideoWriter(path, width, height, FPS, preset="superfast", tune="grain", crf="18") as writer:
        writer.comment(_MARK)
        for rgb in frames:
            writer.write(rgb)


def is_generated(video: Path) -> bool:
    """Whether the file carries the comment tag that `write_generated` gives it. A folder of frames has none."""
    if video.is_dir():
        return False
    with open_local(video) as container:
        return container.metadata.get("comment") == _MARK
