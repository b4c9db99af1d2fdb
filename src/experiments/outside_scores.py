"""Another tool's scores, from a table with the columns `video` and `p_fake`, and the videos that it means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.sets.sheet import in_row, label_in, read_sheet

_COLUMNS = {
    "video": ("videoname", "videopath", "path", "filepath", "file", "filename", "name"),
    "p_fake": ("probfake", "fakeprob", "fakeprobability", "fakescore", "score", "prob", "probability"),
    "label": (),
}
_NO_SCORE = ("", "-", "na", "n/a", "#n/a", "nan", "none", "null")
_CONTAINERS = ("frames", "videos")
_QUALITIES = ("raw", "c23", "c40")  # a table may leave these folders out, but may not name another
_SUFFIX = re.compile(r"\.(?=\d?[a-z])[a-z\d]{2,4}$")

type _Parts = tuple[str, ...]


class Row(NamedTuple):
    """What the table says of one video."""

    p_fake: float | None
    label: int | None


def _probability(cell: str) -> float | None:
    text = unicodedata.normalize("NFKC", cell).lower()
    if text in _NO_SCORE:
        return None
    try:
        value = float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise ValueError(f"p_fake is {cell!r}, which is no number. Leave it empty for a video with no score") from None
    if not 0 <= value <= 1:
        raise ValueError(f"p_fake is {cell!r}, and must be from 0 (real) to 1 (fake). Put logits through a sigmoid")
    return value


def read_scores(file: Path) -> dict[str, Row]:
    """By the name in the table."""
    rows: dict[str, Row] = {}
    for number, cells in read_sheet(file, _COLUMNS, ("video", "p_fake")):
        with in_row(file, number):
            if not (name := re.sub(r"^'(?=[=+\-@])", "", cells["video"])):
                raise ValueError("it names no video")
            row = Row(_probability(cells["p_fake"]), label_in(cells["label"]) if cells["label"] else None)
            if rows.setdefault(name, row) != row:
                raise ValueError(f"{name} comes again with another score. Give one row a video: average its frames")
    if not rows:
        raise TellframeError(f"{file} has no row below its header.")
    return rows


def _parts(name: str) -> _Parts:
    """A path's folders and stem, without what differs between systems."""
    path = _SUFFIX.sub("", unicodedata.normalize("NFC", name).casefold())
    return tuple(part for part in re.split(r"[\\/]", path) if part not in ("", "."))


def _tails(parts: _Parts) -> list[_Parts]:
    return [parts[start:] for start in range(len(parts))]


def _loose(parts: _Parts, without: Collection[str] = ()) -> _Parts:
    """Without the folders that tell videos from their frames, or the leading zeros that a spreadsheet drops."""
    folders = (part for part in parts[:-1] if part not in _CONTAINERS and part not in without)
    return (*folders, *(re.sub(r"^0+(?=\d+$)", "", stem) for stem in parts[-1:]))


def _below_shared_folders(names: Iterable[str]) -> dict[str, _Parts]:
    """The folders that all of a data set's videos lie in depend on where its root was set."""
    parts = {name: _parts(name) for name in names}
    shared = takewhile(lambda level: len(set(level)) == 1, zip(*(one[:-1] for one in parts.values()), strict=False))
    depth = sum(1 for _ in shared) if len(parts) > 1 else 0
    return {name: one[depth:] for name, one in parts.items()}


def _same_ending(theirs: Mapping[str, _Parts], ours: Mapping[str, _Parts]) -> dict[str, list[str]]:
    whole, ending_in = defaultdict[_Parts, list[str]](list), defaultdict[_Parts, list[str]](list)
    for name, parts in ours.items():
        whole[parts].append(name)
        for tail in _tails(parts):
            ending_in[tail].append(name)
    return {
        name: whole.get(parts) or ending_in.get(parts) or next(filter(None, map(whole.get, _tails(parts))), [])
        for name, parts in theirs.items()
    }


def match_names(theirs: Iterable[str], *sets: Collection[str]) -> dict[str, list[str]]:
    """For each of `theirs`, the videos of the data `sets` that it could mean: itself, or paths with the same ending.

    Looser ways are tried in turn for the names that are left. A video that one way has picked out is taken.
    """
    ours = {name: _parts(name) for names in sets for name in names}
    found = {name: [name] if name in ours else [] for name in theirs}

    def try_endings(of_theirs: Callable[[_Parts], _Parts], of_ours: Mapping[str, _Parts]) -> None:
        taken = {videos[0] for videos in found.values() if len(videos) == 1}
        if left := {name: of_theirs(_parts(name)) for name, videos in found.items() if not videos}:
            found.update(_same_ending(left, {name: parts for name, parts in of_ours.items() if name not in taken}))

    try_endings(tuple, ours)
    try_endings(_loose, {name: _loose(parts) for name, parts in ours.items()})
    inner = {name: parts for names in sets for name, parts in _below_shared_folders(names).items()}
    try_endings(_loose, {name: _loose(parts) for name, parts in inner.items()})
    try_endings(_loose, {name: _loose(parts, _QUALITIES) for name, parts in ours.items()})
    return found
