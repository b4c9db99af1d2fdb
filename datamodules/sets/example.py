"""Two short videos to try the shipped detector on, made from the portrait that comes with Matplotlib.

It is the US Navy's portrait of Grace Hopper, in the public domain.
"""

from pathlib import Path

import numpy as np
from matplotlib import get_data_path

from tellframe.datamodules.faces.settings import FaceSettings
from tellframe.datamodules.faces.tracking import follow_faces
from tellframe.datamodules.forgeries import pixels
from tellframe.datamodules.forgeries.kinds import Face, Material, forge
from tellframe.datamodules.index import Photo
from tellframe.datamodules.video.frame import affine
from tellframe.datamodules.video.photo import PhotoReader
from tellframe.datamodules.video.writer import VideoWriter

_SIDE, _FRAMES = 384, 60


def write_examples(folder: Path | str) -> None:
    """`untouched.mp4` pans over the portrait. In `blended.mp4`, the face is forged as in training."""
    portrait = PhotoReader(Photo(Path(get_data_path(), "sample_data", "grace_hopper.jpg")))
    ((frame, faces),) = follow_faces(portrait, FaceSettings())
    (points,) = faces.values()
    corner = (points[:2].mean(axis=0) - _SIDE / 2).round()
    face = Face(frame.crop(affine(1, 1, *corner), (_SIDE, _SIDE))[None], (points[2:] - corner)[None])
    blended = forge("decoder", Material(face, np.random.default_rng(0), lambda: face)).fake
    pan = np.array([[[1, 0, 6 * np.sin(index / 12)], [0, 1, index / 10]] for index in range(_FRAMES)])
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, still in (("untouched", face.frames), ("blended", blended)):
        with VideoWriter(Path(folder, f"{name}.mp4"), _SIDE, _SIDE, crf="20", preset="veryfast") as writer:
            for rgb in pixels.warp(still, pan):
                writer.write(rgb)
