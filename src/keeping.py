"""Saves results that have a fixed name without replacing different ones."""

import filecmp
import itertools
import shutil
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from filelock import FileLock

from tellframe.analysis.tables import write_csv
from tellframe.files import replacing, scratch_folder

_PICTURES = (".pdf", ".png")  # these hold dates and versions, and show nothing that the text beside them does not

type _Moves = dict[Path, Path]  # where each new file would go


def _agree(moves: _Moves) -> bool:
    texts = ((new, old) for new, old in moves.items() if new.suffix not in _PICTURES and old.exists())
    return all(filecmp.cmp(new, old, shallow=False) for new, old in texts)


def _settle(
    stem: Path, lock_in: Path, moves_to: Callable[[Path], _Moves], fits: Callable[[Path, _Moves], bool]
) -> Path:
    """Copy the files to the first of `stem`, `stem-2` and so on that `fits`."""
    lock_in.mkdir(parents=True, exist_ok=True)
    with FileLock(lock_in / ".tellframe.lock"):
        places = (stem.with_name(f"{stem.name}-{number}") if number > 1 else stem for number in itertools.count(1))
        place = next(place for place in places if fits(place, moves_to(place)))
        for new, old in moves_to(place).items():
            with replacing(old) as draft:
                shutil.copyfile(new, draft)
    return place


def save_results(
    stem: Path, write: Callable[[Path], object], completes: Callable[[Path, Path], bool] = lambda new, old: False
) -> Path:
    """Save the files that `write` makes by adding suffixes to the path that it is given, and return their stem.

    That is `stem`, or else the first of `stem-2`, `stem-3` and so on that is free, or holds the same results, or holds
    unfinished ones that `completes` says the new ones only add to.
    """
    with scratch_folder() as scratch:
        write(new := scratch / "results")
        return _settle(
            stem,
            stem.parent,
            lambda place: {file: place.with_name(place.name + file.suffix) for file in sorted(scratch.iterdir())},
            lambda place, moves: _agree(moves) or completes(new, place),
        )


def save_table(file: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Path:
    """Write a CSV to `file`, or to `NAME-2.csv` and so on if that holds another table. Returns where it went."""
    if file.exists() and not file.is_file():  # a pipe or a terminal holds nothing to keep
        write_csv(file, header, rows)
        return file
    stem = save_results(file.parent / file.stem, lambda new: write_csv(new.with_suffix(file.suffix), header, rows))
    return stem.with_name(stem.name + file.suffix)


def save_folder(folder: Path, write: Callable[[Path], object]) -> Path:
    """Save all that `write` puts in the folder that it is given, and return `folder`, or `folder-2` and so on.

    A folder is passed over if a file in it differs, or if it has other files of the same kinds: a reader of the folder
    would take those for part of the results.
    """
    with scratch_folder() as scratch:
        write(scratch)
        files = sorted(file for file in scratch.rglob("*") if file.is_file())
        kinds = {file.suffix for file in files}

        def fits(place: Path, moves: _Moves) -> bool:
            present = {file for file in place.rglob("*") if file.suffix in kinds}
            return not place.is_file() and present <= set(moves.values()) and _agree(moves)

        named = folder.resolve() if folder.name in ("", "..") else folder
        return _settle(named, named, lambda place: {file: place / file.relative_to(scratch) for file in files}, fits)
