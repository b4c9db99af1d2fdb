"""What a test leaves behind: predictions.csv, metrics.json and a few lines for the user."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lightning import Trainer

from tellframe.analysis.breakdown import parts_of
from tellframe.analysis.report.wording import printable
from tellframe.analysis.tables import write_csv
from tellframe.datamodules.base import VideoDataModule
from tellframe.engine.callbacks.metrics import DetectionMetrics
from tellframe.engine.run_folder import RunFolder
from tellframe.inference.predictions import Prediction, prediction
from tellframe.models.detector import Detector

_MOST_PARTS = 12


def _predictions(metrics: DetectionMetrics, split: str) -> Iterator[Prediction]:
    assert metrics.calibration
    data, timelines = metrics.data, metrics.timelines.get(split, {})
    needed = data.recipe.frames_covered(data.length)
    for number, source in enumerate(data.sources[split]):
        row = prediction(source, timelines.get(number, []), metrics.calibration, needed, data.protocol)
        if source.spans and number not in timelines:
            row = row._replace(status="skipped", reason=f"trainer.limit_{split}_batches ended the pass first")
        yield row


def write_predictions(metrics: DetectionMetrics, split: str, path: Path) -> None:
    """A row for every video of the split's latest pass."""
    write_csv(path, Prediction._fields, _predictions(metrics, split))


def run_test(trainer: Trainer, detector: Detector, data: VideoDataModule, run: RunFolder) -> dict[str, Any]:
    """Score the test split, write predictions.csv, and return the split's metrics."""
    metrics = detector.metric_callbacks
    data.setup("test")
    metrics.detection.data = data
    if any(source.spans for source in data.sources["test"]):
        trainer.test(detector, datamodule=data, verbose=False)
    if trainer.is_global_zero:
        write_predictions(metrics.detection, "test", run.predictions["test"])
    return detector.test_metrics or metrics.summary("test")


def finish(trainer: Trainer, run: RunFolder, results: dict[str, Any]) -> None:
    """Write metrics.json, close the loggers and tell the user."""
    if trainer.is_global_zero:
        run.write_metrics(results)
        for logger in trainer.loggers:
            logger.log_metrics({k: v for k, v in results.items() if v is not None}, trainer.global_step)
            logger.finalize("success")
        show(results, run.path)


def _headline(of: dict[str, Any]) -> str:
    auc = "undefined" if of["video_auc"] is None else f"{of['video_auc']:.3f}"
    if of["video_auc_low"] is not None:
        auc += f" (95% interval {of['video_auc_low']:.3f} to {of['video_auc_high']:.3f})"
    return f"video AUC {auc} on {of['real_videos']} real and {of['fake_videos']} fake videos"


def _show_parts(results: dict[str, Any], split: str) -> None:
    """Each data set of several, or else each method of several."""
    parts = parts_of(results, split)
    shown = [name for name in parts if "frames" in parts[name]] or [n for n in parts if n.startswith("method/")]
    for name in shown[:_MOST_PARTS] if shown[1:] else ():
        print(f"  {printable(name.partition('/')[2])}: {_headline(parts[name])}")
    if shown[_MOST_PARTS:]:
        print(f"  and {len(shown) - _MOST_PARTS} more in metrics.json")


def show(results: dict[str, Any], folder: Path) -> None:
    """Print the headline of each split, and where the rest is."""
    for split in ("val", "test"):
        if f"{split}/videos" not in results:
            continue
        of = {name.removeprefix(f"{split}/"): value for name, value in results.items()}
        line = f"{split}: {_headline(of)}, {of['unscored_videos']} unscored"
        line += f" ({of['missing_videos']} not downloaded)" if of["missing_videos"] else ""
        line += "; this copy of the data set is partial" if of["partial"] else ""
        print(f"{line}; protocol {of.get('protocol', 'tellframe')}")
        _show_parts(results, split)
        if of.get("temporal_overlap") is not None:
            print(
                f"{split}: true overlap of forged frames {of['temporal_overlap']:.3f}; the paper's IoU "
                f"{of['temporal_paper_iou']:.3f}, where always answering real gets {of['temporal_always_real_iou']:.3f}"
            )
    if results.get("generated_data"):
        print("These are drawn faces: the run checks the pipeline, and is no detector for real footage.")
    print(f"Results are in {folder}")
