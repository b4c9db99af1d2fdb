"""Things in front of a face that are no forgery. Each draws on an RGBA layer, in place."""

import string

import cv2
import numpy as np

from tellframe.datamodules.forgeries import pixels
from tellframe.datamodules.forgeries.kinds import Face
from tellframe.datamodules.forgeries.regions import face_axes

_FONTS = (cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX, cv2.FONT_HERSHEY_TRIPLEX)
_LETTERS = list(string.ascii_lowercase * 2 + string.ascii_uppercase + " " * 16)


def _point(place: complex) -> tuple[int, int]:
    return round(place.real), round(place.imag)


def _write(layer: np.ndarray, at: tuple[int, int], letters: int, colour: list[int], rng: np.random.Generator) -> None:
    text, font = "".join(rng.choice(_LETTERS, letters)), int(rng.choice(_FONTS))
    size = rng.uniform(0.5, 1.3) * len(layer) / 256
    for dx, dy in ((-1, -1), (-1, 1), (1, -1), (2, 2)):
        cv2.putText(layer, text, (at[0] + dx, at[1] + dy), font, size, (0, 0, 0, 255), 2, cv2.LINE_AA)
    cv2.putText(layer, text, at, font, size, (*colour, 255), 2, cv2.LINE_AA)


def _subtitle(layer: np.ndarray, face: Face, rng: np.random.Generator) -> None:
    side = len(layer)
    line = round(side * rng.uniform(0.65, 0.95))
    if rng.random() < 0.3:
        layer[max(line - side // 9, 0) : line + side // 24, :, 3] = rng.integers(100, 256)
    _write(layer, (round(side * rng.uniform(-0.2, 0.3)), line), 24, [255, 255, int(rng.choice([0, 255]))], rng)


def _logo(layer: np.ndarray, face: Face, rng: np.random.Generator) -> None:
    side = len(layer)
    x, y = (side * rng.uniform(0, 0.9, 2)).astype(int).tolist()
    width, height = (side * rng.uniform(0.1, 0.3, 2)).astype(int).tolist()
    layer[y : y + height, x : x + width] = rng.integers(0, 256, 4)
    _write(layer, (x, y + height * 3 // 4), 3, rng.integers(0, 256, 3).tolist(), rng)


def _hand(layer: np.ndarray, face: Face, rng: np.random.Generator) -> None:
    eyes, down = (complex(axis[0]) for axis in face_axes(face.landmarks))
    x, y = np.clip(_point(eyes + down * (0.55 + 0.4j)), 0, len(layer) - 1)
    skin = face.frames[0, y, x] * rng.uniform(0.8, 1.1)
    reach = down * np.exp(1j * rng.uniform(-1.3, 1.3))
    tips, width = eyes + down * 0.7 + reach * rng.uniform(0.2, 0.9), max(round(abs(down) * 0.27), 3)
    for finger in range(rng.integers(2, 5)):
        tip = tips + reach * (0.27j * (finger - 1.5) + rng.uniform(0, 0.2))
        for shade in (0.65, 0.85, 1.0):  # darker toward its edges
            colour, thickness = (*(skin * shade).tolist(), 255), max(round(width * (2.3 - 2 * shade)), 1)
            cv2.line(layer, _point(tip), _point(tip + 3 * reach), colour, thickness, cv2.LINE_AA)


def _glasses(layer: np.ndarray, face: Face, rng: np.random.Generator) -> None:
    left, right = (complex(*point) for point in face.landmarks[0, :2])
    across = right - left
    axes = _point(abs(across) * (0.43 + 1j * rng.uniform(0.22, 0.38)))
    colour, width = rng.integers(0, 90, 3).tolist(), max(round(rng.uniform(1, 5) * len(layer) / 256), 1)
    tint = int(rng.choice([20, 60, 220]))
    for eye, outward in ((left, -across), (right, across)):
        cv2.ellipse(layer, _point(eye), axes, 0, 0, 360, (*(c * tint // 255 for c in colour), tint), -1)
        cv2.ellipse(layer, _point(eye), axes, 0, 0, 360, (*colour, 255), width, cv2.LINE_AA)
        for start, stop in ((0.43, 0.7), (-0.43, -0.5)):
            cv2.line(layer, _point(eye + start * outward), _point(eye + stop * outward), (*colour, 255), width)


OVERLAYS = {"subtitle": _subtitle, "logo": _logo, "hand": _hand, "glasses": _glasses}


def overlay(name: str, face: Face, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The frames with the thing in front, and how far it hides each pixel, as (H, W) in 0..1."""
    layer = np.zeros((*face.frames.shape[1:3], 4), np.uint8)
    OVERLAYS[name](layer, face, rng)
    cv2.GaussianBlur(layer, (0, 0), rng.uniform(0.4, 1.0), dst=layer)
    cover = layer[..., 3].astype(np.float32) / 255
    front = np.broadcast_to(cv2.cvtColor(layer, cv2.COLOR_mRGBA2RGBA)[..., :3].copy(), face.frames.shape)
    return pixels.blend(face.frames, front, np.broadcast_to(cover, face.frames.shape[:3])), cover
