"""A ViT that is taught, patch by patch, where a frame is forged."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tellframe.datamodules.clips.batch import ClipBatch
from tellframe.models.artifact_attention import to_distribution
from tellframe.models.baselines import FrameClassifier
from tellframe.models.encoders import ViTEncoder

_FULLY_FORGED = 0.4  # a difference map peaks at the eyes and mouth, and is weaker on the rest of a forged face


class PatchClassifier(FrameClassifier):
    """A label says one thing about a frame, and a map says one about each patch, so it learns in fewer steps.

    A frame's logit is that of `FrameClassifier` plus a soft maximum of its patches' logits.
    """

    encoder: ViTEncoder
    learns_maps = True

    def __init__(self, encoder: ViTEncoder | None = None, patch_weight: float = 4.0) -> None:
        super().__init__(encoder or ViTEncoder())
        self.patch_weight = patch_weight
        self.patch_head = nn.Linear(self.encoder.body.num_features, 1)
        nn.init.normal_(self.patch_head.weight, std=1e-3)
        nn.init.constant_(self.patch_head.bias, -2.0)  # about one patch in eight is forged

    def _logits(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """Of the frames, (N,), and of their patches, (N, 1, h, w)."""
        summary, patches = self.encoder.tokens(frames)
        with torch.autocast(frames.device.type, enabled=False):
            local = self.patch_head(F.rms_norm(patches, patches.shape[-1:]))[..., 0]  # (N, patches)
            strongest = local.logsumexp(dim=1) - math.log(local.shape[1]) + 2
            logits = self.head(self.encoder.pool(summary, patches))[:, 0] + strongest
        return logits, local.view(-1, 1, *self.encoder.body.patch_embed.grid_size)

    def encode(self, frames: Tensor) -> Tensor:
        """(N, 3, H, W) RGB in 0..1 -> (N,) fake logits."""
        return self._logits(frames)[0]

    def maps(self, frames: Tensor) -> Tensor:
        """(N, 3, H, W) -> (N, 1, h, w), a cell for each patch: its chance of being forged, scaled to sum to 1."""
        return to_distribution(F.logsigmoid(self._logits(frames)[1]))

    def losses(self, batch: ClipBatch) -> dict[str, Tensor]:
        """Binary cross-entropy of the frames, and of the patches against the map targets."""
        logits, local = self._logits(batch.frames.flatten(0, 1))
        labels, maps = batch.labels.repeat_interleave(batch.frames.shape[1]), batch.maps.flatten(0, 1)
        targets = F.adaptive_avg_pool2d((maps / _FULLY_FORGED).clamp(max=1), local.shape[-1])
        known = (labels == 0) | (maps.flatten(1).amax(dim=1) >= _FULLY_FORGED)  # a faint map teaches no patch
        errors = F.binary_cross_entropy_with_logits(local, targets, reduction="none").mean(dim=(1, 2, 3))
        return {
            "bce": F.binary_cross_entropy_with_logits(logits, labels),
            "patches": self.patch_weight * (errors * known).sum() / known.sum().clamp(min=1),
        }
