"""Finds the videos in a folder: by name in a published data set, and by content in a user's own folder."""

import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import av

from tellframe.analysis.report.records import RESULT, read_record
from tellframe.analysis.report.wording import printable
from tellframe.datamodules.errors import VideoError
from tellframe.datamodules.index import PHOTO_SUFFIXES
from tellframe.datamodules.progress import listing_progress
from tellframe.datamodules.video.numbering import pictures_among, series_among
from tellframe.datamodules.video.reader import main_stream, open_local

log = logging.getLogger(__name__)

SUFFIXES = frozenset(
    {".3gp", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf"}
    | {".ogv", ".ts", ".webm", ".wmv"}
)
# What lies beside videos in bulk. FFmpeg would turn these down too, but takes far longer over each.
_OTHER_SIGNATURES = (b"\xff\xd8\xff", b"\x89PNG", b"\x93NUMPY", b"PK\x03\x04")
BESIDE_FRAMES = ("landmarks", "masks")
_Y4M = b"YUV4MPEG2"  # the one format that may start as text does, with no zero byte
_HEAD_BYTES = 1024
_EXAMPLES = 5
_NOT_A_VIDEO, _CLOSED = "not a video", "cannot be opened"

PassedOver = defaultdict[str, list[Path]]  # files and folders, by the reason


def _never(_: Path) -> bool:
    return False


def _is_series(names: list[str]) -> bool:
    """Beside a video, numbered pictures are its thumbnails."""
    beside_video = any(name[name.rfind(".") :].lower() in SUFFIXES and name[0] != "." for name in names)
    return not beside_video and bool(series_among(pictures_among(names)))


def _walk(folder: Path, passed_over: PassedOver, frames: Callable[[Path], bool] | None = None) -> Iterator[Path]:
    """Every file but hidden ones, such as macOS's `._name.mp4`, and those of our own report pages.

    A folder of numbered pictures that `frames` accepts comes in place of its files.
    """
    walked = set()
    steps = os.walk(folder, onerror=lambda error: passed_over[_CLOSED].append(Path(error.filename)), followlinks=True)
    for parent, folders, names in steps:
        if RESULT in names and read_record(Path(parent)):
            passed_over["a page of a tellframe report"].append(Path(parent))
            folders.clear()
            continue
        passed_over["hidden"] += [Path(parent, name) for name in (*folders, *names) if name.startswith(".")]
        walked.add(os.path.realpath(parent))  # a link back up the tree would list each video many times
        folders[:] = [n for n in folders if not n.startswith(".") and os.path.realpath(f"{parent}/{n}") not in walked]
        is_video = frames and _is_series(names) and frames(Path(parent))
        if is_video or (frames and "frames" in folders):
            passed_over["masks and landmarks of frames"] += [Path(parent, n) for n in folders if n in BESIDE_FRAMES]
            folders[:] = [name for name in folders if name not in BESIDE_FRAMES]
        yield from [Path(parent)] if is_video else (Path(parent, name) for name in names if not name.startswith("."))


def _named_as_video(path: Path, photos: bool = False) -> bool:
    return (suffix := path.suffix.lower()) in SUFFIXES or (photos and suffix in PHOTO_SUFFIXES)


def _why_no_video(path: Path) -> str:
    """Empty if the reader finds moving pictures in the file."""
    try:
        if not path.is_file():  # reading a pipe would wait for ever
            return _CLOSED
        with path.open("rb", buffering=0) as file:
            head = file.read(_HEAD_BYTES)
        is_text = b"\0" not in head and not head.startswith(_Y4M)
        if is_text or head.startswith(_OTHER_SIGNATURES):
            return _NOT_A_VIDEO
        with open_local(path) as container:
            pictures = (packet for packet in container.demux(main_stream(container)) if packet.size)
            return "" if len(list(islice(pictures, 2))) == 2 else "a still picture"
    except VideoError, av.FFmpegError:
        return _NOT_A_VIDEO
    except OSError:
        return _CLOSED


def find_videos(folder: Path, photos: bool = False) -> list[Path]:
    """The files below `folder` that are named as videos, or as `photos`, in a fixed order. None of them is opened."""
    return sorted(path for path in _walk(folder, defaultdict(list)) if _named_as_video(path, photos))


def scan_folder(
    folder: Path,
    photos: bool = False,
    also: Callable[[Path], bool] = _never,
    frames: Callable[[Path], bool] | None = None,
) -> list[Path]:
    """Every video below `folder`, whatever its name, in a fixed order. What is passed over is logged as a warning.

    A file that is named as a video counts unopened, so that a broken one gets an error of its own. With `photos`,
    so does one that is named as a photograph. `also` admits more files, and `frames` says which folders of numbered
    pictures are videos.
    """
    passed_over: PassedOver = defaultdict(list)
    videos: list[Path] = []
    for path in listing_progress(_walk(folder, passed_over, frames), printable(str(folder))):
        reason = "" if _named_as_video(path, photos) or path.is_dir() or also(path) else _why_no_video(path)
        (passed_over[reason] if reason else videos).append(path)
    for reason, paths in sorted(passed_over.items()):
        if paths:
            # Hidden videos matter more than .DS_Store, and files without a suffix more than notes.txt.
            paths.sort(key=lambda path: (not _named_as_video(path), bool(path.suffix), str(path)))
            names = ", ".join(str(path.relative_to(folder)) for path in paths[:_EXAMPLES])
            more = f" and {len(paths) - _EXAMPLES} more" if len(paths) > _EXAMPLES else ""
            log.warning(printable(f"Passed over in {folder} ({reason}): {names}{more}"))
    return sorted(videos)
