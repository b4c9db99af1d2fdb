"""Which pictures in a folder are a video's frames, and in what order. Only names are read."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import pairwise

from tellframe.datamodules.errors import VideoError
from tellframe.datamodules.index import PHOTO_SUFFIXES, FrameFolder

_DIGITS = re.compile(r"[0-9]+")


def pictures_among(names: Iterable[str]) -> list[str]:
    """Those that are named as pictures, and not hidden."""
    return [name for name in names if name[name.rfind(".") :].lower() in PHOTO_SUFFIXES and not name.startswith(".")]


def _stem(name: str) -> str:
    return name.rpartition(".")[0]


def series_among(pictures: Collection[str]) -> list[str]:
    """The pictures whose names differ only in their numbers, if they are at least half: no cover, no `0_mask.png`."""
    by_pattern = defaultdict(list)
    for name in pictures:
        by_pattern[_DIGITS.sub("0", _stem(name))].append(name)
    pattern = max(by_pattern, key=lambda p: (len(by_pattern[p]), "0" in p, -len(p), p), default="")
    return by_pattern[pattern] if "0" in pattern and 2 * len(by_pattern[pattern]) >= len(pictures) else []


def in_order(pictures: Collection[str]) -> list[tuple[int, str]]:
    """The number and name of each frame. Of several numbers in a name, the first that differs in all is the frame's.

    Pictures with no such number are stills, and get numbers with a gap between each two.
    """
    rows = sorted(([*map(int, _DIGITS.findall(_stem(name)))], name) for name in series_among(pictures))
    for (numbers, name), (others, other) in pairwise(rows):
        if numbers == others:
            raise VideoError("unreadable", f"{name} and {other} have the same number, so the order is not known")
    names = [name for _, name in rows]
    for column in zip(*(numbers for numbers, _ in rows), strict=True):
        if len(set(column)) == len(rows):
            return sorted(zip(column, names, strict=True))
    return [(2 * place, name) for place, name in enumerate(names or sorted(pictures))]


def frames_in(footage: FrameFolder) -> list[tuple[int, str]]:
    """The number and file name of each frame, in order. Raises VideoError if there is none."""
    try:
        if len(footage.names) == 1:  # one still of a folder that may hold thousands
            names = [name for name in footage.names if (footage.folder / name).exists()]
        else:
            names = os.listdir(footage.folder)  # noqa: PTH208  (no Path for each of a million frames)
    except FileNotFoundError, NotADirectoryError:
        raise VideoError("missing", "there is no such folder") from None
    except OSError as error:
        raise VideoError("unreadable", f"the folder cannot be opened ({error.strerror})") from None
    if not (frames := in_order(pictures_among(set(names).intersection(footage.names) if footage.names else names))):
        raise VideoError("empty", "the folder holds no pictures")
    return frames


def count_gaps(numbers: Iterable[int]) -> int:
    """How many frames do not follow the one before."""
    return sum(after - before > 1 for before, after in pairwise(numbers))


def longest_clip(numbers: Iterable[int]) -> int:
    """The most frames in a row."""
    lengths: dict[int, int] = defaultdict(int)
    for place, number in enumerate(numbers):
        lengths[number - place] += 1
    return max(lengths.values())
