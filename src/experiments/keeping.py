"""Saves results that have a fixed name without replacing different ones."""

import filecmp
import itertools
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from tellframe.files import replacing, scratch_folder

_PICTURES = (".pdf", ".png")  # these hold dates and versions, and show nothing that the text beside them does not


def save_results(
    stem: Path, write: Callable[[Path], object], completes: Callable[[Path, Path], bool] = lambda new, old: False
) -> Path:
    """Save the files that `write` makes by adding suffixes to the path that it is given, and return their stem.

    That is `stem`, or else the first of `stem-2`, `stem-3` and so on that is free, or holds the same results, or holds
    unfinished ones that `completes` says the new ones only add to.
    """
    stem.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder() as scratch, FileLock(stem.parent / ".tellframe.lock"):
        write(new := scratch / stem.name)
        files = sorted(new.parent.iterdir())
        texts = [file for file in files if file.suffix not in _PICTURES]
        for number in itertools.count(1):
            place = stem.with_name(f"{stem.name}-{number}") if number > 1 else stem
            taken = {file: old for file in texts if (old := place.with_suffix(file.suffix)).exists()}
            if all(filecmp.cmp(*pair, shallow=False) for pair in taken.items()) or completes(new, place):
                break
        for file in files:
            with replacing(place.with_suffix(file.suffix)) as draft:
                draft.write_bytes(file.read_bytes())
    return place
