"""Progress through a video's frames, on standard error."""

import sys

from tqdm import tqdm


def frame_progress(title: str, total: int | None = None) -> tqdm:
    """Short work shows nothing, and a log file gets a line now and then."""
    every_s = 0.2 if sys.stderr.isatty() else 10
    return tqdm(desc=title, total=total, unit=" frames", leave=False, delay=max(every_s, 1), mininterval=every_s)
