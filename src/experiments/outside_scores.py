"""Another tool's scores, from a table with the columns `video` and `p_fake`, and the videos that it means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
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


def match_names(theirs: Iterable[str], ours: Collection[str]) -> dict[str, list[str]]:
    """For each of `theirs`, those of `ours` that it could mean: itself, or else paths with the same ending."""
    whole, ending_in = defaultdict[_Parts, list[str]](list), defaultdict[_Parts, list[str]](list)
    for name in ours:
        whole[parts := _parts(name)].append(name)
        for tail in _tails(parts):
            ending_in[tail].append(name)

    def meant(name: str) -> list[str]:
        parts = _parts(name)
        return whole.get(parts) or ending_in.get(parts) or next(filter(None, map(whole.get, _tails(parts))), [])

    found = {name: [name] if name in ours else meant(name) for name in theirs}
    # A video that the table names exactly is not also meant by a looser name.
    return {name: [one for one in some if one == name or one not in found] for name, some in found.items()}
