"""Data frames to and from the lab's databases, files and terminal. What people typed stays text in each."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from tellframe.analysis.tables import write_csv
from tellframe.lab.database import Database


def query(database: Database, statement: str, *values: object) -> pd.DataFrame:
    """The rows of a SELECT. Its columns are there even if it has no rows."""
    with database.transaction() as connection:
        cursor = connection.execute(statement, values)
        return pd.DataFrame(map(tuple, cursor.fetchall()), columns=[column[0] for column in cursor.description])


def cells(table: pd.DataFrame) -> Iterator[tuple[object, ...]]:
    """Its rows, with None where a value is missing."""
    return table.astype(object).where(table.notna(), None).itertuples(index=False)


def write_tables(folder: Path, **tables: pd.DataFrame) -> None:
    """Each as NAME.csv."""
    for name, table in tables.items():
        write_csv(folder / f"{name}.csv", list(table), cells(table))


def _shown(cell: object) -> str:
    if isinstance(cell, str):
        return cell if cell.isprintable() else repr(cell)  # a terminal would obey an ID's control characters
    return "" if cell is None else f"{cell:.4g}" if isinstance(cell, float) else str(cell)


def as_text(table: pd.DataFrame) -> str:
    """In columns, for a terminal."""
    return pd.DataFrame([map(_shown, row) for row in cells(table)], columns=table.columns).to_string(index=False)
