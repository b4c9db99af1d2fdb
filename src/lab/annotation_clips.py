"""Picks the fakes to annotate (Deepfake Caricatures' supplement, section 2), and writes their clips."""

import hashlib
import json
import logging
import secrets
import unicodedata
from contextlib import suppress
from pathlib import Path

import numpy as np
from tqdm import tqdm

from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.clips.reading import each_crop
from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.index import Video
from tellframe.datamodules.sets.sheet import in_row, read_sheet
from tellframe.datamodules.video.frame import affine
from tellframe.lab.briefing import Briefing
from tellframe.lab.database import Database
from tellframe.lab.face_clips import FaceClip, find_face_clips, write_clip

log = logging.getLogger(__name__)


def _share(cell: str) -> float:
    """From 0 to 1, so a comma can only be a decimal one."""
    with suppress(ValueError):
        number = float(cell.removesuffix("%").replace(",", ".")) / (100 if cell.endswith("%") else 1)
        if 0 <= number <= 1:
            return number
    raise ValueError(f"{cell!r} is not a number from 0 to 1")


def _key(name: str) -> str:
    """Without the apostrophe that keeps a name from being a formula, and however accents and slashes are stored."""
    return unicodedata.normalize("NFC", name).lstrip("'").replace("\\", "/")


def _nearest(fakes: list[Video], table: Path, column: str, target: float) -> list[Video]:
    """The fakes that have a value in `column`, those nearest to `target` first."""
    values: dict[str, float] = {}
    for number, row in read_sheet(table, {"video": (), column: ()}, ("video", column)):
        with in_row(table, number):
            if row[column] and values.setdefault(_key(row["video"]), value := _share(row[column])) != value:
                raise ValueError(f"{row['video']} has another {column} further up")
    if not (rated := [video for video in fakes if _key(video.name) in values]):
        raise TellframeError(
            f"{table} names none of this split's fakes. Rate the training videos "
            "(`tellframe evaluate split=train`, or `split: train` in a study), or set --split."
        )
    if len(rated) < len(fakes):
        log.info(f"{table} rates {len(rated)} of this split's {len(fakes)} fakes.")
    return sorted(rated, key=lambda video: abs(values[_key(video.name)] - target))


def pick(videos: list[Video], count: int, hardest: Path | None = None, closest: Path | None = None) -> list[Video]:
    """`count` fakes from each table given, with no duplicate, or `count` at random."""
    fakes = sorted((v for v in videos if v.label), key=lambda v: hashlib.sha256(ascii(v.name).encode()).digest())
    picked = _nearest(fakes, closest, "correct_rate", 0.5)[:count] if closest else []
    if hardest:
        taken = set(picked)
        picked += [video for video in _nearest(fakes, hardest, "p_fake", 0.0) if video not in taken][:count]
    return picked or fakes[:count]


def _add(database: Database, footage: FaceClip, size: int, seconds: float) -> None:
    video, entry, track, rows = footage
    fps = max(1, round(1 / float(np.median(np.diff(footage.times_s)))))
    rows, clip = rows[: max(2, round(min(seconds * fps, len(rows))))], secrets.token_hex(12)
    write_clip(database.clip_file(clip), each_crop(track.folder, rows), size, fps)
    matrices = affine(1 / entry.width, 1 / entry.height) @ track.matrices[rows] @ affine(size, size)
    geometry = json.dumps(track.frames[rows].tolist()), json.dumps(matrices.tolist())
    facts = clip, video.name, entry.folder.name, len(rows), fps
    database.run("INSERT INTO clips VALUES (?, ?, ?, ?, ?, 0, ?, ?)", *facts, *geometry)


def _say_what_is_kept(database: Database, reused: int) -> None:
    if reused:
        log.info(f"Kept {reused} clips as they were first made. Another crop or length needs a new folder.")
    if older := database.run("SELECT count(*) FROM clips WHERE NOT chosen")[0][0]:
        log.info(f"Kept {older} older clips that are not in this list. The page drops them; their paint is exported.")


def prepare(
    database: Database, data: VideoDataModule, videos: list[Video], seconds: float, briefing: Briefing | None = None
) -> int:
    """Make `videos` the ones on the page, and return how many. With no `briefing`, the earlier one stays.

    A clip is never written again or removed: strokes refer to it.
    """
    database.create()
    known = {video: content for video, content in database.run("SELECT video, content FROM clips")}
    chosen = []
    for footage in tqdm(find_face_clips(data, videos), "Writing clips", len(videos), delay=1):
        name = footage.video.name
        if name not in known:
            _add(database, footage, data.recipe.faces.size, seconds)
        elif known[name] != footage.entry.folder.name:
            raise TellframeError(f"{database.folder} holds another video called {name}. Prepare a new folder.")
        chosen.append((name,))
    if not chosen:
        raise TellframeError("There is no fake with a face to annotate. Check data.root and --split.")
    with database.transaction() as connection:
        connection.execute("UPDATE clips SET chosen = 0")
        connection.executemany("UPDATE clips SET chosen = 1 WHERE video = ?", chosen)
        if briefing:
            connection.execute("UPDATE briefing SET json = ?", [briefing.model_dump_json()])
    _say_what_is_kept(database, sum(name in known for (name,) in chosen))
    return len(chosen)
