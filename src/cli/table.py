"""`tellframe table`: any checkpoints against any data sets."""

import argparse
import re
from pathlib import Path

from tellframe.datamodules.errors import TellframeError, check_choice

_EXAMPLE = """example:
  tellframe table runs/sweeps/gend shipped --data ffpp=DIR --data ffpp.quality=c40 \\
      --data 'In the wild:manifest=list.csv' protocol=frames32"""
# Settings that a table's notes leave out: it names its protocol anyway, and the others change no figure or are paths.
_UNSAID = re.compile(r"^(protocol|trainer|wandb)\b|\.(cache|workers|root|\w+_dir)=")
_OF_EVALUATE = ("split", "max_videos", "splice", "control")


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tellframe table",
        description="Score each checkpoint on each data set, skipping what is done, and write a table as Markdown,\n"
        "CSV and LaTeX. Runs that differ only in their seed share a row.",
        epilog=_EXAMPLE,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("words", nargs="*", metavar="CHECKPOINT", help="checkpoints, runs or folders of runs; and settings of evaluate")
    add(
        "--data",
        action="append",
        required=True,
        metavar="[LABEL:]NAME=PATH",
        help="a column; then LABEL.OPTION=VALUE, or NAME.OPTION=VALUE, sets an option or the split of that one alone",
    )
    add("--row", action="append", nargs="+", default=[], metavar="WORD", help="a heading, then that row's checkpoints")
    add("--metric", action="append", help="video_auc by default, or video_ap, frame_auc, ...; a table for each")
    add("--by", metavar="COLUMN", help="a column for each `method`, or for each value of a manifest's column")
    add("--out", type=Path, default=Path("runs/tables"), metavar="DIR", help="(default: runs/tables)")
    return parser.parse_intermixed_args()


def _is_setting(word: str) -> bool:
    return bool(re.match(r"[+~]*[\w.]+=", word)) and not Path(word).exists()


def _columns(arguments: list[str]) -> list[tuple[str | None, list[str]]]:
    """The label, if any, and the settings of each data set."""
    columns: dict[str, tuple[str | None, list[str]]] = {}
    for argument in arguments:
        key, _, value = argument.partition("=")
        owner = max((name for name in columns if key.startswith(f"{name}.")), key=len, default=None)
        label, _, name = key.rpartition(":")
        if owner and not label:
            option = key.removeprefix(f"{owner}.")
            columns[owner][1].append(f"{option if option in _OF_EVALUATE else f'data.{option}'}={value}")
        elif not (value and re.fullmatch(r"\w+", name)):
            raise TellframeError(
                f"--data takes NAME=PATH, as in celebdf=DIR, and then its options. It has {argument!r}."
            )
        elif (label or name) in columns:
            raise TellframeError(f"--data has {label or name} twice. Give each a label, as in 'Mine:{name}={value}'.")
        else:
            place = f"data.{'manifest' if name == 'manifest' else 'root'}={Path(value).expanduser().absolute()}"
            own = Path(value).expanduser().absolute().stem if name in ("folder", "manifest") else None
            columns[label or name] = label or own, [f"data={name}", place]
    return list(columns.values())


def main() -> None:
    """The table is written even if some cells fail; the command then ends with an error."""
    asked = _parse()
    extras = [word for words in (asked.words, *(row[1:] for row in asked.row)) for word in words if _is_setting(word)]
    named, metrics = _columns(asked.data), dict.fromkeys(asked.metric or ["video_auc"])
    # Late, so that --help does not wait for torch.
    from tellframe.analysis.metrics import NAMES
    from tellframe.experiments.tables.grid import as_table, checked_column, each_warning_once, score_grid
    from tellframe.experiments.tables.rows import table_rows
    from tellframe.experiments.tables.writing import write_table

    levels = ("video",) if asked.by else ("video", "frame")
    for metric in metrics:
        check_choice("--metric", metric, [f"{level}_{name}" for level in levels for name in NAMES])
    labelled = [[label, *(word for word in words if word not in extras)] for label, *words in asked.row]
    rows = table_rows([word for word in asked.words if word not in extras], labelled)
    checkpoints, out = [path for row in rows.values() for path in row], asked.out.expanduser().absolute()
    with each_warning_once():
        columns = [checked_column(label, [*extras, *settings], checkpoints) for label, settings in named]
        grid = score_grid(rows, columns, out / "jobs")
    own = [f"{column.heading}: {one}" for column, (_, given) in zip(columns, named, strict=True) for one in given[2:]]
    changed = [one for one in (*extras, *own) if not _UNSAID.search(one)]
    for metric in metrics:
        origin = f"Settings: {', '.join(changed)}." * bool(changed)
        text, saved = write_table(*as_table(grid, columns, metric, asked.by), origin, out)
        print(f"{text}\nThe table is in {saved}.md, .csv and .tex.\n", flush=True)
    if any(isinstance(cell, str) for cell in grid.values()):
        raise TellframeError("Some cells failed. Put right the errors above; the same command then scores only those.")
