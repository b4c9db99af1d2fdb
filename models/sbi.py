"""The network of self-blended images (Shiohara and Yamasaki, 2022). Its fakes are made by `data.self_blend`."""

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.func import functional_call

from tellframe.datamodules.clips.batch import ClipBatch
from tellframe.models.baselines import FrameClassifier
from tellframe.models.encoders import Encoder


class SharpnessAware(FrameClassifier):
    """A `FrameClassifier` trained by sharpness-aware minimisation (Foret et al., 2021), under any optimiser."""

    def __init__(self, encoder: Encoder | None = None, rho: float = 0.05) -> None:
        super().__init__(encoder)
        self.rho = rho

    def losses(self, batch: ClipBatch) -> dict[str, Tensor]:
        """Binary cross-entropy at the weights that lie `rho` uphill. Its gradient is the one that SAM steps along."""
        here = super().losses(batch)
        if not (self.rho and torch.is_grad_enabled()):
            return here
        weights = {name: weight for name, weight in self.named_parameters() if weight.requires_grad}
        slopes = torch.autograd.grad(here["bce"], list(weights.values()), materialize_grads=True)
        reach = self.rho / (torch.nn.utils.get_total_norm(slopes) + 1e-12)
        uphill = {name: weight + reach * slope for (name, weight), slope in zip(weights.items(), slopes, strict=True)}
        # Copies, so that batch norm's statistics stay those of the weights that will score.
        statistics = {name: buffer.clone() for name, buffer in self.named_buffers()}
        logits = functional_call(self, (uphill, statistics), batch.frames.flatten(0, 1)[:, None])
        return {
            "bce": F.binary_cross_entropy_with_logits(logits, batch.labels.repeat_interleave(batch.frames.shape[1]))
        }
