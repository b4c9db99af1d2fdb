"""Makes a study's clips. All take one path from the video's frames, and end up alike in format, length and size."""

import logging
import math
import secrets
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from sqlite3 import Connection

import cv2
import numpy as np
from tqdm import tqdm

from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.faces.pool import fill
from tellframe.datamodules.faces.store import FaceStore, Job
from tellframe.datamodules.video.frame import Frame, affine, sample
from tellframe.datamodules.video.inputs import open_input
from tellframe.datamodules.video.rewriter import Edit
from tellframe.explain.caricature import caricature_frames
from tellframe.inference.checkpoint import Checkpoint, load_checkpoint
from tellframe.inference.scored_video import score_stored
from tellframe.inference.verdict import judge
from tellframe.lab.database import Database
from tellframe.lab.design import Design, Stimulus, Study
from tellframe.lab.face_clips import FaceClip, find_face_clips, videos_of, write_clip

log = logging.getLogger(__name__)


def _choose(data: VideoDataModule, design: Design, wanted: list[int]) -> list[list[FaceClip]]:
    """The reals and the fakes, in seeded order. Faces are looked for only until there are enough."""
    videos = sorted(videos_of(data, design.split), key=lambda video: video.name)
    videos = [videos[i] for i in np.random.default_rng(design.seed).permutation(len(videos))]
    pools = [iter([video for video in videos if video.label == label]) for label in (0, 1)]
    found: list[list[FaceClip]] = [[], []]
    longest_ms = max(design.durations_ms)
    while missing := sorted((i, label) for label in (0, 1) for i in range(len(found[label]), wanted[label])):
        taken, batch = {footage.video.group for footage in found[0] + found[1]}, []
        for _, label in missing:
            if video := next((v for v in pools[label] if not (design.one_per_source and v.group in taken)), None):
                taken.add(video.group)
                batch.append(video)
        if not batch:
            raise TellframeError(
                f"With its checks and probes the study needs {wanted[0]} reals and {wanted[1]} fakes whose face stays "
                f"in view for {longest_ms} ms. The {design.split} split gives {len(found[0])} and {len(found[1])}. "
                "Lower videos_per_class, blocks or durations_ms, or change split or one_per_source."
            )
        for footage in find_face_clips(data, batch):
            if 1000 * (footage.times_s[-1] + 1.01 * footage.times_s[1]) >= longest_ms:
                found[footage.video.label].append(footage)
            else:
                log.warning(f"Left out {footage.video.name}: its face is in view for less than {longest_ms} ms")
    return found


def _unedited(frames: Iterator[Frame]) -> Iterator[np.ndarray]:
    return (frame.rgb() for frame in frames)


def _crops(footage: FaceClip, design: Design, stored_px: int, edit: Edit = _unedited) -> list[np.ndarray]:
    """The face at the study's frame rate, for its longest duration."""
    times_s = np.arange(math.ceil(max(design.durations_ms) * design.fps / 1000)) / design.fps
    places = np.interp(times_s, footage.times_s, np.arange(len(footage.rows))).round().astype(int)
    rows, scale = footage.rows[: places[-1] + 1], affine(stored_px / design.size, stored_px / design.size)
    first = int(footage.track.frames[rows[0]])
    pictures = edit(islice(open_input(footage.video.footage), first, first + len(rows)))
    matrices = footage.track.matrices[rows] @ scale
    crops = [
        sample(rgb, matrix, (design.size,) * 2, cubic=True) for rgb, matrix in zip(pictures, matrices, strict=True)
    ]
    return [crops[place] for place in places]


def _write(crop: np.ndarray, text: str, x: float, y: float, width: float, grey: int) -> np.ndarray:
    """`x`, the baseline's `y` and `width` are shares of the crop's side."""
    side, font = len(crop), cv2.FONT_HERSHEY_SIMPLEX
    scale = width * side / cv2.getTextSize(text, font, 1, 2)[0][0]
    return cv2.putText(crop.copy(), text, (round(x * side), round(y * side)), font, scale, (grey,) * 3, 2, cv2.LINE_AA)


def _tint(crop: np.ndarray, top: float, bottom: float, right: float, colour: tuple[int, int, int]) -> np.ndarray:
    crop, side = crop.copy(), len(crop)
    region = crop[round(top * side) : round(bottom * side), : round(right * side)]
    region[:] = 0.3 * region + 0.7 * np.array(colour)
    return crop


def _badge(crop: np.ndarray) -> np.ndarray:
    return _write(_tint(crop, 0, 0.11, 0.68, (0, 175, 180)), "video modified by AI", 0.02, 0.075, 0.63, 255)


