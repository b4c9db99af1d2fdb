"""What the indexes share: finding listed files, and failing clearly when a list is not as expected."""

import json
import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from tellframe.datamodules.errors import DatasetError
from tellframe.datamodules.index import Segments, Video
from tellframe.datamodules.video.finding import find_videos


class Files:
    """The videos below `root / folder`, from one walk. Copies differ in the letter case of the suffix."""

    def __init__(self, root: Path, folder: str = "") -> None:
        self.root, skip = root, len(root.as_posix().rstrip("/")) + 1
        self.paths = {path.as_posix()[skip:]: path for path in find_videos(root / folder)}  # by name below the root
        self._names = {name.rpartition(".")[0]: name for name in self.paths}

    def find(self, name: str) -> str | None:
        """The name that the video has on disk."""
        return name if name in self.paths else self._names.get(name.rpartition(".")[0])

    def path(self, name: str) -> Path | None:
        """Where the video is, if it was downloaded."""
        return self.paths.get(self.find(name) or "")

    def video(self, name: str, label: int, group: str, split: str | None, **more: Any) -> Video:
        """A listed video, whether it is there or not. `more` holds other fields of `Video`."""
        found = self.find(name)
        path = self.paths[found] if found else self.root / name
        return Video(found or name, path, label, group, split, present=bool(found), **more)


@contextmanager
def expecting(file: Path, layout: str) -> Iterator[None]:
    """Whatever goes wrong while `file` is interpreted becomes an error that says what it should hold."""
    if not file.is_file():
        raise DatasetError(f"There is no {file}. Set data.root to the folder that holds it.")
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        detail = f"{error} is missing or not known" if isinstance(error, KeyError) else error
        raise DatasetError(f"{file} should be {layout}: {detail}.") from None


def choose_subset(subset: str | None, found: Collection[str], root: Path) -> str:
    """The one of those `found` that `subset` names, in any letter case, or else the only one."""
    named = [name for name in found if subset is None or name.lower() == str(subset).lower()]
    if len(named) != 1:
        lacking = "several data sets" if subset is None else f"no {subset}"
        raise DatasetError(f"{root} holds {lacking}. Set data.subset to one of: {', '.join(sorted(found))}.")
    return named[0]


def periods(pairs: list[list[float]]) -> Segments | None:
    """Pairs of start and end in seconds, put in order. None if there are none."""
    return tuple(sorted((float(start_s), float(end_s)) for start_s, end_s in pairs)) or None


def read_json(file: Path) -> Any:
    """In UTF-8 or UTF-16, with or without a byte-order mark."""
    return json.loads(file.read_bytes())


def read_text(file: Path) -> str:
    """As editors and spreadsheets save it: UTF-8, UTF-16, or else Windows-1252."""
    data = file.read_bytes()
    unicode = json.detect_encoding(data).removesuffix("-sig")  # it knows UTF-16 without a byte-order mark too
    # A sample of one byte stops the library from judging the language, by which it takes some lists in UTF-8 for 1252.
    found = from_bytes(
        data,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=[unicode, "cp1252"] if unicode == "utf-8" else [unicode],
        preemptive_behaviour=False,
    ).best()
    if found is None:
        raise DatasetError(f"{file} is not text that can be read. Save it as UTF-8 ('CSV UTF-8' in a spreadsheet).")
    return str(found)
