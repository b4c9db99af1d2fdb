"""Each page's result.json, and which of the pages hold the current answers."""

import hashlib
import json
import os
from collections.abc import Callable, Hashable, Iterable
from datetime import UTC, datetime
from pathlib import Path, PurePath
from typing import Any

REPORT_FORMAT = 1
RESULT = "result.json"

Row = dict[str, Any]  # a line of the index


def read_record(page: Path) -> dict[str, Any] | None:
    """The result.json in the folder `page`, or None if it has none that tellframe wrote."""
    try:
        record = json.loads((page / RESULT).read_bytes())
    except OSError, ValueError:
        return None
    return record if isinstance(record, dict) and "report_format" in record else None


def dated(record: dict[str, Any], known: dict[str, Any] | None = None) -> dict[str, Any]:
    """A result.json that is examined now: the `known` one, or else a new one."""
    now = datetime.now(UTC).isoformat(timespec="microseconds")
    return (known or {"report_format": REPORT_FORMAT, "added": now} | record) | {"examined": now}


def file_name(path: str) -> str:
    """All that a report says of where a file is."""
    return PurePath(path).name or path


def path_id(path: str) -> str:
    """Stands for a file's place in a report: the same however the path is spelled, and naming no folder."""
    return hashlib.sha256(os.fsencode(os.path.realpath(path.replace("\0", "")))).hexdigest()[:16]


def as_row(page: str, record: dict[str, Any]) -> Row:
    """What the index needs of the record in the page folder called `page`."""
    detection = record["detection"]
    # Pages of 0.1.0 hold the path as it was typed. Where a relative one led is not known.
    place = record.get("path_id") or (path_id(video) if PurePath(video := detection["video"]).is_absolute() else None)
    return {
        "page": page,
        "video": file_name(detection["video"]),
        "place": place,
        "examined": record.get("examined", record["added"]),
        **{name: detection[name] for name in ("verdict", "p_fake", "reason")},
        **{name: record[name] for name in ("video_sha256", "checkpoint_sha256")},
    }


def _latest(rows: Iterable[Row], key: Callable[[Row], Hashable]) -> list[Row]:
    """Of rows in order of time, the last for each key and detector. A key of None matches nothing."""
    last = {(key(row) or row["page"], row["checkpoint_sha256"]): row for row in rows}
    return sorted(last.values(), key=lambda row: row["examined"])


def current_and_earlier(rows: Iterable[Row]) -> tuple[list[Row], list[Row]]:
    """The latest row for each video and detector, and the verdicts that those have replaced.

    A video is the same if it is in the same place, or has the same name and content. An error is about the file, so
    any detector's later answer ends it.
    """
    rows = sorted(rows, key=lambda row: row["examined"])
    last = {key: row for row in rows for key in (row["place"], row["video"])}
    rows = [row for row in rows if row["verdict"] != "error" or last[row["place"] or row["video"]] is row]
    by_place = _latest(rows, lambda row: row["place"])
    current = _latest(by_place, lambda row: row["video_sha256"] and (row["video"], row["video_sha256"]))

    def answer(row: Row) -> Hashable:
        return tuple(row[name] for name in ("video", "video_sha256", "checkpoint_sha256", "verdict", "p_fake"))

    shown = set(map(answer, current))
    return current, [row for row in reversed(_latest(rows, answer)) if answer(row) not in shown]
