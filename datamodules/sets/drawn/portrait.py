"""Draws a head and shoulders. The middle of the face is (0, 0), y points down, and the face is 1 high."""

from functools import lru_cache

import cv2
import numpy as np

from tellframe.datamodules.sets.drawn.looks import Look
from tellframe.datamodules.sets.drawn.painting import Sheet, crescent, ellipse, rounded, symmetric

ORIGIN = (1.0, 0.75)  # of the face, from the picture's top left corner
_EXTENT = (2.0, 1.9)
_EYE_Y = -0.075
_SHADE = (0.62, 0.52, 0.5)  # shadows on skin are redder than the skin
_WHITE = (255, 250, 244)


@lru_cache(maxsize=48)
def portrait(look: Look, scale: int, eyes: float, mouth: float) -> np.ndarray:
    """Premultiplied uint8 RGBA, with a face `scale` pixels high. `eyes` and `mouth` open from 0 to 1."""
    sheet = _still_parts(look, scale).copy()
    for side in (-1, 1):
        _eye(sheet, look, side, eyes)
    _mouth(sheet, look, mouth)
    return cv2.convertScaleAbs(sheet.pixels)


@lru_cache(maxsize=8)
def inner_face(look: Look, scale: int) -> np.ndarray:
    """A feathered uint8 mask from the brows to the chin, aligned with the portrait."""
    sheet, w = _blank(scale), look.width
    outline = symmetric([(0.82 * w, -0.29), (0.9 * w, 0.02), (0.8 * look.jaw * w, 0.32), (0.1, 0.46)])
    sheet.fill(outline, _WHITE, blur=0.018)
    return cv2.convertScaleAbs(sheet.pixels[..., 3])


def _blank(scale: int) -> Sheet:
    pixels = np.zeros((round(_EXTENT[1] * scale), round(_EXTENT[0] * scale), 4), np.float32)
    return Sheet(pixels, scale, (ORIGIN[0] * scale, ORIGIN[1] * scale))


@lru_cache(maxsize=8)
def _still_parts(look: Look, scale: int) -> Sheet:
    sheet = _blank(scale)
    w, out, length = look.width, look.width + look.hair_volume, look.hair_length
    if length:
        behind = symmetric([(0.3, -0.6), (out + 0.03, -0.25), (out + 0.08, length), (0.2, length + 0.04)])
        sheet.fill(behind, np.multiply(look.hair, 0.72))
    _body(sheet, look)
    head = symmetric([(0.8 * w, -0.55), (1.02 * w, -0.2), (w, 0.1), (look.jaw * w, 0.37), (0.11, 0.52)])
    _skin(sheet, look, head)
    _nose(sheet, look)
    _hair(sheet, look, head)
    return sheet


def _body(sheet: Sheet, look: Look) -> None:
    torso = symmetric([(0.22, 0.58), (0.4, 0.7), (0.84, 0.78), (0.92, 1.1), (0.92, 1.6)])
    sheet.fill(torso, look.shirt)
    for side in (-1, 1):
        sleeve = ellipse(side * 0.63, 1.2, 0.016, 0.22)
        sheet.fill(sleeve, np.multiply(look.shirt, 0.72), blur=0.008)
    sheet.fill(ellipse(0, 0.66, 0.27, 0.21), np.multiply(look.shirt, 0.72), within=torso)
    neck = symmetric([(0.19, 0.2), (0.18, 0.52), (0.24, 0.68), (0.12, 0.83)])
    sheet.fill(neck, np.multiply(look.skin, (0.92, 0.89, 0.87)))
    shadow = np.multiply(look.skin, _SHADE)
    sheet.fill(ellipse(0, 0.42, 0.26, 0.17), shadow, opacity=0.75, blur=0.03, within=neck)


