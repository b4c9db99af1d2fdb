"""Trains the motion magnifier on frame pairs whose magnified frame is known."""

from pathlib import Path
from typing import override

import torch
import torch.nn.functional as F
from lightning import LightningModule
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor

from tellframe.models.magnifier import Magnifier, save_magnifier

# Near the border the target shows things that were outside both input frames.
BORDER_PX = 6


class MagnifierModule(LightningModule):
    """L1 training on (previous, current, target, alpha) batches. Writes `magnifier.pt` at the end."""

    def __init__(
        self, width: int = 16, shape_channels: int = 8, max_shift_px: float = 10.0, learning_rate: float = 0.005
    ) -> None:
        super().__init__()
        self.save_hyperparameters()
        self.network = Magnifier(width, shape_channels, max_shift_px)
        self.learning_rate = learning_rate

    @override
    def training_step(self, batch: tuple[Tensor, ...]) -> Tensor:
        loss = self._loss(*batch)
        self.log("train/loss", loss, prog_bar=True)
        return loss

    @override
    def validation_step(self, batch: tuple[Tensor, ...]) -> None:
        self.log("val/loss", self._loss(*batch), prog_bar=True, batch_size=len(batch[0]), sync_dist=True)

    @override
    def on_train_end(self) -> None:
        if self.trainer.is_global_zero:
            save_magnifier(self.network, Path(self.trainer.default_root_dir) / "magnifier.pt")

    @override
    def configure_optimizers(self) -> OptimizerLRScheduler:
        optimizer = torch.optim.Adam(self.parameters(), self.learning_rate)
        steps = int(self.trainer.estimated_stepping_batches)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def _loss(self, previous: Tensor, current: Tensor, target: Tensor, alpha: Tensor) -> Tensor:
        # The gate only scales the displacement, so it has nothing to teach and stays open.
        output = self.network(previous / 255, current / 255, torch.ones_like(current[:, :1]), alpha)
        inside = (..., slice(BORDER_PX, -BORDER_PX), slice(BORDER_PX, -BORDER_PX))
        return F.l1_loss(output[inside], target[inside] / 255)
