"""CariNet (Fosco et al.): a map of artifacts steers the classifier's attention."""

from pathlib import Path
from typing import Literal, Self, override

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tellframe.datamodules.clips.batch import ClipBatch
from tellframe.models.artifact_attention import ArtifactAttention, compare_maps
from tellframe.models.baselines import FrameClassifier
from tellframe.models.encoders import Encoder
from tellframe.models.gated_resnet import GatedResNet


class CariNet(FrameClassifier):
    """`encoder` takes a gate beside the frames. With no `attention` module, its keys are not gated.

    The defaults make CariNet-S. `attention_from` names a CariNet checkpoint whose attention module is reused, frozen.
    """

    def __init__(
        self,
        encoder: Encoder | None = None,
        attention: nn.Module | Literal["learned"] | None = "learned",
        attention_from: str | None = None,
        kl_weight: float = 1.0,
        cc_weight: float = -0.5,
        l1_weight: float = 1.0,
    ) -> None:
        super().__init__(encoder or GatedResNet())
        self.attention = ArtifactAttention() if attention == "learned" else attention
        self.weights = {"kl": kl_weight, "cc": cc_weight, "l1": l1_weight}
        self.learns_maps = isinstance(self.attention, ArtifactAttention) and not attention_from
        if attention_from:
            self._reuse_attention(Path(attention_from).expanduser())

    def _reuse_attention(self, checkpoint: Path) -> None:
        prefix = "network.attention."
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)["state_dict"]
        state = {name.removeprefix(prefix): value for name, value in state.items() if name.startswith(prefix)}
        if not state or not isinstance(self.attention, ArtifactAttention):
            raise ValueError(f"attention_from needs a learned attention module, both here and in {checkpoint}")
        self.attention.load_state_dict(state)
        self.attention.requires_grad_(False).eval()

    @override
    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.attention and not self.learns_maps:
            self.attention.eval()  # frozen means its batch statistics too
        return self

    def maps(self, frames: Tensor) -> Tensor | None:
        """(N, 3, H, W) -> (N, 1, H / 4, W / 4) maps that each sum to 1, or None with no attention module."""
        return self.attention(frames) if self.attention else None

    def _classify(self, frames: Tensor, maps: Tensor | None) -> Tensor:
        gate = None if maps is None else maps * maps[0].numel()  # with mean 1, keys keep their scale
        return self.head(self.encoder(frames, gate))[:, 0].float()

    def encode(self, frames: Tensor) -> Tensor:
        """(N, 3, H, W) RGB in 0..1 -> (N,) fake logits, with the attention gated by each frame's map."""
        return self._classify(frames, self.maps(frames))

    def losses(self, batch: ClipBatch) -> dict[str, Tensor]:
        """BCE + KL - 0.5 CC + L1. A frame's map terms count by its target's peak, which fades away from paint."""
        frames, targets = batch.frames.flatten(0, 1), batch.maps.flatten(0, 1)
        maps = self.maps(frames)
        logits = self._classify(frames, maps).view(batch.frames.shape[:2]).mean(dim=1)
        terms = {"bce": F.binary_cross_entropy_with_logits(logits, batch.labels)}
        if maps is not None and self.learns_maps:
            peaks = targets.flatten(1).amax(dim=1)
            measures = compare_maps(maps, targets)
            for name, weight in self.weights.items():
                terms[name] = weight * (measures[name] * peaks).sum() / peaks.count_nonzero().clamp(min=1)
        return terms
