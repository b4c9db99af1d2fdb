"""A finished folder of the store lists its files' sizes and checksums, so that damage shows.

A file is read only if it was written to after the list was.
"""

import json
import zlib
from contextlib import suppress
from pathlib import Path

_SIZES, _CHECKSUMS = "sizes.json", "checksums.json"


def _checksum(file: Path) -> int:
    return zlib.crc32(file.read_bytes())


def seal(folder: Path) -> None:
    """Declare `folder` whole, and made as this release would make it."""
    files = [path for path in folder.rglob("*") if path.is_file() and path.name not in (_SIZES, _CHECKSUMS)]
    for name, measure in ((_CHECKSUMS, _checksum), (_SIZES, lambda path: path.stat().st_size)):
        (folder / name).write_text(json.dumps({str(path.relative_to(folder)): measure(path) for path in files}))


def has_seal(folder: Path) -> bool:
    """False for a folder of release 0.1.0, which wrote none."""
    return (folder / _SIZES).exists()


def is_intact(folder: Path) -> bool:
    """Whether `folder` is sealed, and each file is as it was then."""
    try:
        sizes, sealed_ns = json.loads((folder / _SIZES).read_bytes()), (folder / _SIZES).stat().st_mtime_ns
        now = {name: (folder / name).stat() for name in sizes}
        if any(now[name].st_size != size for name, size in sizes.items()):
            return False
        if written := [name for name in sizes if now[name].st_mtime_ns > sealed_ns]:
            checksums = json.loads((folder / _CHECKSUMS).read_bytes())
            if any(_checksum(folder / name) != checksums.get(name) for name in written):
                return False
            with suppress(OSError):  # so a store that was copied is read through only once
                (folder / _SIZES).touch()
    except FileNotFoundError, NotADirectoryError, ValueError:
        return False
    return True
