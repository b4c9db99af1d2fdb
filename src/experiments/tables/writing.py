"""Writes a filled table as Markdown, CSV and LaTeX, with our figures beside the published ones."""

from collections.abc import Iterator
from pathlib import Path

from tellframe.analysis.plots import curve_grid
from tellframe.analysis.tables import latex, markdown, markdown_text, read_csv, write_csv
from tellframe.experiments.tables.definitions import AVERAGE, Table
from tellframe.experiments.tables.filling import Result
from tellframe.keeping import save_results
from tellframe.sweeps.seeds import mean_and_spread

TABLE_FORMAT = 1
_FIELDS = ("row", "column", "status", "mean", "low", "high", "runs", "videos", "unscored_videos", "partial")

Results = dict[tuple[str, str], Result]


def _spread(table: Table, result: Result) -> float | None:
    return mean_and_spread(run.value * table.scale for run in result.runs)[1]


def _text(table: Table, result: Result | None) -> str:
    if result is None or result.status != "ok":
        return result.status if result else ""
    value, low, high = (None if number is None else f"{number:.{table.digits}f}" for number in result.estimate(table))
    if table.spread:
        spread = _spread(table, result)
        return str(value) if spread is None else f"{value} \N{PLUS-MINUS SIGN} {spread:.{table.digits}f}"
    return f"{value} ({low} to {high})" if low else str(value)


def _grid(table: Table, results: Results) -> list[list[str]]:
    rows = [["", *table.rows]]
    for column in [*table.columns, AVERAGE] if table.average else table.columns:
        ours = [_text(table, results.get((row, column))) for row in table.rows]
        theirs = [str(table.published.get((row, column), "")) for row in table.rows]
        rows += [[f"{column}, ours", *ours], ["Published", *theirs]] if any(theirs) else [[column, *ours]]
    runs = [
        max(len(found.runs) for (at, _), found in results.items() if at == row) for row in table.rows if table.spread
    ]
    if max(runs, default=0) > 1:
        rows.insert(1, ["Runs", *map(str, runs)])
    return [list(row) for row in zip(*rows, strict=True)]


def _span(numbers: list[int]) -> str:
    return f"{min(numbers)} to {max(numbers)}" if min(numbers) < max(numbers) else str(numbers[0])


def _notes(table: Table, results: Results, origin: str) -> Iterator[str]:
    def facts(name: str) -> list:
        return [fact for result in results.values() for fact in result.facts(name)]

    if origin and any(result.metrics for result in results.values()):
        yield origin
    several = max(len(result.runs) for result in results.values()) > 1
    if table.spread:
        yield from ["Figures are the mean \N{PLUS-MINUS SIGN} the standard deviation over runs."] * several
    elif any(result.status == "ok" and result.estimate(table).low is not None for result in results.values()):
        yield "In brackets, a 95% interval over " + ("runs and source videos." if several else "source videos.")
    if protocols := sorted(set(facts("protocol"))):
        yield f"Protocol: {' and '.join(protocols)}."
    if videos := facts("videos"):
        yield f"Each test scored {_span(videos)} videos."
    if any(unscored := facts("unscored_videos")):
        yield f"Each left out {_span(unscored)} more, which were missing or showed no usable face."
    if any(facts("partial")):
        yield "A data set was a partial copy, so ours are not figures for the whole of it."
    if any(facts("generated_data")):
        yield "Generated faces were used: ours say nothing about real footage."
    if table.published:
        yield f"Published figures are not ours. They are from {table.source}."
    yield from filter(None, (table.note, table.caution))
    for status, reason in dict.fromkeys((r.status, r.reason) for r in results.values() if r.status != "ok"):
        yield f"{status.capitalize()}: {reason}."


def _csv_rows(table: Table, results: Results) -> Iterator[tuple[object, ...]]:
    for place, result in results.items():
        numbers = result.estimate(table) if result.status == "ok" else (None,) * 3
        counts = min(result.facts("videos"), default=None), max(result.facts("unscored_videos"), default=None)
        published = table.published.get(place)
        ours = (*place, result.status, *numbers, len(result.runs), *counts, any(result.facts("partial")))
        folders = " ".join(folder.name for folder in result.metrics)
        theirs = published, None if published is None else table.source
        yield *ours, *([_spread(table, result)] if table.spread else theirs), result.reason, folders, TABLE_FORMAT


def _completes(new: Path, old: Path) -> bool:
    """Whether the new table fills in cells that the old one lacks, and has every figure of it unchanged."""
    try:
        before, after = ({(r["row"], r["column"]): r for r in read_csv(p.with_suffix(".csv"))} for p in (old, new))
        had, has = ([row for row in table.values() if row["status"] == "ok"] for table in (before, after))
    except OSError, ValueError, KeyError:  # not a table as we wrote it
        return False
    adds = len(had) < len(has) or not had
    return adds and before.keys() == after.keys() and all(row in has for row in had)


def write_table(table: Table, results: Results, origin: str, folder: Path) -> tuple[str, Path]:
    """Returns the Markdown, and the files' path without a suffix. `origin` says where our figures come from."""
    grid, notes = _grid(table, results), list(_notes(table, results, origin))
    text = f"## {markdown_text(table.title)}\n\n{markdown(grid)}\n" + "".join(f"- {markdown_text(n)}\n" for n in notes)
    curves = {
        row: {column: r.estimate(table) for (at, column), r in results.items() if at == row and r.status == "ok"}
        for row in table.rows
    }

    def write(path: Path) -> None:
        path.with_suffix(".md").write_text(text, encoding="utf-8")
        path.with_suffix(".tex").write_text(latex(grid, " ".join([f"{table.title}.", *notes])), encoding="utf-8")
        header = (*_FIELDS, *(["sd"] if table.spread else ["published", "published_in"]), "reason", "jobs", "format")
        write_csv(path.with_suffix(".csv"), header, _csv_rows(table, results))
        if table.curves and any(curves.values()):
            curve_grid(path, curves, table.curves, table.title.rpartition("(")[2].removesuffix(")"))

    return text, save_results(folder / table.name, write, _completes)
