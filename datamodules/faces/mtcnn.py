"""MTCNN in two parts: P-Net and R-Net scan a whole frame, and O-Net alone follows a known face.

The networks are facenet-pytorch's. Its `detect` is not used: it resizes each candidate with a slow pooling,
and fails on tiny images and on batches with differing face counts.
"""

from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import cv2
import numpy as np
import torch
from facenet_pytorch import ONet, PNet, RNet
from torchvision.ops import box_iou, nms

from tellframe.datamodules.faces.geometry import box_side
from tellframe.datamodules.video.frame import Frame, affine, sample

_CELL_PX = 12  # P-Net judges squares of this size, two pixels apart
_SCAN_FACE_PX = 20  # a scan shrinks the frame until the smallest wanted face is this large
_LEVEL_RATIO = 0.66
_MAX_CANDIDATES = 256
_THRESHOLD = 0.7
_WELL_LIT = 80  # mean grey level
_BLACK = 3  # the highest grey level of a black bar, after compression
_TILTS = (0, -20, 20)  # degrees
_MIRRORED_MARKS = [1, 0, 2, 4, 3]

Crop = Callable[[np.ndarray, tuple[int, int]], np.ndarray]  # `Frame.crop`, or what works like it


class Sighting(NamedTuple):
    """One face in one frame, with O-Net's confidence from 0 to 1."""

    points: np.ndarray  # (7, 2), as in `geometry`
    confidence: float
    patch: np.ndarray  # (48, 48, 3), what O-Net saw


@cache
def networks() -> torch.nn.ModuleDict:
    """`pnet`, `rnet` and `onet`, with facenet-pytorch's weights."""
    with torch.random.fork_rng(devices=[]):
        stages = torch.nn.ModuleDict({"pnet": PNet(False), "rnet": RNet(False), "onet": ONet(False)})
    for name, stage in stages.items():
        # torch's safe loader refuses their old format. They are part of the installed package, as its code is.
        with (files("facenet_pytorch") / "data" / f"{name}.pt").open("rb") as file:
            stage.load_state_dict(torch.load(file, weights_only=False))
    return stages.eval().to(memory_format=torch.channels_last)


def _pixels(images: np.ndarray) -> torch.Tensor:
    return (torch.from_numpy(images).permute(0, 3, 1, 2) - 127.5) / 128  # (N, 3, H, W), channels last


def _without_bars(image: np.ndarray) -> np.ndarray:
    """The part inside any black bars, which would pass for dim light and have the faces brightened to white."""
    x, y, width, height = cv2.boundingRect((cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) > _BLACK).view(np.uint8))
    return image[y : y + height, x : x + width] if width else image


def _brighten(image: np.ndarray, metered: np.ndarray | None = None) -> np.ndarray:
    """MTCNN loses faces in dim light, and dark faces first. The light is measured in `metered`, or else all over."""
    gain = _WELL_LIT / (sum(cv2.mean(image if metered is None else metered)) / 3 + 1)
    return cv2.convertScaleAbs(image, alpha=min(gain, 6)) if gain > 1 else image


def _square(box: np.ndarray, size: int) -> np.ndarray:
    """The matrix from a patch of `size` pixels to the square around `box`."""
    side = max(float(box_side(box)), 1.0)
    return affine(side / size, side / size, *(box[0] + box[1] - side) / 2)


