"""Reads a CSV table, whatever its separator, its header's spelling, and the titles and blank rows around it."""

import csv
import io
import itertools
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from tellframe.datamodules.errors import DatasetError
from tellframe.datamodules.sets.listing import read_text

MAX_BYTES = 256 * 2**20
_HEADER_WITHIN_ROWS = 50
_END = "\uffff"  # a last line of our own: a quote that is left open swallows it, with every row after the quote

_LABELS: dict[str | float, int] = {"real": 0, "fake": 1, 0: 0, 1: 1}

Columns = Mapping[str, Collection[str]]  # each column's name, and other names for it


@dataclass(frozen=True)
class Sheet:
    """Iterate to get each row's number, as a spreadsheet shows it, and its cells by column."""

    separator: str
    header: list[str]  # as it was typed
    places: dict[str, int]  # in the header, of each known column that is there
    columns: Columns
    rows: dict[int, list[str]]  # by number; each is as long as the header, or has empty cells past it

    def __iter__(self) -> Iterator[tuple[int, dict[str, str]]]:
        absent = dict.fromkeys(self.columns, "")
        for number, cells in self.rows.items():
            yield number, absent | {name: cells[place] for name, place in self.places.items()}

    def others(self, number: int) -> dict[str, str]:
        """A row's cells under the headings that name no known column."""
        known, cells = self.places.values(), self.rows[number]
        return {heading: cells[place] for place, heading in enumerate(self.header) if heading and place not in known}

    @property
    def renamed(self) -> dict[str, str]:
        """The headings that are other names for a column, and that column."""
        headings = {self.header[place]: name for name, place in self.places.items()}
        return {heading: name for heading, name in headings.items() if _plain(heading) != _plain(name)}

    @property
    def unused(self) -> list[str]:
        """The headings that name no known column, and the columns that are filled in but have no heading."""
        return [
            heading or f"column {place + 1}"
            for place, heading in enumerate(self.header)
            if place not in self.places.values() and (heading or any(cells[place] for cells in self.rows.values()))
        ]


def _plain(name: str) -> str:
    return re.sub(r"\(.*\)|[\W_]", "", name).lower()


def label_in(cell: str) -> int:
    """1 for fake and 0 for real, written as a word or a number. Raises ValueError for anything else."""
    word: str | float = unicodedata.normalize("NFKC", cell).lower()
    with suppress(ValueError):  # a spreadsheet may write 1 as 1,00
        word = float(str(word).replace(",", "."))
    if word not in _LABELS:
        raise ValueError(f"the label {cell!r} is not known. Write real or fake (or 0 for real, 1 for fake)")
    return _LABELS[word]


@contextmanager
def in_row(file: Path, number: int) -> Iterator[None]:
    """A ValueError in the block becomes an error that names the row."""
    try:
        yield
    except ValueError as error:
        raise DatasetError(f"Row {number} of {file}: {error}.") from None


def _rows(file: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(f"{text}\n{_END}", newline=None), delimiter=separator, skipinitialspace=True)
    try:
        for number, cells in enumerate(reader, 1):
            if cells == [_END]:
                return
            if cells and cells[-1].endswith(_END):
                raise DatasetError(f"Row {number} of {file} opens a quote that is never closed.")
            yield number, [cell.strip().strip("\ufeff\u200b") for cell in cells]
    except csv.Error as error:
        raise DatasetError(f"{file} cannot be read at line {reader.line_num}: {error}. Is a quote left open?") from None


def _body(file: Path, rows: Iterator[tuple[int, list[str]]], header: list[str]) -> Iterator[tuple[int, list[str]]]:
    for number, cells in rows:
        filled = [cell for cell in cells if cell]
        if not filled or filled[0].startswith(("# ", "```")) or cells == header:
            continue
        if any(cells[len(header) :]):
            raise DatasetError(
                f"Row {number} of {file} has more cells than the header. Put quotes around a cell that holds the "
                "separator."
            )
        yield number, cells + [""] * (len(header) - len(cells))


def read_sheet(file: Path, columns: Columns, required: Collection[str]) -> Sheet:
    """The table below the first row that names all `required` columns. The cells of an absent column are empty."""
    if not file.is_file():
        raise DatasetError(f"There is no file at {file}.")
    if file.stat().st_size > MAX_BYTES:
        raise DatasetError(f"{file} is past the limit of {MAX_BYTES >> 20} MB for a list.")
    text = read_text(file)
    for separator in ",;\t| ":
        rows = _rows(file, text, separator)
        for _, header in itertools.islice(rows, _HEADER_WITHIN_ROWS):
            names = [_plain(cell) for cell in header]
            places = {
                column: names.index(found[0])
                for column, others in columns.items()
                if (found := [name for name in (_plain(column), *others) if name in names])
            }
            if all(column in places for column in required):
                if twice := [column for column, place in places.items() if names.count(names[place]) > 1]:
                    raise DatasetError(f"{file} has two columns called {twice[0]}. Rename or remove one.")
                return Sheet(separator, header, places, columns, dict(_body(file, rows, header)))
    raise DatasetError(
        f"{file} has no header row that names the columns {' and '.join(required)}. It must be a CSV file: "
        "in a spreadsheet, save it as 'CSV UTF-8'."
    )
