"""GenD (Yermakov et al., 2025): a ViT's LayerNorms are tuned so that its codes lie well on the unit sphere."""

import torch
import torch.nn.functional as F
from torch import Tensor

from tellframe.datamodules.clips.batch import ClipBatch
from tellframe.models.baselines import FrameClassifier
from tellframe.models.encoders import ViTEncoder


def sphere_losses(codes: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """Alignment and uniformity (Wang and Isola, 2020) of (N, D) unit codes.

    The first is the mean squared distance between two codes of one class, and the second the log of the mean of
    exp(-2 x squared distance) over all pairs.
    """
    first, second = torch.triu_indices(len(codes), len(codes), 1, device=codes.device)
    squared = (2 - 2 * codes @ codes.T)[first, second]
    alike = labels[first] == labels[second]
    uniformity = (-2 * squared).exp().mean().log() if len(squared) else squared.sum()
    return (squared * alike).sum() / alike.sum().clamp(min=1), uniformity


class GenD(FrameClassifier):
    """A linear layer on the L2-normalised class token."""

    encoder: ViTEncoder

    def __init__(
        self, encoder: ViTEncoder | None = None, alignment_weight: float = 0.1, uniformity_weight: float = 0.5
    ) -> None:
        encoder = encoder or ViTEncoder()
        super().__init__(encoder, width=encoder.body.num_features)
        self.alignment_weight, self.uniformity_weight = alignment_weight, uniformity_weight

    def head_input(self, frames: Tensor) -> Tensor:
        """(N, 3, H, W) RGB in 0..1 -> (N, D), each of length 1."""
        return F.normalize(self.encoder.tokens(frames)[0])

    def losses(self, batch: ClipBatch) -> dict[str, Tensor]:
        """Binary cross-entropy, alignment and uniformity, over the frames of the batch."""
        codes = self.head_input(batch.frames.flatten(0, 1))
        labels = batch.labels.repeat_interleave(batch.frames.shape[1])
        with torch.autocast(codes.device.type, enabled=False):
            alignment, uniformity = sphere_losses(codes, labels)
            return {
                "bce": F.binary_cross_entropy_with_logits(self.head(codes)[:, 0], labels),
                "alignment": self.alignment_weight * alignment,
                "uniformity": self.uniformity_weight * uniformity,
            }
