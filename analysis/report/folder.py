"""A report's folder: an index, and a subfolder for each page. Only an index that we wrote is ever replaced."""

import base64
import hashlib
import itertools
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path, PurePath
from typing import Any

from filelock import FileLock

from tellframe.analysis.report.records import REPORT_FORMAT, RESULT, as_row, current_and_earlier, dated, read_record
from tellframe.analysis.report.rendering import render
from tellframe.analysis.tables import write_csv
from tellframe.files import scratch_folder

_SIGNATURE = re.compile(rb'<meta name="generator" content="tellframe index (\d+)">')
_ORDER = ("fake", "inconclusive", "error", "real")
_COLUMNS = ("video", "verdict", "p_fake", "reason", "video_sha256", "checkpoint_sha256", "examined")


def _is_whole(page: Path) -> bool:
    """Whether the page has its record, and all that it shows. Its table is the user's to edit."""
    if (record := read_record(page)) is None:
        return False
    return all(
        (page / name).is_file() and (page / name).stat().st_size == size
        for name, size in record.get("sizes", {}).items()
    )


class ReportFolder:
    """A report on disk, which any number of runs may add to."""

    def __init__(self, path: Path) -> None:
        """Raises OSError at once if no report can go there."""
        self.path, self.index = path, path / "index.html"
        self._check_index()
        path.mkdir(parents=True, exist_ok=True)
        self.lock = FileLock(path / ".tellframe.lock")  # two runs may add to one report
        self.write_index()

    def _check_index(self) -> None:
        if not self.index.exists() or not self.index.stat().st_size:
            return
        with self.index.open("rb") as file:
            signature = _SIGNATURE.search(file.read(1000))
        if not signature:
            raise FileExistsError(f"{self.index} is not a tellframe report, and would be overwritten")
        if int(signature[1]) > REPORT_FORMAT:
            raise FileExistsError(f"{self.index} was written by a newer tellframe")

    def add(self, record: dict[str, Any], write: Callable[[Path, dict[str, Any]], None]) -> None:
        """Let `write` fill a new page's folder from the dated record.

        A whole page with this result only gets a new time. A damaged one stays, and the index passes it by.
        """
        stem = re.sub(r"[^A-Za-z0-9]+", "-", PurePath(record["detection"]["video"]).stem)[:40].strip("-") or "video"
        name = f"{stem}-{hashlib.sha256(json.dumps(record).encode()).hexdigest()[:12]}"
        page = next(place for place in self._places(name) if not place.exists() or _is_whole(place))
        known = read_record(page)
        result = dated(record, known)
        with scratch_folder(self.path) as scratch:
            draft = scratch / "page"  # it gets ordinary permissions, where the temporary folder is private
            draft.mkdir()
            if not known:
                write(draft, result)
                result["sizes"] = {file.name: file.stat().st_size for file in draft.iterdir() if file.suffix != ".csv"}
            (draft / RESULT).write_text(json.dumps(result, indent=1))
            if known:
                (draft / RESULT).replace(page / RESULT)
                return
            with self.lock:
                draft.rename(next(place for place in self._places(name) if not place.exists()))

    def _places(self, name: str) -> Iterator[Path]:
        return (self.path / (f"{name}-{n}" if n else name) for n in itertools.count())

    def _records(self) -> Iterator[tuple[str, dict[str, Any]]]:
        for file in sorted(self.path.glob(f"*/{RESULT}")):
            if (record := read_record(file.parent)) and record["report_format"] == REPORT_FORMAT:
                yield file.parent.name, record

    def pages_that_name_folders(self) -> list[str]:
        """Those that 0.1.0 wrote for a video that was given with its folder."""
        return [page for page, record in self._records() if len(PurePath(record["detection"]["video"]).parts) > 1]

    def write_index(self) -> None:
        """List the pages that are on disk now, fakes first."""
        with self.lock, scratch_folder(self.path) as scratch:
            rows, earlier = current_and_earlier(itertools.starmap(as_row, self._records()))
            rows.sort(key=lambda row: (_ORDER.index(row["verdict"]), -(row["p_fake"] or 0), row["video"]))
            # The table goes inside the page: a file beside it would lose a user's edits at the next run.
            table, draft = scratch / "table.csv", scratch / "index.html"
            cells = (
                row | {"examined": datetime.fromisoformat(row["examined"]).isoformat(" ", "seconds")} for row in rows
            )
            write_csv(table, _COLUMNS, ([row[name] for name in _COLUMNS] for row in cells), for_excel=True)
            files = {(row["video"], row["video_sha256"]) for row in rows + earlier if row["video_sha256"]}
            html = render(
                "index.html",
                rows=rows,
                earlier=earlier,
                namesakes=Counter(name for name, _ in files),
                order=_ORDER,
                csv=base64.b64encode(table.read_bytes()).decode(),
                report_format=REPORT_FORMAT,
            )
            draft.write_bytes(html)
            self._check_index()
            draft.replace(self.index)
