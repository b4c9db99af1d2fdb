"""A finished folder of the store lists its files' sizes, so that a lost or shortened file shows without being read."""

import json
from pathlib import Path

_NAME = "sizes.json"


def seal(folder: Path) -> None:
    """Declare `folder` whole, and made as this release would make it."""
    files = [path for path in folder.rglob("*") if path.is_file() and path.name != _NAME]
    (folder / _NAME).write_text(json.dumps({str(path.relative_to(folder)): path.stat().st_size for path in files}))


def has_seal(folder: Path) -> bool:
    """False for a folder of release 0.1.0, which wrote none."""
    return (folder / _NAME).exists()


def is_intact(folder: Path) -> bool:
    """Whether `folder` is sealed, and each file still has its size."""
    try:
        sizes = json.loads((folder / _NAME).read_bytes())
        return all((folder / name).stat().st_size == size for name, size in sizes.items())
    except FileNotFoundError, NotADirectoryError, ValueError:
        return False
