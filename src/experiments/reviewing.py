"""Gathers what a run's page shows: its scores, the faces of its worst errors, and an embedding of its videos."""

import json
import logging
from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch
from omegaconf import DictConfig, OmegaConf

from tellframe.analysis.pooling import deciding
from tellframe.analysis.report.page import Moment
from tellframe.analysis.run_page import RunPage, ScoredRow, render_run_page, worst_rows
from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.clips.reading import SplitVideo
from tellframe.datamodules.errors import DatasetError, TellframeError
from tellframe.datamodules.faces.crops import read_crops
from tellframe.datamodules.faces.store import sha256
from tellframe.engine.evaluation_data import data_to_test
from tellframe.engine.known_options import leaves, no_such_option
from tellframe.engine.run_folder import read_record
from tellframe.experiments.compare import read_run
from tellframe.experiments.resuming import Arrays, resumable
from tellframe.inference.checkpoint import Checkpoint, checkpoint_file, load_checkpoint
from tellframe.inference.scored_video import score_crops
from tellframe.keeping import save_results
from tellframe.models.embedding import embed
from tellframe.models.heatmaps import heat_maps
from tellframe.models.windows import WindowScorer
from tellframe.plugins import registered_class

log = logging.getLogger(__name__)

_MOST_POINTS = 1000
_WINDOWS = 4  # of each video, for its embedding
_PLACES = ("root", "manifest", "cache", "_dir")


def _config(folder: Path, split: str, moved: Mapping[str, str]) -> DictConfig:
    """The run's own settings, as those of an evaluation of that split."""
    if not (folder / "config.yaml").is_file():
        raise TellframeError(f"{folder} has no config.yaml, which says where its videos are.")
    record = read_record(folder / "config.yaml")
    if "monitor" in record:
        record |= {"checkpoint": str(folder.absolute()), "split": split, "max_videos": None}
    settings = dict(leaves(record))
    for name, value in settings.items():  # the folder may be a stranger's, and a config can call anything
        if name.startswith("data.") and name.endswith("._target_") and not _is_data_set(str(value)):
            raise TellframeError(f"{value} is not one of tellframe's data sets, and no installed plugin exports it.")
    config = OmegaConf.create(record)
    known = ["checkpoint", *(name for name in settings if name.startswith("data.") and name.endswith(_PLACES))]
    for name, value in moved.items():
        if name not in known:
            raise no_such_option(name, known, f"These say where files now are: {', '.join(known)}.")
        OmegaConf.update(config, name, value)
    config.data.maps, config.data.annotations = [], None
    return config


def _is_data_set(target: str) -> bool:
    ours = target.startswith("tellframe.datamodules.")
    module, _, name = target.rpartition(".")
    try:
        kind = getattr(import_module(module), name, None) if ours else registered_class(target)
    except ImportError:
        return False
    return isinstance(kind, type) and issubclass(kind, VideoDataModule)


def _checkpoint(config: DictConfig, device: str) -> Checkpoint:
    file, then = checkpoint_file(config.checkpoint), config.inputs.get("checkpoint")
    if not file.is_file() or then not in (None, sha256(file)):
        raise TellframeError(f"The checkpoint that made these scores is no longer at {file}. Add checkpoint=FILE.")
    return load_checkpoint(file, device)


def _sources(config: DictConfig, checkpoint: Checkpoint, names: set[str]) -> tuple[VideoDataModule, dict]:
    try:
        data = data_to_test(config, checkpoint, dict(leaves(OmegaConf.to_container(config))))
    except DatasetError as error:
        raise DatasetError(f"The page needs the run's videos. If they have moved, add data.root=DIR. {error}") from None
    data.splits["test"] = [video for video in data.splits["test"] if video.name in names]
    data.setup("test")
    return data, {source.video.name: source for source in data.sources["test"] if source.spans}


def _frames(checkpoint: Checkpoint, source: SplitVideo, track: int, rows: range) -> torch.Tensor:
    return checkpoint.view(read_crops(source.stored.entry.track(track).folder, rows))


