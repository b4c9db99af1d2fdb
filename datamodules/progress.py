"""Progress through frames and through lists of videos, on standard error."""

import sys
from collections.abc import Iterable

from tqdm import tqdm


def _bar(title: str, unit: str, items: Iterable | None = None, total: int | None = None) -> tqdm:
    every_s = 0.2 if sys.stderr.isatty() else 10
    return tqdm(items, title, total, unit=unit, leave=False, delay=max(every_s, 1), mininterval=every_s)


def frame_progress(title: str, total: int | None = None) -> tqdm:
    """Short work shows nothing, and a log file gets a line now and then."""
    return _bar(title, " frames", total=total)


def listing_progress[Item](videos: Iterable[Item], what: str) -> Iterable[Item]:
    """The same items, which are counted in that way as they are taken."""
    return _bar(f"Reading {what}", " videos", videos)
