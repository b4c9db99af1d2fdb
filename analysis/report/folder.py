"""A report's folder: an index, and a subfolder for each page. Only an index that we wrote is ever replaced."""

import base64
import hashlib
import itertools
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock

from tellframe.analysis.report.rendering import render
from tellframe.analysis.tables import write_csv

REPORT_FORMAT = 1
_RESULT = "result.json"
_SIGNATURE = re.compile(rb'<meta name="generator" content="tellframe index (\d+)">')
_ORDER = ("fake", "inconclusive", "error", "real")
_COLUMNS = ("video", "verdict", "p_fake", "reason")
_HASHES = ("video_sha256", "checkpoint_sha256")


class ReportFolder:
    def __init__(self, path: Path) -> None:
        """Raises OSError at once if no report can go there."""
        self.path, self.index = path, path / "index.html"
        self._check_index()
        path.mkdir(parents=True, exist_ok=True)
        self.lock = FileLock(path / ".tellframe.lock")  # two runs may add to one report
        self.write_index()

    def _check_index(self) -> None:
        if not self.index.exists():
            return
        with self.index.open("rb") as file:
            signature = _SIGNATURE.search(file.read(1000))
        if not signature:
            raise FileExistsError(f"{self.index} is not a tellframe report, and would be overwritten")
        if int(signature[1]) > REPORT_FORMAT:
            raise FileExistsError(f"{self.index} was written by a newer tellframe")

    def add(self, record: dict[str, Any], write: Callable[[Path], None]) -> None:
        """Let `write` fill a new page's folder, unless the report has a page with this very result."""
        stem = re.sub(r"[^A-Za-z0-9]+", "-", PurePath(record["detection"]["video"]).stem)[:40].strip("-") or "video"
        name = f"{stem}-{hashlib.sha256(json.dumps(record).encode()).hexdigest()[:12]}"
        if (self.path / name / _RESULT).is_file():
            return
        with TemporaryDirectory(prefix=".draft-", dir=self.path) as scratch:
            draft = Path(scratch) / "page"  # it gets ordinary permissions, where the temporary folder is private
            draft.mkdir()
            write(draft)
            stamp = {"report_format": REPORT_FORMAT, "added": datetime.now(UTC).isoformat(timespec="seconds")}
            (draft / _RESULT).write_text(json.dumps(stamp | record, indent=1))
            with self.lock:
                places = (self.path / (f"{name}-{n}" if n else name) for n in itertools.count())
                draft.rename(next(place for place in places if not place.exists()))

    def _records(self) -> Iterator[dict[str, Any]]:
        for file in self.path.glob(f"*/{_RESULT}"):
            with suppress(OSError, ValueError):  # a user's own file of that name
                record = json.loads(file.read_bytes())
                if isinstance(record, dict) and record.get("report_format") == REPORT_FORMAT:
                    yield record["detection"] | {key: record[key] for key in _HASHES} | {"page": file.parent.name}

    def write_index(self) -> None:
        with self.lock, TemporaryDirectory(prefix=".draft-", dir=self.path) as scratch:
            rows = sorted(self._records(), key=lambda r: (_ORDER.index(r["verdict"]), -(r["p_fake"] or 0), r["video"]))
            # The table goes inside the page: a file beside it would lose a user's edits at the next run.
            table, draft = Path(scratch) / "table.csv", Path(scratch) / "index.html"
            write_csv(table, _COLUMNS + _HASHES, ([row[name] for name in _COLUMNS + _HASHES] for row in rows))
            csv = base64.b64encode(table.read_bytes()).decode()
            draft.write_bytes(render("index.html", rows=rows, order=_ORDER, csv=csv, report_format=REPORT_FORMAT))
            self._check_index()
            draft.replace(self.index)
