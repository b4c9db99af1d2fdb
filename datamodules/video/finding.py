"""Finds the videos in a folder."""

import os
from pathlib import Path

SUFFIXES = frozenset(
    {".3gp", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf"}
    | {".ogv", ".ts", ".webm", ".wmv"}
)


def find_videos(folder: Path) -> list[Path]:
    """Every video below `folder`, in a fixed order, without hidden files such as macOS's `._name.mp4`."""
    found, walked = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        walked.add(os.path.realpath(parent))  # a link back up the tree would list each video many times
        folders[:] = [n for n in folders if not n.startswith(".") and os.path.realpath(f"{parent}/{n}") not in walked]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(path for path in found if path.suffix.lower() in SUFFIXES)
