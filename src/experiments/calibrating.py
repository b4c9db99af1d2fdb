"""Fits a checkpoint's calibration and thresholds again, on other labelled videos. Its weights stay as they are."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from omegaconf import DictConfig

from tellframe.analysis.calibration import Calibration
from tellframe.analysis.pooling import Timeline
from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.clips.reading import SplitVideo
from tellframe.datamodules.errors import DatasetError, TellframeError
from tellframe.datamodules.index import Video
from tellframe.engine.callbacks.metrics import by_level, fit_calibration
from tellframe.engine.configuration import compose, plain
from tellframe.engine.evaluation_data import at_most, data_to_test
from tellframe.engine.fine_tuning import option_names
from tellframe.engine.idle_options import check_typed
from tellframe.engine.run_folder import fingerprint
from tellframe.experiments.origins import trained_on_these
from tellframe.experiments.resuming import Arrays, resumable
from tellframe.inference.checkpoint import Checkpoint, read_checkpoint, save_checkpoint
from tellframe.inference.scored_video import score_crops
from tellframe.keeping import save_results
from tellframe.models.windows import WindowScorer

log = logging.getLogger(__name__)

MEASURED_ON = "calibration"
_FEWEST = 5  # of each class
_ENOUGH_REALS = 50  # with fewer, one real video is more than the 2% of false alarms that a threshold allows
_OF_THE_RUN = ("optimizer_states", "lr_schedulers", "callbacks", "loops")


class Recalibrated(NamedTuple):
    """The new file, and the old and new calibrations with their errors on the same videos."""

    file: Path
    before: Calibration
    after: Calibration


def _check_options(config: DictConfig, typed: set[str]) -> None:
    if others := sorted(name for name in typed if name.partition(".")[0] not in ("data", "split", "max_videos")):
        raise TellframeError(f"calibrate does not read {others[0]}. Its settings are data.*, split and max_videos.")
    check_typed(config, "evaluate", typed)
    if config.split == "test":
        raise TellframeError("Thresholds are never chosen on test videos. Use split=val, or videos of your own.")
    if not (config.max_videos is None or (isinstance(config.max_videos, int) and config.max_videos >= 2 * _FEWEST)):
        raise TellframeError(f"max_videos must be a whole number from {2 * _FEWEST}, not {config.max_videos!r}.")


def _videos(data: VideoDataModule, config: DictConfig, checkpoint: Checkpoint, split: str | None) -> list[Video]:
    """By default the validation split, if the data set names one or the checkpoint learned from the rest."""
    named = {video.split for video in data.listed}
    seen = trained_on_these(checkpoint.path, plain(config.data), fingerprint(data.listed))
    seen |= "test" in named and checkpoint.trained_on.dataset == data.title
    split = split or ("val" if seen or "val" in named else "all")
    if seen and split != "val":
        log.warning("The checkpoint was trained on some of these videos, which will make its thresholds too bold.")
    log.info(f"Calibrating on split={split}" + ", without the test list" * (split == "all" and "test" in named))
    if split == "all":
        held_out = {video.name for video in data.listed if video.split == "test"}
        return [video for video in data.splits["test"] if video.name not in held_out]
    data.test_on(split)
    return data.splits["test"]


def _check_counts(labels: Sequence[int], what: str) -> None:
    reals, fakes = np.bincount(labels, minlength=2)
    if min(reals, fakes) < _FEWEST:
        raise DatasetError(
            f"Calibrating needs at least {_FEWEST} real and {_FEWEST} fake videos {what}, and there are {reals} real "
            f"and {fakes} fake. Add videos, or choose others with split=train|val|all."
        )


def _timelines(arrays: Arrays) -> list[Timeline]:
    names = [field.name for field in fields(Timeline)][1:]
    return [Timeline(track, *(arrays[f"{name}{track}"] for name in names)) for track in arrays["tracks"].tolist()]


def recalibrate(checkpoint: Checkpoint, settings: Sequence[str], out: Path) -> Recalibrated:
    """`settings` name the videos, as for `evaluate`. `out` becomes NAME-2.ckpt and so on if it holds another."""
    config, typed = compose("evaluate", settings), option_names(settings)
    _check_options(config, typed)
    split, most = config.split, config.max_videos
    config.split, config.max_videos = "all", None
    data = data_to_test(config, checkpoint, typed)
    videos = [video for video in _videos(data, config, checkpoint, split) if video.present]
    data.splits["val"] = at_most(videos, most) if most else videos
    _check_counts([video.label for video in data.splits["val"]], "outside a test list")
    checkpoint, scorer = replace(checkpoint, recipe=data.recipe), WindowScorer(checkpoint.network)

    def score(source: SplitVideo) -> Arrays:
        tracks = score_crops(scorer, data.recipe, source.stored.entry, source.spans)
        arrays = {f"{name}{one.track}": value for one in tracks for name, value in vars(one).items()}
        return arrays | {"tracks": np.array([one.track for one in tracks])}

    with resumable(out, checkpoint) as progress:
        data.setup("validate")
        sources = [source for source in data.sources["val"] if source.spans]
        _check_counts([source.video.label for source in sources], "with a usable face")
        timelines = dict(enumerate(map(_timelines, progress.each("Scoring videos", sources, score))))
        fitted = fit_calibration(sources, timelines, MEASURED_ON)
        saved = {name: part for name, part in read_checkpoint(checkpoint.path).items() if name not in _OF_THE_RUN}
        saved["tellframe"] |= {"calibration": asdict(fitted), "recipe": asdict(data.recipe)}
        saved["tellframe"]["clip_length"] = data.clip_length
        stem = save_results(out.with_suffix(""), lambda new: save_checkpoint(saved, new.with_suffix(".ckpt")))
    if fitted.reals < _ENOUGH_REALS:
        log.warning(f"With {fitted.reals} real videos the thresholds are rough. {_ENOUGH_REALS} or more are better.")
    scored, _ = by_level(sources, timelines)
    before = checkpoint.calibration.measured(MEASURED_ON, scored.logits, scored.labels)
    return Recalibrated(stem.with_name(f"{stem.name}.ckpt"), before, fitted)
