"""The LightningModule that trains and scores every detector."""

import math
from typing import Any, NamedTuple

import torch
from lightning import LightningModule
from timm.optim import create_optimizer_v2
from torch import Tensor
from torch.optim.lr_scheduler import LambdaLR, ReduceLROnPlateau

from tellframe.datamodules.clips.batch import Chunk, ClipBatch
from tellframe.models.network import Network
from tellframe.models.windows import WindowScorer

SCHEDULES = ("plateau", "cosine", "constant")
_PLATEAU_METRIC = "val/frame_accuracy"


class Optimisation(NamedTuple):
    name: str = "adam"  # any optimiser that timm knows
    lr: float = 1e-3
    weight_decay: float = 0.0
    schedule: str = "plateau"
    patience: int = 2  # epochs without a better validation accuracy before the rate is cut to a fifth
    warmup: float = 0.0  # share of a cosine schedule's steps


class ChunkScores(NamedTuple):
    rows: Tensor  # (windows, judged)
    logits: Tensor  # (windows, judged)
    maps: Tensor | None  # (T, 1, h, w), where the chunk has map targets and the network makes maps


class Detector(LightningModule):
    def __init__(self, network: Network, optimisation: Optimisation | None = None, control: str | None = None) -> None:
        super().__init__()
        self.network = network
        self.optimisation = optimisation or Optimisation()
        self.scorer = WindowScorer(network, control)

    def training_step(self, batch: ClipBatch) -> Tensor:
        terms = self.network.losses(batch)
        loss = torch.stack(list(terms.values())).sum()
        logged = {f"train/{name}": value for name, value in (terms | {"loss": loss}).items()}
        self.log_dict(logged, batch_size=len(batch.labels))
        return loss

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        # Filled in on the device: Lightning would copy a number there, and the copy waits for the step so far.
        self.log("train/lr", torch.full((), float(optimizer.param_groups[0]["lr"]), device=self.device), batch_size=1)

    def validation_step(self, chunk: Chunk) -> ChunkScores:  # type: ignore[override]
        # Scores are in full precision, so that they do not depend on the machine that computes them.
        with torch.autocast(self.device.type, enabled=False):
            frames = chunk.clip.frames[0]
            rows, logits = self.scorer.feed(frames, chunk.rows, chunk.continues, chunk.other_source_frames)
            return ChunkScores(rows, logits, self.network.maps(frames) if chunk.clip.maps.any() else None)

    def on_validation_epoch_end(self) -> None:
        """Lightning would step a plateau schedule after the epoch's checkpoint, and a resumed run would miss it."""
        fitting = self.trainer.state.fn == "fit" and not self.trainer.sanity_checking
        if fitting and isinstance(plateau := self.lr_schedulers(), ReduceLROnPlateau):
            plateau.step(float(self.trainer.callback_metrics[_PLATEAU_METRIC]))

    def lr_scheduler_step(self, scheduler: Any, metric: Any) -> None:
        if not isinstance(scheduler, ReduceLROnPlateau):
            scheduler.step()

    def test_step(self, chunk: Chunk) -> ChunkScores:  # type: ignore[override]
        return self.validation_step(chunk)

    def configure_optimizers(self) -> Any:
        how = self.optimisation
        trained = [parameter for parameter in self.parameters() if parameter.requires_grad]
        optimizer = create_optimizer_v2(trained, how.name, lr=how.lr, weight_decay=how.weight_decay)
        if how.schedule == "constant":
            return optimizer
        if how.schedule == "plateau":
            plateau = ReduceLROnPlateau(optimizer, mode="max", factor=0.2, patience=how.patience)
            # Lightning insists on a metric for it, and train/loss is there even in an epoch with no validation.
            return {"optimizer": optimizer, "lr_scheduler": {"scheduler": plateau, "monitor": "train/loss"}}
        steps = self.trainer.estimated_stepping_batches

        def cosine(step: int) -> float:
            return min((step + 1) / (how.warmup * steps + 1), 1) * (1 + math.cos(math.pi * min(step / steps, 1))) / 2

        return {
            "optimizer": optimizer,
            "lr_scheduler": {"scheduler": LambdaLR(optimizer, cosine), "interval": "step"},
        }
