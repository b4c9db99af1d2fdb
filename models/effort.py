"""Effort (Yan et al., 2025): of each attention matrix, only the smallest singular components are trained."""

from typing import override

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tellframe.datamodules.clips.batch import ClipBatch
from tellframe.models.baselines import FrameClassifier
from tellframe.models.encoders import ViTEncoder


class ResidualSubspace(nn.Module):
    """A linear layer as its frozen principal part plus `rank` trained components, left x diag(values) x right^T.

    timm keeps queries, keys and values in one layer, so each square block of rows is decomposed alone.
    Without `decompose`, the components start at zero, which spares the SVD of weights that are about to be replaced.
    """

    def __init__(self, layer: nn.Linear, rank: int, decompose: bool = True) -> None:
        super().__init__()
        side = layer.in_features
        if not 0 < rank < side:
            raise ValueError(f"Effort's rank must be from 1 to {side - 1}, not {rank}")
        blocks = layer.weight.detach().view(-1, side, side)
        if decompose:
            left, values, right = torch.linalg.svd(blocks)
            left, values, right = left[..., -rank:], values[..., -rank:], right.mT[..., -rank:]
        else:
            left = right = torch.eye(side, rank).expand(len(blocks), -1, -1)
            values = torch.zeros(len(blocks), rank)
        self.left, self.values, self.right = (nn.Parameter(part.contiguous().clone()) for part in (left, values, right))
        self.bias = layer.bias
        # Not buffers, which DDP would send to every device at every step.
        self.principal, self.first_left, self.first_right, self.energy = (
            nn.Parameter(part.detach().contiguous().clone(), requires_grad=False)
            for part in (blocks - self._residual(), left, right, blocks.square().sum(dim=(1, 2)))
        )

    def _residual(self) -> Tensor:
        return (self.left * self.values[:, None]) @ self.right.mT

    @override
    def forward(self, inputs: Tensor) -> Tensor:
        # As two thin products, so that no gradient of a whole matrix is computed.
        down, up = self.right.mT.flatten(0, 1), torch.block_diag(*(self.left * self.values[:, None]))
        return F.linear(inputs, self.principal.flatten(0, 1), self.bias) + F.linear(F.linear(inputs, down), up)

    def penalties(self) -> Tensor:
        """(blocks, 2): how far the singular vectors are from orthonormal, and the change in the squared norm.

        The frozen vectors span all that the trained ones did not at first, so U U^T - I is u u^T - u0 u0^T.
        """
        pairs = ((self.left, self.first_left), (self.right, self.first_right))
        skews = [torch.linalg.matrix_norm(now @ now.mT - first @ first.mT) for now, first in pairs]
        energy = (self.principal + self._residual()).square().sum(dim=(1, 2))
        return torch.stack([(skews[0] + skews[1]) / 2, (energy - self.energy).abs()], dim=1)


class SubspaceViTEncoder(ViTEncoder):
    """A frozen ViT in which the last `rank` singular components of each attention matrix are trained."""

    def __init__(
        self, name: str = "vit_small_patch14_dinov2.lvd142m", size: int = 224, pretrained: bool = True, rank: int = 1
    ) -> None:
        super().__init__(name, size, pretrained)
        self.body.requires_grad_(False)
        for block in self.body.blocks:
            block.attn.qkv = ResidualSubspace(block.attn.qkv, rank, pretrained)
            block.attn.proj = ResidualSubspace(block.attn.proj, rank, pretrained)


class Effort(FrameClassifier):
    """A linear layer on the class token of a `SubspaceViTEncoder`."""

    encoder: SubspaceViTEncoder

    def __init__(
        self, encoder: SubspaceViTEncoder | None = None, orthogonal_weight: float = 1.0, energy_weight: float = 1.0
    ) -> None:
        encoder = encoder or SubspaceViTEncoder()
        if not isinstance(encoder, SubspaceViTEncoder):
            raise TypeError(f"Effort needs a SubspaceViTEncoder, not a {type(encoder).__name__}")
        super().__init__(encoder, width=encoder.body.num_features)
        self.orthogonal_weight, self.energy_weight = orthogonal_weight, energy_weight

    def head_input(self, frames: Tensor) -> Tensor:
        """(N, 3, H, W) RGB in 0..1 -> (N, D) class tokens."""
        return self.encoder.tokens(frames)[0]

    def losses(self, batch: ClipBatch) -> dict[str, Tensor]:
        """Binary cross-entropy, and the two constraints as means over the matrices."""
        with torch.autocast(batch.frames.device.type, enabled=False):
            layers = (module for module in self.modules() if isinstance(module, ResidualSubspace))
            skew, drift = torch.cat([layer.penalties() for layer in layers]).mean(dim=0)
        terms = {"orthogonal": self.orthogonal_weight * skew, "energy": self.energy_weight * drift}
        return super().losses(batch) | terms
