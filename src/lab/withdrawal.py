"""Removes a person from a folder: from its database, and from the tables that `study analyze` wrote there."""

from pathlib import Path

from tellframe.analysis.tables import read_csv, write_csv
from tellframe.datamodules.errors import TellframeError
from tellframe.files import replacing
from tellframe.lab import people
from tellframe.lab.database import Database


def _strike_out(table: Path, person: str) -> None:
    try:
        rows = read_csv(table)
        others = [list(row.values()) for row in rows if row["person"] != person]
    except KeyError, ValueError:
        raise TellframeError(f"{table} was saved in another form. Delete or move it, then withdraw again.") from None
    if len(others) < len(rows):
        with replacing(table) as draft:
            write_csv(draft, list(rows[0]), others)
        print(f"Took their rows out of {table}")


def withdraw(database: Database, typed: str) -> None:
    """Erase the person with this ID for good, and print what is left for the researcher to do."""
    (person,) = people.named(database, [typed])
    if database.command == "study":  # first, so that the command can be run again if it fails
        for name in ("responses", "participants"):
            for table in sorted(database.folder.glob(f"results*/{name}.csv")):
                _strike_out(table, person)
    others = people.erase(database, person)
    again = "analyze" if database.command == "study" else "export"
    print(f"Deleted the data of {person!r}. Backups still hold it, and earlier results still count it: {again} again.")
    for other in others:
        print(f"{other!r} is still there. Withdraw that ID too if it is the same person.")
