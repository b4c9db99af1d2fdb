"""What a test leaves behind: predictions.csv, metrics.json and a few lines for the user."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lightning import Trainer

from tellframe.analysis.pooling import video_logit
from tellframe.analysis.tables import write_csv
from tellframe.engine.callbacks.measures import Measures
from tellframe.engine.callbacks.metrics import DetectionMetrics
from tellframe.engine.run_folder import RunFolder
from tellframe.inference.scoring import why_unscored
from tellframe.models.detector import Detector

_COLUMNS = ("video", "label", "p_fake", "status", "reason", "logit", "group", "method")


def _predictions(metrics: DetectionMetrics, split: str) -> Iterator[tuple[object, ...]]:
    assert metrics.calibration
    data, timelines = metrics.data, metrics.timelines.get(split, {})
    for number, source in enumerate(data.sources[split]):
        video, entry = source.video, source.stored.entry
        logit = p_fake = None
        if number in timelines:
            logit = video_logit(timelines[number])
            p_fake = float(metrics.calibration.probability(logit))
            status, reason = "damaged" if entry.damage else "ok", entry.damage
        elif source.spans:
            status, reason = "skipped", f"trainer.limit_{split}_batches ended the pass first"
        else:
            status, reason = why_unscored(entry, data.recipe.frames_covered(data.length))
        yield video.name, video.label, p_fake, status, reason, logit, video.group, video.method


def write_predictions(metrics: DetectionMetrics, split: str, path: Path) -> None:
    write_csv(path, _COLUMNS, _predictions(metrics, split))


def run_test(trainer: Trainer, detector: Detector, measures: Measures, run: RunFolder) -> dict[str, Any]:
    """Score the test split, write predictions.csv, and return the split's metrics."""
    data = measures.detection.data
    data.setup("test")
    if any(source.spans for source in data.sources["test"]):
        trainer.test(detector, datamodule=data, verbose=False)
    if trainer.is_global_zero:
        write_predictions(measures.detection, "test", run.path / "predictions.csv")
    return measures.summary("test")


def finish(trainer: Trainer, run: RunFolder, results: dict[str, Any]) -> None:
    if trainer.is_global_zero:
        run.write_metrics(results)
        for logger in trainer.loggers:
            logger.log_metrics({k: v for k, v in results.items() if v is not None}, trainer.global_step)
            logger.finalize("success")
        show(results, run.path)


def show(results: dict[str, Any], folder: Path) -> None:
    for split in ("val", "test"):
        if f"{split}/videos" not in results:
            continue
        of = {name.removeprefix(f"{split}/"): value for name, value in results.items()}
        auc = "undefined" if of["video_auc"] is None else f"{of['video_auc']:.3f}"
        if of["video_auc_low"] is not None:
            auc += f" (95% interval {of['video_auc_low']:.3f} to {of['video_auc_high']:.3f})"
        line = f"{split}: video AUC {auc} on {of['real_videos']} real and {of['fake_videos']} fake videos"
        line += f", {of['unscored_videos']} unscored"
        line += f" ({of['missing_videos']} not downloaded)" if of["missing_videos"] else ""
        print(line + ("; this copy of the data set is partial" if of["partial"] else ""))
        if of.get("temporal_overlap") is not None:
            print(
                f"{split}: true overlap of forged frames {of['temporal_overlap']:.3f}; the paper's IoU "
                f"{of['temporal_paper_iou']:.3f}, where always answering real gets {of['temporal_always_real_iou']:.3f}"
            )
    if results.get("generated_data"):
        print("These are drawn faces: the run checks the pipeline, and is no detector for real footage.")
    print(f"Results are in {folder}")
