"""Tables as CSV, Markdown and LaTeX. Text in a cell stays text in each."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

_LATEX = {sign: f"\\{sign}" for sign in "&%$#_{}"} | {
    sign: f"\\text{name}{{}}"
    for sign, name in zip("\\~^<>|", ("backslash", "asciitilde", "asciicircum", "less", "greater", "bar"), strict=True)
}
_LATEX["\N{PLUS-MINUS SIGN}"] = r"$\pm$"


def _as_text(cell: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]], for_excel: bool = False) -> None:
    """In UTF-8. `for_excel` adds the byte-order mark without which Excel garbles names, and which trips up scripts."""
    with path.open("w", newline="", encoding="utf-8-sig" if for_excel else "utf-8", errors="backslashreplace") as file:
        csv.writer(file).writerows([header, *([_as_text(cell) for cell in row] for row in rows)])


def read_csv(path: Path) -> list[dict[str, str]]:
    """The rows that `write_csv` wrote, without its apostrophes. A spreadsheet may have saved them since."""
    with path.open(newline="", encoding="utf-8-sig") as file:
        return [
            {name: cell[1:] if cell and _as_text(cell[1:]) == cell else cell for name, cell in row.items()}
            for row in csv.DictReader(file)
        ]


def markdown_text(text: str) -> str:
    """On one line, with every sign that Markdown would act on escaped."""
    return re.sub(r"([\\`*_\[\]<>|&])", r"\\\1", " ".join(text.split()))


def markdown(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the header. Columns are padded, so that it reads well in a terminal too."""
    cells = [[markdown_text(cell) for cell in row] for row in rows]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "".join("| " + " | ".join(map(str.ljust, row, widths, strict=False)) + " |\n" for row in cells)


def latex(rows: Sequence[Sequence[str]], caption: str) -> str:
    """A table that needs the graphicx package, and looks best with booktabs. It shrinks if the line is too narrow."""

    def text(cell: str) -> str:
        return " ".join(cell.split()).translate(str.maketrans(_LATEX))

    # The braces keep a row that starts with [ or * from being read as an option of the line break before it.
    header, *body = ("{}" + " & ".join(map(text, row)) + r" \\" for row in rows)
    lines = [
        r"\begin{table}",
        r"\centering",
        "".join(rf"\providecommand{{\{rule}rule}}{{\hline}}" for rule in ("top", "mid", "bottom")),
        rf"\caption{{{text(caption)}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'c' * (len(rows[0]) - 1)}}}",
        *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
