"""Finding, storing and reading faces, beside the ways in which that is usually done."""

import importlib.util
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import av
import cv2
import numpy as np
import torch
from facenet_pytorch import MTCNN
from facenet_pytorch.models import mtcnn as facenet

from benchmarks.timing import DEVICE, Row, cpu_seconds, ratios
from tellframe.datamodules.clips.selection import calm_clip
from tellframe.datamodules.faces.crops import read_crops
from tellframe.datamodules.faces.entry import StoreEntry
from tellframe.datamodules.faces.flow import motion
from tellframe.datamodules.faces.geometry import box_iou, box_side
from tellframe.datamodules.faces.mtcnn import networks
from tellframe.datamodules.faces.settings import FaceSettings
from tellframe.datamodules.faces.store import FaceStore, Job
from tellframe.datamodules.video.reader import VideoReader

SETTINGS = FaceSettings()


def decode(video: Path) -> Iterator[av.VideoFrame]:
    """Plain PyAV on one thread, as the baselines read."""
    with av.open(str(video)) as container:
        container.streams.video[0].thread_count = 1
        yield from container.decode(video=0)


def decode_seconds(video: Path) -> float:
    """CPU seconds to decode every frame, and do nothing with it."""
    return cpu_seconds(lambda: sum(1 for _ in decode(video)))


@cache
def stock_mtcnn() -> MTCNN:
    """facenet-pytorch's own detector, looking for faces as small as we do.

    It is handed our copies of its networks, as torch refuses its way of loading.
    """
    nets = networks()
    with patch.multiple(facenet, PNet=lambda: nets["pnet"], RNet=lambda: nets["rnet"], ONet=lambda: nets["onet"]):
        return MTCNN(min_face_size=SETTINGS.min_face_px).eval()


def plain_crop(rgb: np.ndarray, box: np.ndarray) -> np.ndarray:
    """An unaligned crop around a (2, 2) box, with our size and margin."""
    centre, half = box.mean(axis=0), box_side(box) * (1 + SETTINGS.margin) / 2
    (left, top), (right, bottom) = (centre - half).clip(0).astype(int), (centre + half).astype(int)
    return cv2.resize(rgb[top:bottom, left:right], (SETTINGS.size, SETTINGS.size))


def plain_faces(frame: av.VideoFrame) -> list[tuple[np.ndarray, float, np.ndarray]]:
    """Box, confidence and crop of each face that facenet-pytorch's MTCNN finds."""
    rgb = frame.to_ndarray(format="rgb24")
    boxes, odds = stock_mtcnn().detect(rgb)
    found = [] if boxes is None else zip(boxes.astype(float).reshape(-1, 2, 2), odds, strict=True)
    return [(box, confidence, plain_crop(rgb, box)) for box, confidence in found]


def _every_frame(video: Path, entry: StoreEntry, scratch: Path, every: int) -> tuple[float, list[float]]:
    """The baseline's seconds, and for each clear face that it finds, the IoU of our nearest box (0 if none)."""
    seconds, overlaps, tracks = [], [], entry.tracks
    for index, frame in enumerate(decode(video)):
        if index % every == 0:
            found: list[np.ndarray] = []

            def work(frame: av.VideoFrame = frame, found: list[np.ndarray] = found) -> None:
                for box, confidence, crop in plain_faces(frame):
                    cv2.imwrite(str(scratch / "face.png"), crop)
                    found += [box] * bool(confidence > 0.95 and box_side(box) >= SETTINGS.min_face_px)

            seconds.append(cpu_seconds(work))
            ours = [points for track in tracks for points in track.points[track.frames == index]]
            overlaps += [max((box_iou(box, points) for points in ours), default=0.0) for box in found]
    return decode_seconds(video) + float(np.mean(seconds)) * entry.frames, overlaps


def _thirty_two_frames(video: Path, frames: int, scratch: Path) -> None:
    import dlib

    detector, wanted = dlib.get_frontal_face_detector(), set(np.linspace(0, frames - 1, 32).astype(int))
    for index, frame in enumerate(decode(video)):
        if index in wanted:
            rgb = frame.to_ndarray(format="rgb24")
            for face in detector(rgb, 1):
                box = np.array([[face.left(), face.top()], [face.right(), face.bottom()]])
                cv2.imwrite(str(scratch / "face.png"), plain_crop(rgb, box))


