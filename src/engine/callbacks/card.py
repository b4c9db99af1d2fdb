"""Lightning's side of checkpoints. It is apart from `checkpoint`, so that scoring a video loads no Lightning."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.plugins.io import TorchCheckpointIO

from tellframe.engine.callbacks.metrics import DetectionMetrics
from tellframe.inference.checkpoint import CHECKPOINT_FORMAT, TrainedOn, save_checkpoint


class AtomicCheckpointIO(TorchCheckpointIO):
    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        save_checkpoint(checkpoint, Path(path))


class CheckpointCard(Callback):
    """Writes the `tellframe` section of each checkpoint."""

    def __init__(self, model: dict[str, Any], metrics: DetectionMetrics) -> None:
        self.model, self.metrics = model, metrics

    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        data, calibration = self.metrics.data, self.metrics.calibration
        videos = [source.video for source in data.sources["train"] if source.spans]
        fakes = [video for video in videos if video.label and data.self_blend < 1]
        methods = sorted({video.method for video in fakes if video.method})
        reals = sum(not video.label for video in videos)
        checkpoint["tellframe"] = {
            "format": CHECKPOINT_FORMAT,
            "model": self.model,
            "recipe": asdict(data.recipe),
            "clip_length": data.length,
            "calibration": asdict(calibration) if calibration else None,
            "trained_on": asdict(
                TrainedOn(data.title, data.generated, methods, reals, len(fakes), data.self_blend > 0)
            ),
        }
