"""Reads the CSV list of videos that a person has typed, or saved from a spreadsheet."""

import logging
import os
import re
import unicodedata
from pathlib import Path

from tellframe.datamodules.errors import DatasetError
from tellframe.datamodules.index import Segments, Video
from tellframe.datamodules.sets.lineage import BY_USER
from tellframe.datamodules.sets.sheet import Sheet, in_row, label_in, read_sheet

log = logging.getLogger(__name__)

_COLUMNS = {
    "path": ("file", "filename", "filepath", "video", "videopath"),
    "label": (),
    "split": ("set", "subset", "partition"),
    "group": ("groupid", "source", "sourcevideo", "sourceid"),
    "segments": ("segment",),
    "method": (),
    "people": ("person",),
    "original": (),
    "mask": (),
}
_SPLITS = {"": None, "train": "train", "val": "val", "test": "test"}
_SPLITS |= {"training": "train", "valid": "val", "validation": "val", "dev": "val", "testing": "test"}
_NOTHING = ("-", "\N{EN DASH}", "\N{EM DASH}", "n/a", "#n/a", "na", "nan", "none", "null", "[]")
_TIME = r"((?:\d+:){0,2}(?:\d+(?:[.,]\d+)?|\.\d+))\s*s?"
_SEGMENT = re.compile(rf"{_TIME}\s*(?:[-\N{{EN DASH}}\N{{EM DASH}}]|to)\s*{_TIME}")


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


def _reads_as_segments(cell: str) -> bool:
    try:
        return bool(_segments(cell.lower()))
    except ValueError:
        return False


def _check_for_spills(file: Path, sheet: Sheet) -> None:
    """An unquoted separator in `segments` puts the rest of the cell in the next column.

    What could be such a rest is let through only where another row shows that the column does hold such values.
    """
    place = sheet.places.get("segments", len(sheet.header))
    if place + 1 >= len(sheet.header):
        return
    pairs = {number: (cells[place], cells[place + 1]) for number, cells in sheet.rows.items() if cells[place + 1]}
    suspects = {
        number: f"{cell}{sheet.separator}{rest}"
        for number, (cell, rest) in pairs.items()
        if _reads_as_segments(cell)
        and (_reads_as_segments(rest) or _reads_as_segments(f"{cell}{sheet.separator}{rest}"))
    }

    def shape(cell: str) -> str:
        return re.sub(r"\d+", "0", cell)

    usual = {shape(rest) for number, (_, rest) in pairs.items() if number not in suspects}
    for number, whole in suspects.items():
        if shape(rest := pairs[number][1]) not in usual:
            raise DatasetError(
                f"Row {number} of {file}: {rest!r} is in the column {sheet.header[place + 1]!r}, and looks like the "
                f'rest of the segments {whole!r}. If it is, put quotes around them, as in "1.5-3; 10-12". '
                "If it is not, make segments the last column."
            )


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _as_key(name: str) -> str:
    """A group or a person, whatever the letter case, the kind of space, and the way that accents are stored."""
    return " ".join(_composed(name).casefold().split())


class _Disk:
    """Finds files whichever way their accents are stored: macOS writes é as two characters, and others as one."""

    def __init__(self) -> None:
        self._names: dict[Path, dict[str, Path]] = {}

    def find(self, path: Path) -> Path:
        if str(path).isascii() or path.exists():
            return path
        folder = self.find(path.parent)
        if folder not in self._names:
            self._names[folder] = {_composed(child.name): child for child in sorted(folder.glob("*"))}
        if (folder / path.name).exists():
            return folder / path.name
        return self._names[folder].get(_composed(path.name), folder / _composed(path.name))


def _path(root: Path, cell: str) -> Path:
    if "\ufffd" in cell or "\0" in cell:
        raise ValueError(f"the path {cell!r} has garbled letters. Type it again, and save the file as 'CSV UTF-8'")
    path = Path(cell.replace("\\", "/"))
    return Path(os.path.normpath(path.expanduser() if path.parts[:1] == ("~",) else root / path))


def _video(cells: dict[str, str], others: dict[str, str], root: Path, disk: _Disk) -> Video:
    row = {name: "" if cell.lower() in _NOTHING else cell for name, cell in cells.items()}
    if not row["path"]:
        raise ValueError("there is no path")
    label = label_in(cells["label"])
    if row["split"].lower() not in _SPLITS:
        raise ValueError(f"the split {row['split']!r} is not known. Write train, val or test, or leave it empty")
    segments = _segments(row["segments"].lower())
    if segments and not label:
        raise ValueError("segments are forged stretches, and this video is labelled real")
    path = disk.find(_path(root, row["path"]))
    original, mask = (
        disk.find(_path(root, row[name])) if row[name] and label else None for name in ("original", "mask")
    )

    def name_of(file: Path) -> str:
        return (file.relative_to(root) if file.is_relative_to(root) else file).as_posix()

    return Video(
        name_of(path),
        path,
        label,
        _as_key(row["group"]) or name_of(original or path),
        _SPLITS[row["split"].lower()],
        row["method"],
        original,
        mask,
        present=path.is_file() or path.is_dir(),
        segments=segments,
        people=tuple(_as_key(name) for name in re.split("[;,|]", row["people"]) if name.strip()),
        corpus=BY_USER if row["group"] else None,
        columns=others,
    )


def read_manifest(file: Path, root: Path) -> list[Video]:
    """Relative paths start at `root`. A row that is repeated counts once."""
    videos: dict[Path, tuple[int, Video]] = {}
    root = Path(os.path.normpath(root.absolute()))
    sheet, disk = read_sheet(file, _COLUMNS, required=("path", "label")), _Disk()
    notes = [f"{heading!r} is read as {name}" for heading, name in sheet.renamed.items() if name != "path"]
    if sheet.unused:
        notes.append(f"only metrics are broken down by {', '.join(map(repr, sheet.unused))}")
    if notes:
        log.warning(f"Columns of {file}: {'; '.join(notes)}. The known ones are {', '.join(_COLUMNS)}.")
    _check_for_spills(file, sheet)
    for number, cells in sheet:
        with in_row(file, number):
            video = _video(cells, sheet.others(number), root, disk)
        first, known = videos.setdefault(video.path, (number, video))
        if known != video:
            raise DatasetError(f"Rows {first} and {number} of {file} say different things about {video.name}.")
    if not videos:
        raise DatasetError(f"{file} has a header and lists no video.")
    return [video for _, video in videos.values()]
