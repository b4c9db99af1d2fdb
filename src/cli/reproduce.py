"""`tellframe reproduce`: runs the jobs of a table, and writes it."""

import argparse
import shlex
from importlib import resources
from pathlib import Path

from tellframe.datamodules.errors import TellframeError
from tellframe.experiments.tables.definitions import Settings, Table, all_tables, choose_tables


def _parse() -> argparse.Namespace:
    listing = "\n".join(f"  {name:<15}{table.title}" for name, table in all_tables().items())
    parser = argparse.ArgumentParser(
        prog="tellframe reproduce",
        description="Run the jobs for a table, skipping those that have finished, and write it.",
        epilog=f"tables:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("words", nargs="+", metavar="TABLE", help="tables, and settings for each job that has them: trainer=gpu")
    add(
        "--data",
        action="append",
        default=[],
        metavar="NAME=DIR",
        help="where a data set is, once for each; NAME.OPTION=VALUE sets an option of that data set alone",
    )
    origin = parser.add_mutually_exclusive_group().add_argument
    origin("--seeds", type=seed_list, default=[0], metavar="N,N", help="train once with each (default: 0)")
    origin("--checkpoint", type=Path, action="append", metavar="FILE", help="test this in place of training")
    add("--only", action="append", default=[], metavar="NAME", help="keep this row or column; may be repeated")
    add("--level", choices=("video", "frame"), help="measure detection at this level, whatever the table's own")
    add("--out", type=Path, default=Path("runs/tables"), metavar="DIR", help="(default: runs/tables)")
    add("--dry-run", action="store_true", help="list the jobs, and run none")
    return parser.parse_intermixed_args()


def seed_list(text: str) -> list[int]:
    """Reads "2,0,2" as [0, 2]. Raises ValueError, which argparse turns into its own message."""
    seeds = [int(part) for part in text.split(",")]
    if not all(0 <= seed < 2**32 for seed in seeds):
        raise ValueError(text)
    return sorted(set(seeds))


def _data_options(arguments: list[str]) -> dict[str, Settings]:
    files = (file.name for file in (resources.files("tellframe.configs") / "data").iterdir())
    known = sorted(name.removesuffix(".yaml") for name in files if name[0] != "_")
    data: dict[str, Settings] = {}
    for argument in arguments:
        key, _, value = argument.partition("=")
        name, _, option = key.partition(".")
        if name not in known or not value:
            raise TellframeError(f"--data takes NAME=DIR, not {argument!r}. The names are: {', '.join(known)}.")
        path, option = Path(value).expanduser().absolute(), option or "root"
        is_folder = option in ("root", "annotations") or option.endswith("_dir")
        if is_folder and not path.is_dir():
            raise TellframeError(f"There is no folder {path}, which --data gives for {key}.")
        data.setdefault(name, {})[option] = path if is_folder else value
    return data


def _describe(checkpoints: list[Path], tables: list[Table]) -> str:
    from tellframe.inference.checkpoint import load_checkpoint

    for table in tables:
        if len({repr((sorted(cell.train.items()), cell.attention)) for cell in table.cells.values()}) > 1:
            raise TellframeError(
                f"{table.name} compares several trained models, so a checkpoint cannot stand for them. "
                "Choose one with --only."
            )
    named = (
        f"{Path(*found.path.parts[-3:])} ({type(found.network).__name__}, trained on {found.trained_on.dataset})"
        for found in map(load_checkpoint, checkpoints)
    )
    return f"Ours are from {' and '.join(named)}, in place of the table's own training."


def main() -> None:
    """Every table is written, even if some of its jobs fail; the command then ends with an error."""
    asked = _parse()
    extras = [word for word in asked.words if "=" in word]
    if not (names := [word for word in asked.words if "=" not in word]):
        raise TellframeError("Name a table. --help lists them.")
    tables = [table.at_level(asked.level) if asked.level else table for table in choose_tables(names, asked.only)]
    data, out = _data_options(asked.data), asked.out.expanduser()
    # Late, so that --help and a mistyped name do not wait for torch.
    from tellframe.experiments.tables.filling import fill_table
    from tellframe.experiments.tables.jobs import Jobs
    from tellframe.experiments.tables.writing import write_table

    checkpoints = list(dict.fromkeys(path.expanduser().absolute() for path in asked.checkpoint or ()))
    seeds = f"Ours are {'means over seeds' if len(asked.seeds) > 1 else 'from seed'} {str(asked.seeds)[1:-1]}."
    origin = _describe(checkpoints, tables) if checkpoints else seeds
    origin += f" Changed settings: {shlex.join(extras)}." * bool(extras)
    jobs, cells = Jobs(out / "jobs", data, extras), [cell for table in tables for cell in table.cells.values()]
    jobs.check(cells, training=not checkpoints)
    if asked.dry_run:
        planned = (job for cell in cells if not cell.profile for job in jobs.of_cell(cell, not checkpoints))
        print(*(job.line() for job in dict.fromkeys(planned)), sep="\n")
        return
    failed = False
    for table in tables:
        results = fill_table(table, jobs, checkpoints or asked.seeds)
        failed |= any(result.status == "failed" for result in results.values())
        text, saved = write_table(table, results, origin, out.absolute())
        beside = f" {table.name}.md differs from it, and is kept." if saved.name != table.name else ""
        print(f"{text}\nThe table is in {saved}.md, .csv and .tex.{beside}\n", flush=True)
    if failed:
        raise TellframeError("Some jobs failed. Put right the errors above; the same command then runs only those.")
