"""Puts actors in front of a camera. A frame is `background`, `paste`, `add_noise`, then maybe `forge`."""

from collections.abc import Iterator

import cv2
import numpy as np

from tellframe.datamodules.sets.drawn.actor import Actor, Point
from tellframe.datamodules.sets.drawn.painting import Sheet

FPS = 30
_NOISE = 4.0  # standard deviation, in grey levels
# Cool colours and straight edges only: warm blobs get mistaken for faces.
_WALLS = [(176, 200, 216), (180, 206, 190), (198, 192, 216), (206, 210, 212), (140, 178, 186)]


def background(seed: int, width: int, height: int) -> np.ndarray:
    """A panelled, unevenly lit wall as uint8 RGB."""
    rng = np.random.default_rng([seed, 1])
    wall = rng.choice(_WALLS) + rng.uniform(-8, 8, 3)
    sheet = Sheet(np.full((height, width, 4), (*wall, 255), np.float32), scale=height)
    for left in np.arange(rng.uniform(-0.3, 0), width / height, rng.uniform(0.3, 0.5)):
        right = left + rng.uniform(0.08, 0.25)
        panel = np.array([(left, -1), (right, -1), (right, 2), (left, 2)])
        sheet.fill(panel, rng.choice(_WALLS) * rng.uniform(0.75, 1.12), opacity=0.6, blur=0.006)
    light = np.ones((height, width))
    for cells, strength in ((3, 0.05), (64, 0.008)):
        patches = rng.normal(0, strength, (cells, cells))
        light += cv2.resize(patches, (width, height), interpolation=cv2.INTER_CUBIC)
    return cv2.convertScaleAbs(sheet.pixels[..., :3] * light[..., None])


def paste(canvas: np.ndarray, actor: Actor, time_s: float, centre: Point, face_height: float) -> None:
    """Draws the actor on the canvas, with a face `face_height` pixels high around `centre` (x, y)."""
    rgb, alpha = actor.render(time_s, (canvas.shape[1], canvas.shape[0]), centre, face_height)
    behind = cv2.multiply(canvas, cv2.merge([1 - alpha] * 3), dtype=cv2.CV_8U)
    canvas[:] = cv2.add(behind, rgb)


def add_noise(canvas: np.ndarray, rng: np.random.Generator) -> None:
    """Adds camera noise, to brightness alone, since 4:2:0 video would discard most of any in colour."""
    noise = _NOISE * rng.standard_normal(canvas.shape[:2], np.float32)
    canvas[:] = cv2.add(canvas, cv2.merge([noise] * 3), dtype=cv2.CV_8U)


def forge(
    canvas: np.ndarray, actor: Actor, donor: Actor, time_s: float, centre: Point, face_height: float
) -> np.ndarray:
    """Blends the donor's face over an actor pasted with the same arguments, and returns the mask."""
    rgb, mask = actor.render_swap(donor, time_s, (canvas.shape[1], canvas.shape[0]), centre, face_height)
    canvas[:] = cv2.blendLinear(rgb, canvas, mask, 1 - mask)
    return mask


def film(
    seed: int,
    frames: int,
    *,
    width: int = 256,
    height: int = 192,
    forged: range = range(0),
    donor: int | None = None,
    face_height: float | None = None,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yields uint8 RGB frames of `Actor(seed)` talking, each with a float32 mask that is 1 where forged.

    The frames numbered in `forged` get the face of `Actor(donor)`, by default the next seed's. The seed
    fixes the noise too, so a fake equals its source wherever the mask is 0.
    """
    actor, other = Actor(seed), Actor(seed + 1 if donor is None else donor)
    wall = background(seed, width, height)
    rng = np.random.default_rng([seed, 2])
    centre = (width * rng.uniform(0.46, 0.54), height * rng.uniform(0.45, 0.49))
    face_height = face_height or 0.6 * height
    for number in range(frames):
        canvas, time_s = wall.copy(), number / FPS
        paste(canvas, actor, time_s, centre, face_height)
        add_noise(canvas, rng)
        if number in forged:
            yield canvas, forge(canvas, actor, other, time_s, centre, face_height)
        else:
            yield canvas, np.zeros((height, width), np.float32)
