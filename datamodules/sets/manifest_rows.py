"""Reads the CSV list of videos that a person has typed, or saved from a spreadsheet."""

import os
import re
import unicodedata
from contextlib import suppress
from pathlib import Path

from tellframe.datamodules.errors import DatasetError
from tellframe.datamodules.index import Segments, Video
from tellframe.datamodules.sets.sheet import read_sheet

_COLUMNS = {
    "path": ("file", "filename", "filepath", "video", "videopath"),
    "label": (),
    "split": (),
    "group": (),
    "segments": ("segment",),
    "method": (),
    "people": ("person",),
    "original": (),
    "mask": (),
}
_LABELS: dict[str | float, int] = {"real": 0, "fake": 1, 0: 0, 1: 1}
_SPLITS = {"": None, "train": "train", "val": "val", "test": "test"}
_SPLITS |= {"training": "train", "valid": "val", "validation": "val", "dev": "val", "testing": "test"}
_NOTHING = ("-", "\N{EN DASH}", "\N{EM DASH}", "n/a", "#n/a", "na", "nan", "none", "null", "[]")
_TIME = r"((?:\d+:){0,2}(?:\d+(?:[.,]\d+)?|\.\d+))\s*s?"
_SEGMENT = re.compile(rf"{_TIME}\s*(?:[-\N{{EN DASH}}\N{{EM DASH}}]|to)\s*{_TIME}")


def _label(cell: str) -> int | None:
    word = unicodedata.normalize("NFKC", cell).lower()
    with suppress(ValueError):  # a spreadsheet may write 1 as 1,00
        return _LABELS.get(float(word.replace(",", ".")))
    return _LABELS.get(word)


def _seconds(time: str) -> float:
    return sum(float(part) * 60**power for power, part in enumerate(reversed(time.replace(",", ".").split(":"))))


def _segments(cell: str) -> Segments | None:
    if cell.startswith("["):  # as Python and JSON print them: [[1.5, 3], [4, 5]]
        cell = re.sub(r"[\[(]\s*([\d.]+)\s*,\s*([\d.]+)\s*[\])]", r"\1-\2 ", cell).strip("[]")
    segments = sorted((_seconds(start), _seconds(end)) for start, end in _SEGMENT.findall(cell))
    leftover = _SEGMENT.sub("", cell).strip(" ,;|\r\n")
    if leftover or re.search(r"\d,\d+[.,]\d|\d\.\d+,\d", cell) or any(start >= end for start, end in segments):
        raise ValueError(f"segments should be like '1.5-3; 10-12.25', in seconds and start first, not {cell!r}")
    return tuple(segments) or None


def _path(root: Path, cell: str) -> Path:
    if "\ufffd" in cell or "\0" in cell:
        raise ValueError(f"the path {cell!r} is not UTF-8 text. Save the file as 'CSV UTF-8'")
    path = Path(cell.replace("\\", "/"))
    return Path(os.path.normpath(path.expanduser() if path.parts[:1] == ("~",) else root / path))


def _video(cells: dict[str, str], root: Path) -> Video:
    row = {name: "" if cell.lower() in _NOTHING else cell for name, cell in cells.items()}
    if not row["path"]:
        raise ValueError("there is no path")
    label = _label(row["label"])
    if label is None:
        raise ValueError(f"the label {cells['label']!r} is not known. Write real or fake (or 0 for real, 1 for fake)")
    if row["split"].lower() not in _SPLITS:
        raise ValueError(f"the split {row['split']!r} is not known. Write train, val or test, or leave it empty")
    segments = _segments(row["segments"].lower())
    if segments and not label:
        raise ValueError("segments are forged stretches, and this video is labelled real")
    path = _path(root, row["path"])
    original, mask = (_path(root, row[name]) if row[name] and label else None for name in ("original", "mask"))

    def name_of(file: Path) -> str:
        return (file.relative_to(root) if file.is_relative_to(root) else file).as_posix()

    return Video(
        name_of(path),
        path,
        label,
        row["group"].casefold() or name_of(original or path),
        _SPLITS[row["split"].lower()],
        row["method"],
        original,
        mask,
        present=path.is_file(),
        segments=segments,
        people=tuple(name.strip().casefold() for name in re.split("[;,|]", row["people"]) if name.strip()),
    )


def read_manifest(file: Path, root: Path) -> list[Video]:
    """Relative paths start at `root`. A row that is repeated counts once."""
    videos: dict[Path, tuple[int, Video]] = {}
    root = Path(os.path.normpath(root.absolute()))
    for number, cells in read_sheet(file, _COLUMNS, required=("path", "label")):
        try:
            video = _video(cells, root)
        except ValueError as error:
            raise DatasetError(f"Row {number} of {file}: {error}.") from None
        first, known = videos.setdefault(video.path, (number, video))
        if known != video:
            raise DatasetError(f"Rows {first} and {number} of {file} say different things about {video.name}.")
    if not videos:
        raise DatasetError(f"{file} has a header and lists no video.")
    return [video for _, video in videos.values()]
