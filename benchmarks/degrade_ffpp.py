"""Writes FaceForensics++'s validation videos again as they might look online, for choosing between recipes.

    python benchmarks/degrade_ffpp.py ROOT OUT
    tellframe evaluate checkpoint=FILE data=ffpp data.root=OUT split=val

Real and fake alike are shrunk to 60%, darkened to 70% and encoded at CRF 30.
"""

import itertools
import shutil
import sys
from pathlib import Path

from tellframe.datamodules.sets.ffpp import METHODS, FaceForensics
from tellframe.datamodules.video.reader import VideoReader
from tellframe.datamodules.video.writer import VideoWriter

FRAMES = 90


def main(root: Path, out: Path) -> None:
    shutil.copytree(root / "splits", out / "splits", copy_function=shutil.copyfile)
    for video in FaceForensics(root=root, methods=list(METHODS)).splits["val"]:
        if video.present:
            frames = list(itertools.islice(VideoReader(video.path), FRAMES))
            size = 2 * round(0.3 * frames[0].width), 2 * round(0.3 * frames[0].height)
            (out / video.name).parent.mkdir(parents=True, exist_ok=True)
            with VideoWriter(out / video.name, *size, crf="30", preset="veryfast") as writer:
                for frame in frames:
                    writer.write((frame.rgb(size) * 0.7).astype("uint8"))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
