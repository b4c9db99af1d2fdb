"""`tellframe prepare`: fills the face store, so that training and evaluation start at once."""

from collections import Counter

from omegaconf import DictConfig

from tellframe.cli.hydra_command import run_with_hydra, typed_options
from tellframe.datamodules.errors import TellframeError
from tellframe.engine.configuration import build


def task(config: DictConfig) -> None:
    """Store the faces of this shard's videos, and name each video that has a problem."""
    shard, shards = config.shard, config.shards
    if not (isinstance(shard, int) and isinstance(shards, int) and 0 <= shard < shards):
        raise TellframeError(f"shard counts from 0 and must be below shards. They are {shard} and {shards}.")
    from tellframe.engine.fine_tuning import start_from  # late, so that --help does not wait for torch

    start_from(config, typed_options())
    data = build(config, "data")
    every = [video for split in data.splits.values() for video in split]
    videos = [video for video in every[shard::shards] if video.present]
    entries = [stored.entry for stored in data.fill_store(videos, training=True)]
    for video, entry in zip(videos, entries, strict=True):
        if entry.status != "ok" or entry.damage:
            print(f"{video.name}: {entry.reason or entry.damage}")
    counts = ", ".join(f"{count} {status}" for status, count in Counter(e.status for e in entries).most_common())
    tracks = sum(entry.track_count for entry in entries)
    print(f"{len(videos)} videos ({counts}), {tracks} tracks, in {data.store.folder}")


def main() -> None:
    """Run the command."""
    run_with_hydra("prepare", task)
