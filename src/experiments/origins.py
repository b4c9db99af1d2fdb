"""What the folder of a run says about a checkpoint in it."""

from itertools import product
from pathlib import Path
from typing import Any

from tellframe.datamodules.sets.lineage import corpus_in
from tellframe.engine.known_options import leaves
from tellframe.engine.run_folder import read_record


def training_record(checkpoint: Path) -> dict[str, Any]:
    """The config.yaml of the run whose checkpoints/ holds this file. Empty for one that lies elsewhere."""
    file = checkpoint.absolute().parent.parent / "config.yaml"
    record = read_record(file) if checkpoint.absolute().parent.name == "checkpoints" and file.is_file() else {}
    return record if isinstance(record, dict) and "written_by" in record and "monitor" in record else {}


def _which(data: dict[str, Any]) -> str | None:
    """What tells a data set from others in its folder, as DeepfakeBench's are, or DeepFakeDetection in FF++'s."""
    subset, reader = (
        Path(str(data.get("subset") or "")).name.removesuffix(".json"),
        data.get("data") or data.get("_target_", ""),
    )
    return corpus_in([subset, reader.rpartition(".")[2]]) or subset or None


def _places(data: dict[str, Any]) -> set[tuple[Path, str | None]]:
    """Where a data set's settings, or those of each of several, say that it is listed, and which one there it is."""
    if isinstance(data.get("sets"), dict):
        members = (
            {"data": name} | one for name, one in data["sets"].items() if one and {"train", "val"} & set(_uses(one))
        )
        return {place for member in members for place in _places(member)}
    place = data.get("manifest") or data.get("root")
    return {(Path(str(place)).expanduser().resolve(), _which(data))} if place else set()


def _uses(member: dict[str, Any]) -> list[str]:
    return [use] if isinstance(use := member.get("use", "train"), str) else use


def trained_on_these(checkpoint: Path, data: dict[str, Any], fingerprint: str) -> bool:
    """Whether the checkpoint's run learned from the data set with these settings: one at that place, or a copy."""
    record = training_record(checkpoint)
    same_videos = dict(leaves(record)).get("inputs.videos") == fingerprint
    return same_videos or any(
        there == here and (then == now or None in (then, now))
        for (there, then), (here, now) in product(_places(record.get("data", {})), _places(data))
    )
