"""Reads a CSV table, whatever its separator, its header's spelling, and the titles and blank rows around it."""

import csv
import io
import itertools
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from tellframe.datamodules.errors import DatasetError

MAX_BYTES = 256 * 2**20
_HEADER_WITHIN_ROWS = 50
_END = "\uffff"  # a last line of our own: a quote that is left open swallows it, with every row after the quote

Columns = Mapping[str, Collection[str]]  # each column's name, and other names for it


def _plain(name: str) -> str:
    return re.sub(r"\(.*\)|[\W_]", "", name).lower()


def _rows(file: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(f"{text}\n{_END}"), delimiter=separator, skipinitialspace=True)
    try:
        for number, cells in enumerate(reader, 1):
            if cells == [_END]:
                return
            if cells and cells[-1].endswith(_END):
                raise DatasetError(f"Row {number} of {file} opens a quote that is never closed.")
            yield number, [cell.strip().strip("\ufeff\u200b") for cell in cells]
    except csv.Error as error:
        raise DatasetError(f"{file} cannot be read at line {reader.line_num}: {error}. Is a quote left open?") from None


def _body(
    file: Path, rows: Iterator[tuple[int, list[str]]], header: list[str], places: dict[str, int | None]
) -> Iterator[tuple[int, dict[str, str]]]:
    first = header[next(place for place in places.values() if place is not None)]
    for number, cells in rows:
        filled = [cell for cell in cells if cell]
        if not filled or filled[0].startswith("# ") or (first in cells and cells == header):
            continue
        if any(cells[len(header) :]):
            raise DatasetError(
                f"Row {number} of {file} has more cells than the header. Put quotes around a cell that holds the "
                "separator."
            )
        cells += [""] * (len(header) - len(cells))
        yield number, {name: "" if place is None else cells[place] for name, place in places.items()}


def read_sheet(file: Path, columns: Columns, required: Collection[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's number as a spreadsheet shows it, and its cells. Those of an absent column are empty."""
    if not file.is_file():
        raise DatasetError(f"There is no file at {file}.")
    if file.stat().st_size > MAX_BYTES:
        raise DatasetError(f"{file} is past the limit of {MAX_BYTES >> 20} MB for a list.")
    text = file.read_text("utf-8-sig", "replace")
    for separator in ",;\t| ":
        rows = _rows(file, text, separator)
        for _, header in itertools.islice(rows, _HEADER_WITHIN_ROWS):
            names = [_plain(cell) for cell in header]
            places = {
                column: next((names.index(name) for name in (_plain(column), *others) if name in names), None)
                for column, others in columns.items()
            }
            if all(places[column] is not None for column in required):
                if twice := [c for c, place in places.items() if place is not None and names.count(names[place]) > 1]:
                    raise DatasetError(f"{file} has two columns called {twice[0]}. Rename or remove one.")
                return _body(file, rows, header, places)
    raise DatasetError(
        f"{file} has no header row that names the columns {' and '.join(required)}. It must be a CSV file in UTF-8: "
        "in a spreadsheet, save it as 'CSV UTF-8'."
    )