def _skin(sheet: Sheet, look: Look, head: np.ndarray) -> None:
    face, w = look.features, look.width
    shadow, glow = np.multiply(look.skin, _SHADE), np.minimum(np.add(look.skin, 30), 255)
    for side in (-1, 1):
        sheet.fill(ellipse(side * w, 0.02, 0.05, 0.1), np.multiply(look.skin, (0.92, 0.85, 0.83)))
        sheet.fill(ellipse(side * (w + 0.008), 0.02, 0.02, 0.055), shadow, opacity=0.6, blur=0.008)
    sheet.fill(head, np.multiply(look.skin, (0.8, 0.73, 0.7)))
    sheet.fill(head * (0.88, 0.95) + (0.025 * look.light, 0), look.skin, blur=0.045, within=head)
    sheet.fill(ellipse(0.04 * look.light, -0.29, 0.17, 0.06), glow, opacity=0.5, blur=0.04)
    sheet.fill(ellipse(0, 0.42, 0.06, 0.025), glow, opacity=0.35, blur=0.02)
    for side in (-1, 1):
        x = side * face.eye_x
        sheet.fill(ellipse(x * 0.95, _EYE_Y - 0.015, 0.105, 0.058), shadow, opacity=0.6, blur=0.025)
        sheet.fill(ellipse(x * 1.1, 0.04, 0.08, 0.04), glow, opacity=0.45, blur=0.025)
        blush = np.multiply(look.skin, (0.98, 0.72, 0.72))
        sheet.fill(ellipse(side * 0.23, 0.13, 0.075, 0.055), blush, opacity=0.35, blur=0.035, within=head)
        fold = rounded([(0.085, 0.12), (0.16, 0.19), (0.19, 0.29), (0.145, 0.2)]) * (side, 1)
        sheet.fill(fold, shadow, opacity=0.35, blur=0.012)
        y, weight = face.brow_y, face.brow_weight
        brow = [(-0.1, weight / 2), (-0.1, -weight / 2), (0.04, -weight), (0.125, 0.024), (0.04, -0.002)]
        sheet.fill(rounded(brow) * (side, 1) + (x, y), np.multiply(look.hair, 0.6), blur=0.004)
    # A fixed grid keeps the same blemishes in the same places at every scale.
    specks = np.random.default_rng(face.texture_seed).normal(1, 0.016, (120, 128)).astype(np.float32)
    grain = cv2.resize(specks, sheet.pixels.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    # It stops at the collar, since the bottom row is repeated down the frame and would turn into stripes.
    collar = round((ORIGIN[1] + 0.8) * sheet.scale)
    sheet.pixels[:collar, :, :3] *= grain[:collar, :, None]


def _nose(sheet: Sheet, look: Look) -> None:
    y, w = look.features.nose_y, look.features.nose_width
    shadow = np.multiply(look.skin, _SHADE)
    sheet.fill(ellipse(0, y + 0.008, w * 1.05, 0.03), shadow, opacity=0.8, blur=0.012)
    for side in (-1, 1):
        flank = rounded([(0.04, -0.1), (0.065, -0.08), (0.055, 0.03), (w + 0.02, y), (0.035, y - 0.04)])
        sheet.fill(flank * (side, 1), shadow, opacity=0.4 - 0.15 * side * look.light, blur=0.014)
        sheet.fill(ellipse(side * w * 0.66, y - 0.012, 0.024, 0.02), look.skin, opacity=0.7, blur=0.005)
        sheet.fill(ellipse(side * w * 0.52, y + 0.008, 0.018, 0.009), shadow * 0.45, blur=0.005)
    sheet.fill(ellipse(0, y - 0.02, 0.032, 0.03), look.skin, blur=0.008)
    sheet.fill(ellipse(0, y - 0.09, 0.015, 0.085), _WHITE, opacity=0.25, blur=0.012)


def _hair(sheet: Sheet, look: Look, head: np.ndarray) -> None:
    w, part = look.width, look.parting
    out, top = w + look.hair_volume, -0.58 - look.hair_volume
    end = 0.8 * look.hair_length
    for side in (-1, 1):
        edge = [(0.7 * out, top + 0.02), (out + 0.02, -0.34), (out if end else w + 0.02, end - 0.04)]
        edge += [(w - 0.02, end + 0.02), (w - 0.015, -0.18), (0.72 * w, -0.34 - 0.2 * side * part)]
        crown = [(part, -0.43), (part - side * 0.07, -0.45), (part - side * 0.14, top)]
        lock = rounded(np.concatenate([np.multiply(edge, (side, 1)), crown]))
        sheet.fill(lock + np.array((0, 0.02)), (50, 28, 20), opacity=0.35, blur=0.015, within=head)
        sheet.fill(lock, look.hair)
        sheen = np.multiply(look.hair, 1.2) + 22
        for drop in (0.0, 0.045, 0.09):
            x, y = side * (w - 0.6 * drop), top + 0.07 + drop
            strand = rounded([(part, y + 0.02), (0.75 * x, y), (1.08 * x, -0.24), (0.72 * x, y + 0.025)])
            sheet.fill(strand, sheen, opacity=0.45, blur=0.006, within=lock)


def _eye(sheet: Sheet, look: Look, side: int, openness: float) -> None:
    face = look.features
    x, w, lower = side * face.eye_x, face.eye_width, 0.6 * face.eye_height
    upper = lower - openness * (lower + face.eye_height)
    if openness:
        opening, y = crescent(x, _EYE_Y, w, upper, lower), _EYE_Y - 0.009
        sheet.fill(opening, (232, 224, 218))
        sheet.fill(ellipse(x, y, 0.036, 0.036), face.iris, within=opening)
        sheet.fill(ellipse(x, y, 0.017, 0.017), (14, 12, 14), within=opening)
        sheet.fill(ellipse(x + 0.012, y - 0.011, 0.006, 0.006), _WHITE, opacity=0.9, within=opening)
    sheet.fill(crescent(x, _EYE_Y, w * 1.1, upper - 0.013, upper + 0.002), (40, 26, 24))


def _mouth(sheet: Sheet, look: Look, openness: float) -> None:
    face = look.features
    y, w = face.nose_y + 0.125, face.mouth_width * (1 - 0.08 * openness)
    upper = face.smile * (1 - 0.4 * openness)
    lower = face.smile + 0.005 + 0.04 * openness
    lips = np.multiply(look.skin, (0.85, 0.56, 0.6))
    sheet.fill(crescent(0, y, w, upper, lower + 1.3 * face.lip), lips, blur=0.004)
    sheet.fill(crescent(0, y, w, upper - face.lip, upper), lips * 0.85, blur=0.003)
    opening = crescent(0, y, w, upper, lower)
    sheet.fill(opening, (70, 28, 32))
    teeth = crescent(0, y, 0.75 * w, upper, upper + 0.028)
    sheet.fill(teeth, (238, 232, 224), opacity=min(1, 2 * openness), within=opening)
