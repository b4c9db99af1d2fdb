"""Reads back what W&B's real client wrote while offline."""

import json
import struct
from pathlib import Path
from types import SimpleNamespace

from wandb.proto.wandb_internal_pb2 import Record

_BLOCK, _HEADER = 32768, 7


def _records(file):
    """The file is a LevelDB log: blocks of fragments, each with a checksum, a length and a kind."""
    data, place, whole = file.read_bytes(), _HEADER, b""
    while place + _HEADER <= len(data):
        _, length, kind = struct.unpack_from("<IHB", data, place)
        whole += data[place + _HEADER : (place := place + _HEADER + length)]
        if kind in (1, 4):  # a whole record, or the last part of one
            yield Record.FromString(whole)
            whole = b""
        if (left := -place % _BLOCK) < _HEADER:
            place += left


def _values(items):
    return {".".join(item.nested_key) or item.key: json.loads(item.value_json) for item in items}


def read_runs(run_dir):
    """One for each start of the client in this folder, oldest first."""
    runs = []
    for file in sorted(Path(run_dir).glob("wandb/offline-run-*/*.wandb"), key=lambda file: file.stat().st_mtime_ns):
        if not (records := list(_records(file))):  # the client was killed before it had filled a block
            continue
        (start, *_), exits = ([getattr(r, kind) for r in records if r.HasField(kind)] for kind in ("run", "exit"))
        history = [_values(record.history.item) for record in records if record.HasField("history")]
        runs.append(
            SimpleNamespace(
                id=start.run_id,
                sweep=start.sweep_id,
                resume=start.resume,
                config=_values(start.config.update),
                history=history,
                summary={key: value for row in history for key, value in row.items()},
                artifacts=[record.artifact for record in records if record.HasField("artifact")],
                kinds={record.WhichOneof("record_type") for record in records},
                exit_code=exits[0].exit_code if exits else None,
                files=file.parent / "files",
            )
        )
    return runs


def read_table(run, key):
    table = json.loads((run.files / run.summary[f"{key}.path"]).read_text())
    return [dict(zip(table["columns"], row, strict=True)) for row in table["data"]]