def _propose(image: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
    """P-Net over a pyramid: (N, 4) boxes and their scores."""
    boxes, scores = [torch.zeros(0, 4)], [torch.zeros(0)]
    sides, level, scale = np.array(image.shape[1::-1]), image, _CELL_PX / _SCAN_FACE_PX
    while (size := (sides * scale).round().astype(int)).min() >= 0.75 * _CELL_PX:
        level = cv2.resize(level, size.tolist(), interpolation=cv2.INTER_LINEAR)
        # The border lets a face that fills the picture be found.
        offsets, odds = networks()["pnet"](_pixels(cv2.copyMakeBorder(level, 2, 2, 2, 2, cv2.BORDER_REPLICATE)[None]))
        y, x = torch.where(odds[0, 1] > _THRESHOLD)
        cells = 2 * torch.stack([x, y, x, y], dim=1) + torch.tensor([0, 0, _CELL_PX, _CELL_PX]) - 2
        boxes.append((cells + _CELL_PX * offsets[0, :, y, x].T) / scale)
        scores.append(odds[0, 1, y, x])
        scale *= _LEVEL_RATIO
    return torch.cat(boxes), torch.cat(scores)


@torch.inference_mode()
def scan(frame: Frame, min_face_px: float, known: list[np.ndarray]) -> list[np.ndarray]:
    """Rough boxes, each (2, 2), of the faces in a frame other than the `known` ones."""
    shrink = min_face_px / _SCAN_FACE_PX
    size = max(int(frame.width / shrink), 1), max(int(frame.height / shrink), 1)
    image = frame.crop(affine(shrink, shrink), size)
    left, top = (frame.bounds[0] / shrink).astype(int)
    image = _brighten(image, _without_bars(image[top : size[1] - top, left : size[0] - left]))
    boxes, scores = _propose(image)
    for points in known:
        new = box_iou(boxes, torch.from_numpy(points[:2].reshape(1, 4) / shrink).float())[:, 0] < 0.3
        boxes, scores = boxes[new], scores[new]
    boxes = boxes[nms(boxes, scores, 0.5)[:_MAX_CANDIDATES]]
    if not len(boxes):
        return []
    squares = np.stack([_square(box, 24) for box in boxes.numpy().reshape(-1, 2, 2)])
    offsets, odds = networks()["rnet"](_pixels(np.stack([sample(image, square, (24, 24)) for square in squares])))
    unit = offsets.numpy().reshape(-1, 2, 2) + np.array([[0], [1]])
    found = (squares[:, None, :2, 2] + 24 * squares[:, :1, :1] * unit) * shrink
    order = nms(torch.from_numpy(found).float().flatten(1), odds[:, 1], 0.4)
    return [found[i] for i in order if odds[i, 1] > _THRESHOLD]


@torch.inference_mode()
def refine(frame: Frame, box: np.ndarray) -> Sighting:
    """Look for a face in and around `box`, with O-Net at the frame's full resolution."""
    square = _square(box, 48)
    patch = _brighten(frame.crop(square, (48, 48)))
    offsets, marks, odds = (output[0].numpy() for output in networks()["onet"](_pixels(patch[None])))
    unit = np.concatenate([offsets.reshape(2, 2) + np.array([[0], [1]]), marks.reshape(2, 5).T])
    return Sighting(square[:2, 2] + 48 * square[0, 0] * unit, float(odds[1]), patch)


@torch.inference_mode()
def agreement(crop: Crop, box: np.ndarray, share: float) -> float:
    """How well 12 views of the middle `share` of `box` agree that it is a face: 1 at best.

    The views are tilted, mirrored, in colour and in grey. The result is O-Net's mean confidence in them, less twice
    the mean scatter of its landmarks, as a share of the box's side.
    """
    tilts = np.stack([cv2.getRotationMatrix2D((24, 24), tilt, share) for tilt in _TILTS])
    views = []
    for tilt in tilts:
        patch = _brighten(crop(_square(box, 48) @ np.vstack([tilt, [0, 0, 1]]), (48, 48)))
        grey = cv2.cvtColor(cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        views += [patch, patch[:, ::-1], grey, grey[:, ::-1]]
    _, marks, odds = (output.numpy() for output in networks()["onet"](_pixels(np.stack(views))))
    marks = marks.reshape(-1, 2, 5) - 0.5  # (views, x and y, landmarks), from the centre
    marks[1::2] = marks[1::2, :, _MIRRORED_MARKS] * [[-1], [1]]
    marks = tilts[:, :, :2].repeat(4, axis=0) @ marks
    return float(odds[:, 1].mean() - 2 * np.linalg.norm(marks - marks.mean(axis=0), axis=1).mean())
