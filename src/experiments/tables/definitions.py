"""Reads configs/tables. A cell is the table's fields, then its column's, then its row's."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from importlib import resources
from typing import Any

import yaml

from tellframe.datamodules.errors import TellframeError

AVERAGE = "Average"

Settings = dict[str, Any]


@dataclass(frozen=True)
class Cell:
    """The jobs behind one figure, and the key in their metrics.json that gives it."""

    metric: str
    train: Settings
    evaluations: list[Settings]  # their results are averaged; with none, the metric is the training run's
    attention: Settings  # a run that is trained first, to lend its attention module
    profile: str | None  # a model that is counted, and not trained


@dataclass(frozen=True)
class Table:
    """A table's definition. `cells` and `published` are keyed by row and column."""

    name: str
    title: str
    rows: list[str]
    columns: list[str]
    cells: dict[tuple[str, str], Cell]
    published: dict[tuple[str, str], float]
    source: str = ""  # of the published figures
    note: str = ""
    caution: str = ""
    average: bool = False  # whether a last column holds each row's mean
    curves: str = ""  # what the columns count, if each row is also drawn as a curve
    scale: float = 100
    digits: int = 1
    spread: bool = False  # whether a cell shows its runs' standard deviation, in place of an interval

    def only(self, names: Collection[str]) -> Table:
        """Cut down to the rows in `names` if there are any, and likewise the columns."""
        rows, columns = ([name for name in side if name in names] or side for side in (self.rows, self.columns))
        cells = {(row, column): cell for (row, column), cell in self.cells.items() if row in rows and column in columns}
        return replace(self, rows=rows, columns=columns, cells=cells, average=self.average and columns == self.columns)

    def at_level(self, level: str) -> Table:
        """With detection measured over videos or over frames."""
        cells = {
            place: replace(cell, metric=re.sub("^test/(video|frame)_", f"test/{level}_", cell.metric))
            for place, cell in self.cells.items()
        }
        if cells == self.cells:
            return self
        title, note = self.title.replace("video ", f"{level} "), f"{self.note} With --level, ours are over {level}s."
        return replace(self, cells=cells, title=title, note=note.strip())


def _cell(table: dict[str, Any], column: dict[str, Any], row: dict[str, Any]) -> Cell:
    train, evaluate, attention = (
        table.get(job, {}) | column.get(job, {}) | row.get(job, {}) for job in ("train", "evaluate", "attention")
    )
    fields = table | column | row
    evaluations = [
        evaluate | ({"data.perturb.level": level} if level else {"data.perturb.kind": None})
        for level in fields.get("levels", ())
    ]
    metric = fields["metric"].format(row=row.get("key"), column=column.get("key"))
    return Cell(metric, train, evaluations or [evaluate] * bool(evaluate), attention, fields.get("profile"))


def _table(name: str, fields: dict[str, Any]) -> Table:
    rows, columns = fields["rows"], fields["columns"]
    cells = {
        (row, column): _cell(fields, columns[column], rows[row])
        for row in rows
        for column in columns
        if rows[row].get("skip") != column
    }
    headings = [*columns, AVERAGE] if fields.get("average") else list(columns)
    published = {
        (row, column): figure
        for row in rows
        if "published" in rows[row]
        for column, figure in zip(headings, rows[row]["published"], strict=True)
        if figure is not None
    }
    options = ("source", "note", "caution", "average", "curves", "scale", "digits")
    chosen = {option: fields[option] for option in options if option in fields}
    return Table(name, fields["title"], list(rows), list(columns), cells, published, **chosen)


def all_tables() -> dict[str, Table]:
    """Every table in configs/tables, by name."""
    files = sorted((resources.files("tellframe.configs") / "tables").iterdir(), key=lambda file: file.name)
    found = (yaml.safe_load(file.read_bytes()) for file in files if file.name.endswith(".yaml"))
    return {name: _table(name, fields) for part in found for name, fields in part.items() if name[0] != "_"}


def choose_tables(names: Collection[str], only: Collection[str] = ()) -> list[Table]:
    """The named tables, cut down to the rows and columns in `only`. An unknown name is an error."""
    known = all_tables()
    if unknown := [name for name in names if name not in known]:
        raise TellframeError(f"There is no table called {unknown[0]!r}. Choose from: {', '.join(known)}.")
    tables = [known[name] for name in dict.fromkeys(names)]
    headings = dict.fromkeys(heading for table in tables for heading in (*table.rows, *table.columns))
    if unknown := [name for name in only if name not in headings]:
        raise TellframeError(f"No row or column is called {unknown[0]!r}. Choose from: {'; '.join(headings)}.")
    return [table.only(only) for table in tables]
