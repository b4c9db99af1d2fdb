"""Writes a study's tables and plot."""

from pathlib import Path

import pandas as pd

from tellframe.analysis import viewers
from tellframe.analysis.tables import write_csv
from tellframe.analysis.viewer_plot import plot_rates
from tellframe.datamodules.errors import TellframeError
from tellframe.lab.database import Database
from tellframe.lab.design import Study


def _write(out: Path, **tables: pd.DataFrame) -> None:
    for name, table in tables.items():
        cells = table.astype(object).where(table.notna(), None)
        write_csv(out / f"{name}.csv", list(table), cells.itertuples(index=False))


def analyze(database: Database, out: Path) -> None:
    study = Study.load(database)
    trials = pd.DataFrame([dict(row) for row in database.run("SELECT * FROM trials ORDER BY rowid")])
    if trials.empty:
        raise TellframeError(f"Nobody has taken part in {database.folder} yet.")
    people = viewers.participants(trials)
    out.mkdir(parents=True, exist_ok=True)
    _write(out, responses=trials.drop(columns=["id", "files"]), participants=people)
    kept, reasons = people.person[people.excluded == ""], people.excluded[people.excluded != ""].value_counts()
    heading = f"{study.design.title}: {len(kept)} of {len(people)} participants" + ", drawn faces" * study.generated
    print(heading + "".join(f"; {count} left out for {reason}" for reason, count in reasons.items()))
    if kept.empty:
        raise TellframeError(f"No participant is left to analyse. {out / 'participants.csv'} says why.")

    judged, unit = viewers.judgements(trials, kept), "person" if study.design.assignment == "between" else "video"
    rates = viewers.rates(judged)
    tables = {"anova": viewers.anova(judged, unit)}
    if study.design.task == "pairs":
        _write(out, difficulty=viewers.difficulty(judged))
    else:
        # The paper's analysis of engagement keeps the inattentive.
        everyone = viewers.judgements(trials, people.person[people.excluded != "unfinished"])
        tables |= {"t_tests": viewers.comparisons(judged, unit), "engagement": viewers.engagement(everyone, people)}
    _write(out, rates=rates, **tables)
    plot_rates(rates, heading, out / "rates.png")
    brief = rates[["condition", "duration_ms", "people", "hit_rate", "false_alarm_rate", "d_prime"]]
    for name, table in {"rates": brief.dropna(axis=1, how="all"), **tables}.items():
        text = table.to_string(index=False, float_format="{:.4g}".format, na_rep="")
        print(f"\n{name}\n{'(this design, or so few responses, gives none)' if table.empty else text}")
    print(f"\nThe tables and the plot are in {out}")
