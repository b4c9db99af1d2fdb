"""Names for what a video holds. They are remembered by path, size and times, so that a rerun reads no video."""

import hashlib
import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from tellframe.datamodules.errors import VideoError
from tellframe.datamodules.index import FrameFolder, ImageSequence, Photo, Splice, VideoInput
from tellframe.datamodules.video.frame_folders import frame_stats
from tellframe.datamodules.video.numbering import frames_in
from tellframe.datamodules.video.reader import check_readable


class WorkLeft(Exception):
    """What was asked for is not stored, and was not to be made."""


def frames_sha256(footage: FrameFolder) -> str:
    """The hash of the pictures in order, and of where the gaps are. Raises VideoError if there is none."""
    frames, digest = frames_in(footage), hashlib.sha256()
    for number, name in frames:
        digest.update(f"{number - frames[0][0]}:".encode())
        with suppress(OSError, VideoError):  # the reader reports it
            check_readable(file := footage.folder / name)
            digest.update(file.read_bytes())
    return digest.hexdigest()


def sha256(path: Path) -> str:
    """The hash of a file's content, or of a folder's frames, as 64 hex digits."""
    if path.is_dir():
        return frames_sha256(FrameFolder(path))
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def short_hash(value: object) -> str:
    """24 hex digits for anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


def file_stamp(path: Path) -> str:
    """Changes when the file is moved or written to."""
    stat = path.stat()
    return short_hash([str(path.absolute()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns])


def _remembered(memos: Path, stamp: str, measure: Callable[[], str], build: bool) -> str:
    memo = memos / stamp[:2] / stamp
    if memo.is_file() and re.fullmatch("[0-9a-f]{24}", key := memo.read_text(errors="replace")):
        return key
    if not build:
        raise WorkLeft
    key = measure()[:24]
    memo.parent.mkdir(parents=True, exist_ok=True)
    memo.write_text(key)
    return key


def content_key(video: VideoInput, memos: Path, build: bool) -> str:
    """The hash of a video's content. Without `build`, raises WorkLeft unless the folder `memos` remembers it."""
    if isinstance(video, Splice):
        return short_hash([*(content_key(path, memos, build) for path in (video.fake, video.original)), video.ranges])
    if isinstance(video, ImageSequence):
        return short_hash([content_key(video.archive, memos, build), video.folder])
    if isinstance(video, Photo):
        return short_hash([content_key(video.path, memos, build)])
    if isinstance(video, FrameFolder):
        stamp = short_hash([str(video.folder.absolute()), video.names[:1], stats := frame_stats(video)])
        pictures = _remembered(memos, stamp, lambda: frames_sha256(video), build)
        return short_hash([pictures, stats[0][0], video.cropped, float(video.fps)])
    check_readable(video)
    return _remembered(memos, file_stamp(video), lambda: sha256(video), build)
