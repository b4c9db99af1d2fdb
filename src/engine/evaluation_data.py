"""The videos that `evaluate` and `analyze` work on."""

import logging
from collections.abc import Collection
from dataclasses import asdict, replace

import numpy as np
from omegaconf import DictConfig, OmegaConf
from pydantic import Field, NonNegativeInt

from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.errors import DatasetError, TellframeError, VideoError
from tellframe.datamodules.index import Video, carve
from tellframe.datamodules.options import Options
from tellframe.datamodules.video.header import read_header
from tellframe.datamodules.video.splice import spliced
from tellframe.engine.configuration import build, options_in
from tellframe.engine.known_options import leaves
from tellframe.inference.checkpoint import Checkpoint

log = logging.getLogger(__name__)


class _Choice(Options):
    seed: NonNegativeInt
    max_videos: int | None = Field(ge=2)
    splice: float | None = Field(None, gt=0, lt=1)


def at_most(videos: list[Video], count: int) -> list[Video]:
    """About `count` of the downloaded videos, in whole groups and with both classes. Always the same ones."""
    present = [video for video in videos if video.present]
    if len(present) <= count:
        return videos
    marked = carve([replace(video, split=None) for video in present], None, "kept", count / len(present))
    return [video for video, mark in zip(present, marked, strict=True) if mark.split] or present


def partly_forged(videos: list[Video], share: float, seed: int) -> list[Video]:
    """The reals, and each whole fake cut into its original over one stretch of `share` of their frames."""
    kept = []
    for video in videos:
        if not video.label:
            kept.append(video)
        elif video.present and video.original and not video.segments:
            try:
                frames = min(read_header(path).frames for path in (video.path, video.original))
            except VideoError:
                continue
            length = max(round(share * frames), 1)
            start = np.random.default_rng([seed, *video.name.encode(errors="replace")]).integers(frames - length + 1)
            kept.append(spliced(video, [(int(start), int(start) + length)]))
    if not any(video.label for video in kept):
        raise DatasetError("splice needs whole fakes whose originals are at hand, as in FaceForensics++.")
    if left_out := sum(video.present for video in videos) - sum(video.present for video in kept):
        log.warning(f"{left_out} fakes cannot be spliced into an original, and are left out.")
    return kept


def data_to_test(config: DictConfig, checkpoint: Checkpoint | None, typed: Collection[str]) -> VideoDataModule:
    """Its test split holds the videos asked for. The checkpoint's recipe sets each option not among those `typed`."""
    choice = options_in(config, _Choice)
    if checkpoint:
        for name, value in leaves({"data": asdict(checkpoint.recipe) | {"clip_length": checkpoint.clip_length}}):
            if name not in typed:
                OmegaConf.update(config, name, value)
        if config.data.size != checkpoint.recipe.size:
            raise TellframeError(f"This checkpoint's network takes data.size={checkpoint.recipe.size}. Leave it unset.")
    data = build(config, "data")
    data.window = checkpoint.network.window if checkpoint else 1
    data.test_on(config.split)
    if choice.max_videos is not None:
        data.splits["test"] = at_most(data.splits["test"], choice.max_videos)
    if choice.splice is not None:
        data.splits["test"] = partly_forged(data.splits["test"], choice.splice, choice.seed)
    return data