def _check(crop: np.ndarray) -> np.ndarray:
    crop = _write(_tint(crop, 0.4, 0.62, 1, (0, 0, 0)), "THIS IS AN ATTENTION CHECK,", 0.05, 0.49, 0.9, 210)
    return _write(crop, "PLEASE CLICK REAL", 0.2, 0.58, 0.6, 210)


def _probe(crop: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    crop, start, side = crop.copy(), len(crop) // 3, len(crop) // 3
    noise = rng.integers(256, size=(16, 16, 3), dtype=np.uint8)  # coarse, since fine noise would swell every file
    crop[start : start + side, start : start + side] = cv2.resize(noise, (side, side), interpolation=cv2.INTER_NEAREST)
    return crop


def _aid(footage: FaceClip, design: Design, data: VideoDataModule, checkpoint: Checkpoint | None) -> tuple[bool, Edit]:
    """Whether the aids go on this video, and what makes its caricature."""
    video, by_label = footage.video, design.aid_on == "fakes"
    if checkpoint is None or (by_label and not video.label):
        return by_label and bool(video.label), _unedited
    (stored,) = fill(FaceStore(data.store.root, checkpoint.recipe.faces), [Job(video.footage)])
    scored_video = score_stored(checkpoint, video.path, stored)
    forged = [face.number for face in judge(checkpoint, scored_video).tracks if face.verdict == "fake"]
    tracks = range(stored.entry.track_count) if by_label else forged
    return by_label or bool(forged), partial(caricature_frames, checkpoint, scored_video, tracks, alpha=design.alpha)


def _pad(files: list[Path]) -> None:
    """Bring MP4 files to one size with a `free` box, which players skip."""
    size = max(file.stat().st_size for file in files) + 8
    for file in files:
        gap = size - file.stat().st_size
        with file.open("ab") as opened:
            opened.write((gap.to_bytes(4) + b"free").ljust(gap, b"\0"))


def _check_unused(database: Database, connection: Connection) -> None:
    if connection.execute("SELECT 1 FROM trials").fetchone():
        raise TellframeError(
            f"People have taken part in {database.folder}, so it stays as it is. Prepare a new folder."
        )


def prepare(database: Database, design: Design, data: VideoDataModule) -> Study:
    """Choose the videos and write their clips. It replaces the folder's study, unless someone has started that."""

    def save(crops: list[np.ndarray]) -> str:
        name = secrets.token_hex(12)
        write_clip(database.clip_file(name), crops, design.size, design.fps)
        return name

    database.create()
    with database.transaction() as connection:
        _check_unused(database, connection)
    checkpoint = load_checkpoint(design.checkpoint) if design.checkpoint and design.needs_detector else None
    count, rng, stimuli = design.videos_per_class, np.random.default_rng(design.seed), []
    extras = design.attention_checks, design.engagement_probes
    chosen = _choose(data, design, [count + design.blocks * extra for extra in extras])
    for place, footage in tqdm([pair for pool in chosen for pair in enumerate(pool)], "Writing clips", delay=1):
        video, cut = footage.video, partial(_crops, footage, design, data.recipe.faces.size)
        stimulus, crops = Stimulus(video=video.name, label=video.label, files={}), cut()
        if place >= count:
            stimulus.kind = "probe" if video.label else "check"
            stimulus.files["unaided"] = save([_probe(crop, rng) if video.label else _check(crop) for crop in crops])
        else:
            stimulus.flagged, caricature = _aid(footage, design, data, checkpoint)
            stimulus.files = dict.fromkeys(design.conditions, save(crops))
            if stimulus.flagged and "badge" in design.conditions:
                stimulus.files["badge"] = save([_badge(crop) for crop in crops])
            if stimulus.flagged and "caricature" in design.conditions:
                stimulus.files["caricature"] = save(cut(caricature))
        stimuli.append(stimulus)

    if design.conditions != ["unaided"] and not any(stimulus.flagged for stimulus in stimuli):
        raise TellframeError(
            "The detector calls none of these videos fake, so the conditions would not differ. "
            "`tellframe detect` gives its reasons. Take another checkpoint, or set aid_on: fakes."
        )
    files = {database.clip_file(name) for stimulus in stimuli for name in stimulus.files.values()}
    _pad(list(files))
    study = Study(design=design, stimuli=stimuli, generated=data.generated)
    with database.transaction(lock=True) as connection:
        _check_unused(database, connection)
        connection.execute("DELETE FROM study")
        connection.execute("INSERT INTO study VALUES (?)", [study.model_dump_json()])
    for unused in set(database.clips.glob("*.mp4")) - files:
        unused.unlink()
    return study
