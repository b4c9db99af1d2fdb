"""What a finished run adds to W&B: ROC curves, score distributions, a row for each video, and the uploads asked for."""

import io
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import torch
import wandb
from torchmetrics.functional.classification import binary_roc

from tellframe.analysis.breakdown import parts_of
from tellframe.analysis.metrics import NAMES
from tellframe.analysis.tables import read_csv
from tellframe.datamodules.clips.reading import SplitVideo
from tellframe.datamodules.faces.crops import first_part, read_crops
from tellframe.engine.run_folder import RunFolder

CHARTS = {  # key: x, y, what tells the lines apart, title
    "roc": ("false alarms", "hits", None, "ROC of videos"),
    "scores": ("p_fake", "share of videos", "label", "Scores of real and fake videos"),
}
_COLUMNS = ("video", "label", "p_fake", "status", "reason", "method")
_BY_PART = ("real_videos", "fake_videos", *(f"video_{name}" for name in NAMES), "video_auc_low", "video_auc_high")
_CURVE_POINTS = 1000
_WORST = 16  # videos of each split whose faces are uploaded, if the user asks for any


def _roc(labels: np.ndarray, logits: np.ndarray) -> list[list[Any]]:
    ranks = np.unique(logits, return_inverse=True)[1] / len(logits)  # large logits would saturate a sigmoid
    points = torch.stack(binary_roc(torch.from_numpy(ranks), torch.from_numpy(labels))[:2], dim=1)
    return points[np.unique(np.linspace(0, len(points) - 1, _CURVE_POINTS).round().astype(int)).tolist()].tolist()


def _distribution(labels: np.ndarray, p_fake: np.ndarray) -> list[list[Any]]:
    points = []
    for label in np.unique(labels):
        counts, edges = np.histogram(p_fake[labels == label], bins=20, range=(0, 1))
        middles, shares = (edges[1:] + edges[:-1]) / 2, counts / counts.sum()
        points += [[x, y, ("real", "fake")[label]] for x, y in zip(middles.tolist(), shares.tolist(), strict=True)]
    return points


def _chart(key: str, split: str, points: list[list[Any]]) -> dict[str, Any]:
    x, y, stroke, title = CHARTS[key]
    table = wandb.Table(columns=[name for name in (x, y, stroke) if name], data=points)
    return {f"{split}/{key}": wandb.plot.line(table, x, y, stroke, f"{title} ({split})")}


def _breakdown(metrics: dict[str, Any], split: str) -> wandb.Table:
    """A row for the whole split, and for each of its methods, columns' values and data sets."""
    parts = {"all": {name: metrics.get(f"{split}/{name}") for name in _BY_PART}} | parts_of(metrics, split)
    return wandb.Table(columns=["part", *_BY_PART], data=[[k, *map(v.get, _BY_PART)] for k, v in parts.items()])


def _worst(rows: list[dict[str, Any]], sources: Sequence[SplitVideo], uploads: Collection[str]) -> wandb.Table:
    """The videos with the largest errors, each with a face or the start of its first face track."""
    by_name = {source.video.name: source for source in sources}
    kinds, cells = [kind for kind in ("faces", "videos") if kind in uploads], []
    for row in sorted(rows, key=lambda row: -abs(row["label"] - row["p_fake"]))[:_WORST]:
        source = by_name[row["video"]]
        number, run = source.spans[0]
        crops = source.stored.entry.track(number).folder
        media: list[Any] = []
        if "faces" in kinds:
            media.append(wandb.Image(read_crops(crops, run[:1])[0].permute(1, 2, 0).numpy()))
        if "videos" in kinds:
            media.append(wandb.Video(io.BytesIO(first_part(crops, run.stop)), format="mp4"))
        cells.append([row["video"], row["label"], row["p_fake"], *media])
    return wandb.Table(columns=["video", "label", "p_fake", *kinds], data=cells)


def report(opened: Any, run: RunFolder, sources: Mapping[str, Sequence[SplitVideo]], uploads: Collection[str]) -> None:
    """It is drawn from the folder's own files, so W&B shows the numbers that they hold."""
    for split, file in run.predictions.items():
        if not file.is_file():
            continue
        rows: list[dict[str, Any]] = [
            row | {"label": int(row["label"]), "p_fake": float(row["p_fake"]) if row["p_fake"] else None}
            for row in read_csv(file)
        ]
        cells = [[row.get(name) for name in _COLUMNS] for row in rows]
        logged: dict[str, Any] = {f"{split}/predictions": wandb.Table(columns=list(_COLUMNS), data=cells)}
        logged[f"{split}/breakdown"] = _breakdown(run.read_metrics() or {}, split)
        if scored := [row for row in rows if row["p_fake"] is not None]:
            labels, p_fake, logits = (np.array([row[name] for row in scored]) for name in ("label", "p_fake", "logit"))
            logged |= _chart("scores", split, _distribution(labels, p_fake))
            if len(set(labels)) == 2:
                logged |= _chart("roc", split, _roc(labels, logits.astype(float)))
            if {"faces", "videos"} & set(uploads) and split in sources:
                logged[f"{split}/worst"] = _worst(scored, sources[split], uploads)
        opened.log(logged)
    if "checkpoints" in uploads and run.best.is_file():
        opened.log_artifact(run.best, name=f"model-{opened.id}", type="model")
