"""Writing files so that a kill or a full disk leaves the old one whole, and nothing behind for good."""

import fcntl
import os
import platform
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_OWNER = "tellframe-owner"  # a file that the process holds a lock on, with its machine's name
_OTHER_MACHINE_S = 24 * 3600


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` when the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    try:
        yield draft
        # Without this, a node that loses power can keep the new name and lose its contents.
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _place(parent: Path | None) -> tuple[Path, str]:
    return (Path(tempfile.gettempdir()), "tellframe-") if parent is None else (parent, ".draft-")


def clear_scratch(parent: Path | None = None) -> None:
    """Delete the scratch folders in `parent` whose process has ended."""
    parent, prefix = _place(parent)
    for file in parent.glob(f"{prefix}*/{_OWNER}"):
        with suppress(OSError), file.open("r+b") as owner:  # it is in use, already gone, or another user's
            fcntl.flock(owner, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # Some cluster file systems show a lock only on the machine that holds it.
            if owner.read() == platform.node().encode() or time.time() - file.stat().st_mtime > _OTHER_MACHINE_S:
                _delete(file.parent)


def _delete(holder: Path) -> None:
    shutil.rmtree(holder / "work", ignore_errors=True)  # first, so that a kill just now leaves the owner's file
    shutil.rmtree(holder, ignore_errors=True)


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """An empty folder, hidden below `parent` or else in the system's temporary folder, and closed to other users.

    It has ordinary permissions, so it can be renamed into its final place. Otherwise it is deleted when the block
    ends or, if the process is killed, by the next call with the same `parent`.
    """
    clear_scratch(parent)
    parent, prefix = _place(parent)
    holder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
    try:
        with (holder / "unclaimed").open("wb", buffering=0) as owner:
            with suppress(OSError):  # where there are no locks, nobody else may delete it
                fcntl.flock(owner, fcntl.LOCK_EX)
                owner.write(platform.node().encode())
                (holder / "unclaimed").rename(holder / _OWNER)
            (holder / "work").mkdir()
            yield holder / "work"
    finally:
        _delete(holder)