def prepare(videos: list[Path], scratch: Path, every: int) -> Iterator[Row]:
    """Rows for finding faces. The baseline is timed on one frame in `every`, and scaled up."""
    FaceStore(scratch / "warm", SETTINGS).add(Job(videos[0]))
    plain_faces(next(decode(videos[0])))
    full, hog, limit, kept, overlaps = [], [], [], [], []
    for number, video in enumerate(videos):
        add = partial(FaceStore(scratch / f"store{number}", SETTINGS).add, Job(video))
        ours, entry = cpu_seconds(add), add().entry
        theirs, found = _every_frame(video, entry, scratch, every)
        full.append(theirs / ours)
        overlaps += found
        kept.append(sum(len(track.frames) for track in entry.tracks) / 32)
        if importlib.util.find_spec("dlib"):
            hog.append(cpu_seconds(partial(_thirty_two_frames, video, entry.frames, scratch)) / ours)
        if min(entry.width, entry.height) == 1080:
            limit.append(ours / decode_seconds(video))
        print(f"  {video.name}: {1e3 * ours / entry.frames:.1f} ms a frame, against {1e3 * theirs / entry.frames:.0f}")

    (mean, words), iou, lost = ratios(full), np.mean(overlaps), sum(overlap < 0.3 for overlap in overlaps)
    words += f"; IoU {iou:.2f}; {lost} of {len(overlaps)} faces lost"
    target = "25x, box IoU 0.85, nobody lost"
    yield Row(
        "`prepare`",
        "decode, MTCNN down to 40 px and a PNG, every frame",
        target,
        words,
        mean >= 25 and iou >= 0.85 and not lost,
    )
    row = partial(Row, "`prepare`", "decode all, then dlib HOG and a PNG for 32 frames", "2x, with 10x the frames")
    if hog:
        (mean, words), (more, _) = ratios(hog), ratios(kept)
        yield row(f"{words}, with {more:.0f}x the frames", mean >= 2 and more >= 10)
    else:
        yield row("dlib is not installed", None)
    row = partial(Row, "`prepare` at 1080p", "decoding alone", "at most 2x its time")
    yield row(ratios(limit)[1], ratios(limit)[0] <= 2) if limit else row("no 1080p video was given", None)


def _plain_motion(greys: np.ndarray) -> np.ndarray:
    def window(image: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(image, (0, 0), 2.5)

    moves, before = [], cv2.GaussianBlur(greys[0], (0, 0), 1)
    for grey in greys[1:]:
        after = cv2.GaussianBlur(grey, (0, 0), 1)
        (dy, dx), dt = np.gradient((before + after) / 2), after - before
        xx, xy, yy, xt, yt = (
            window(dx * dx) + 1e-4,
            window(dx * dy),
            window(dy * dy) + 1e-4,
            window(dx * dt),
            window(dy * dt),
        )
        moves.append(np.sqrt((((xy * yt - yy * xt) ** 2 + (xy * xt - xx * yt) ** 2) / (xx * yy - xy * xy) ** 2).mean()))
        before = after
    return np.array(moves)


def flow(video: Path, scratch: Path) -> Iterator[Row]:
    """The row for measuring motion and choosing a clip, on the video's first track."""
    track = FaceStore(scratch / "warm", SETTINGS).add(Job(video)).entry.tracks[0]
    crops = read_crops(track.folder, range(len(track.frames)))
    greys = torch.nn.functional.adaptive_avg_pool2d(crops[:, 1] / 255, 64)
    whole = [range(len(greys) - 1)]

    def batched() -> range:
        return calm_clip(motion(greys.to(DEVICE)).cpu().numpy(), whole, 40, 0.5)

    ratio = cpu_seconds(lambda: calm_clip(_plain_motion(greys.numpy()), whole, 40, 0.5), 5) / cpu_seconds(batched, 5)
    yield Row("Flow and selection", "dense Lucas-Kanade, frame by frame, in OpenCV", "2x", f"{ratio:.1f}x", ratio >= 2)


def store(videos: list[Path], scratch: Path, checkpoint: Path) -> Iterator[Row]:
    """The row for the store's size, speed of reading, and effect on the checkpoint's scores."""
    from tellframe.inference.checkpoint import load_checkpoint

    loaded = load_checkpoint(checkpoint)
    smaller, faster, shifts = [], [], []
    for number, video in enumerate(videos):
        faces = loaded.recipe.faces
        track = FaceStore(scratch / f"store{number}", faces).add(Job(video)).entry.tracks[0]
        rows, files = range(min(len(track.frames), 80)), []
        for frame in VideoReader(video):
            for row in np.flatnonzero(track.frames[rows] == frame.index):
                files.append(scratch / f"{row}.png")
                cv2.imwrite(str(files[-1]), frame.crop(track.matrices[row], (faces.size,) * 2, cubic=True))
            if len(files) == len(rows):
                break

        def from_png(files: list[Path] = files) -> torch.Tensor:
            return torch.from_numpy(np.stack([cv2.imread(str(file)) for file in files])).permute(0, 3, 1, 2)

        from_store = partial(read_crops, track.folder, rows)
        stored_bytes = sum(file.stat().st_size for file in track.folder.iterdir())
        smaller.append(np.mean([file.stat().st_size for file in files]) * len(track.frames) / stored_bytes)
        faster.append(cpu_seconds(from_png, 3) / cpu_seconds(from_store, 3))
        with torch.inference_mode():
            length = max(loaded.network.window, 8)
            clips = [
                loaded.recipe.view(read()[:: loaded.recipe.frame_step][:length] / 255)
                for read in (from_png, from_store)
            ]
            shifts.append(abs(np.diff(loaded.calibration.probability(loaded.network(torch.stack(clips)).numpy()))[0]))
    (size, size_words), (speed, speed_words) = ratios(smaller), ratios(faster)
    words = f"{size_words} smaller; {speed_words} faster; `p_fake` within {max(shifts):.3f}"
    yield Row(
        "Store",
        "PNG crops",
        "4x smaller, 2x faster to read, scores within 0.01",
        words,
        size >= 4 and speed >= 2 and max(shifts) <= 0.01,
    )
