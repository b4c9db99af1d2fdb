"""Writes a study's tables and plot."""

from pathlib import Path

import pandas as pd

from tellframe.analysis import viewers
from tellframe.analysis.viewer_plot import plot_rates
from tellframe.datamodules.errors import TellframeError
from tellframe.keeping import save_folder
from tellframe.lab.database import Database
from tellframe.lab.design import Design, Study
from tellframe.lab.people import decliners
from tellframe.lab.tables import as_text, query, write_tables
from tellframe.web.text import folded


def _repeaters(trials: pd.DataFrame) -> set[str]:
    """Those who had been shown videos under another spelling of their ID, as release 0.1.0 allowed."""
    people = trials.dropna(subset="shown_at").sort_values("shown_at", kind="stable").person.drop_duplicates()
    return set(people[people.map(folded).duplicated()])


def _statistics(design: Design, trials: pd.DataFrame, people: pd.DataFrame) -> dict[str, pd.DataFrame]:
    judged = viewers.judgements(trials, people.person[people.excluded == ""])
    unit = "person" if design.assignment == "between" else "video"
    tables = {"rates": viewers.rates(judged), "anova": viewers.anova(judged, unit)}
    if design.task == "pairs":
        return tables | {"difficulty": viewers.difficulty(judged)}
    # The paper's analysis of engagement keeps the inattentive.
    everyone = viewers.judgements(trials, people.person[people.excluded.isin(["", "one_key", "checks"])])
    return tables | {"t_tests": viewers.comparisons(judged, unit), "engagement": viewers.engagement(everyone, people)}


def _print(tables: dict[str, pd.DataFrame]) -> None:
    brief = ["condition", "duration_ms", "people", "accuracy", "hit_rate", "false_alarm_rate", "d_prime"]
    for name, table in (tables | {"rates": tables["rates"][brief].dropna(axis=1, how="all")}).items():
        if name != "difficulty":  # it has a row for each video
            print(f"\n{name}\n{'(this design, or so few responses, gives none)' if table.empty else as_text(table)}")


def analyze(database: Database, out: Path, min_answered: float) -> None:
    """Print the results, and save them in `out`, or beside it if that holds others.

    A participant counts only if they answered the share `min_answered` of their test trials.
    """
    study, trials = Study.load(database), query(database, "SELECT * FROM trials ORDER BY rowid")
    if trials.empty:
        raise TellframeError(f"Nobody has taken part in {database.folder} yet.")
    people = viewers.participants(trials, min_answered, _repeaters(trials), decliners(database))
    people = people.merge(query(database, "SELECT person, consent, consent_at, session FROM people"))
    kept, reasons = (people.excluded == "").sum(), people.excluded[people.excluded != ""].value_counts()
    heading = f"{study.design.title}: {kept} of {len(people)} participants" + ", drawn faces" * study.generated
    print(heading + "".join(f"; {count} left out for {reason}" for reason, count in reasons.items()))
    print(f"A participant must have answered {100 * min_answered:g}% of their test trials.")
    tables = _statistics(study.design, trials, people) if kept else {}

    def write(folder: Path) -> None:
        write_tables(folder, responses=trials.drop(columns=["id", "files"]), participants=people, **tables)
        if tables:
            plot_rates(tables["rates"], heading, folder / "rates.png")

    saved = save_folder(out, write)
    if not tables:
        raise TellframeError(f"No participant is left to analyse. {saved / 'participants.csv'} says why.")
    _print(tables)
    if saved != out:
        print(f"\n{out} holds other results, and stays as it is.", end="")
    print(f"\nThe tables and the plot are in {saved}")