def _embedding(checkpoint: Checkpoint, source: SplitVideo) -> Arrays:
    window = checkpoint.network.window
    starts = [(track, span[start:]) for track, span in source.spans for start in range(len(span) - window + 1)]
    chosen = (starts[place] for place in np.unique(np.linspace(0, len(starts) - 1, _WINDOWS).astype(int)))
    clips = torch.stack([_frames(checkpoint, source, track, rows[:window]) for track, rows in chosen])
    return {"embedding": embed(checkpoint.network, clips).cpu().numpy()}


def _most_suspicious(checkpoint: Checkpoint, source: SplitVideo) -> Arrays:
    """The frame with the highest score, and its heat map."""
    network = checkpoint.network
    timelines = score_crops(WindowScorer(network), checkpoint.recipe, source.stored.entry, source.spans)
    timeline = max(deciding(timelines), key=lambda one: one.logits.max())
    row, time_s = int(timeline.rows[at := timeline.logits.argmax()]), timeline.times_s[at]
    span = next(span for track, span in source.spans if track == timeline.track and row in span)
    start = span.index(row) - network.judged[len(network.judged) // 2]
    rows = span[max(min(start, len(span) - network.window), 0) :][: network.window]
    frames, place = _frames(checkpoint, source, timeline.track, rows), rows.index(row)
    face = (frames[place] * 255).round().byte().permute(1, 2, 0).cpu().numpy()
    try:
        heat = heat_maps(network, frames)[place, 0].cpu().numpy()
    except NotImplementedError:  # a network with no cam_layer
        heat = np.zeros(face.shape[:2], np.float32)
    return {"face": face, "heat": heat, "track": np.array(timeline.track), "time_s": np.array(time_s)}


def _scored_row(row: dict[str, Any]) -> ScoredRow:
    method, dataset = row.get("method") or "", row.get("dataset") or ""
    return ScoredRow(row["video"], int(row["label"]), float(row["p_fake"]), method, dataset)


def review(
    folder: Path, split: str | None, moved: Mapping[str, str], worst: int, out: Path | None, device: str
) -> Path:
    """Write the page of a run's split, by default test if it has one, and return where it went."""
    only_val = (folder / "val_predictions.csv").is_file() and not (folder / "predictions.csv").is_file()
    split = split or ("val" if only_val else "test")
    every = read_run(folder, split).rows
    if not (rows := [_scored_row(row) for row in every if row["p_fake"]]):
        raise TellframeError(f"The run in {folder} scored no video. Its predictions say why.")
    config, out = _config(folder, split, moved), out or folder / f"{split}.html"
    checkpoint, errors = (
        _checkpoint(config, device),
        [row for label in (0, 1) for row in worst_rows(rows, label, worst)],
    )
    sample = np.random.default_rng(0).permutation(len(rows))[:_MOST_POINTS]
    plotted = dict.fromkeys([*(rows[place] for place in sorted(sample)), *errors])
    with resumable(out, checkpoint) as progress:
        data, sources = _sources(config, checkpoint, {row.video for row in plotted})
        checkpoint = replace(checkpoint, recipe=data.recipe)
        if lost := [row.video for row in plotted if row.video not in sources]:
            log.warning(f"{len(lost)} scored videos, such as {lost[0]}, are not in the data set, and get no picture.")
        shown, points = ([row.video for row in some if row.video in sources] for some in (errors, plotted))
        faces = progress.each("Heat maps", [sources[n] for n in shown], lambda one: _most_suspicious(checkpoint, one))
        codes = progress.each("Embeddings", [sources[n] for n in points], lambda one: _embedding(checkpoint, one))
        page = RunPage(
            name=folder.absolute().resolve().name,
            split=split,
            network=type(checkpoint.network).__name__,
            metrics=json.loads((folder / "metrics.json").read_bytes()),
            rows=rows,
            unscored=[row for row in every if not row["p_fake"]],
            worst=worst,
            moments={
                name: Moment(int(found["track"]), float(found["time_s"]), 0.0, found["face"], found["heat"])
                for name, found in zip(shown, faces, strict=True)
            },
            embeddings={name: found["embedding"] for name, found in zip(points, codes, strict=True)},
        )
        stem = save_results(
            out.with_suffix(""), lambda new: new.with_suffix(".html").write_bytes(render_run_page(page))
        )
    return stem.with_name(f"{stem.name}.html")
