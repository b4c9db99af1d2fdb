"""Detectors to compare with."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.models.video import R3D_18_Weights, r3d_18

from tellframe.datamodules.clips.batch import ClipBatch
from tellframe.models.encoders import Encoder, Normalise, TimmEncoder, meso_blocks
from tellframe.models.network import Network


class FrameClassifier(Network):
    """A linear layer on any encoder (by default a ResNet-18), trained and run on each frame alone.

    A subclass that writes `head_input` gives its `width`.
    """

    def __init__(self, encoder: Encoder | None = None, width: int | None = None) -> None:
        super().__init__()
        self.encoder = encoder = encoder or TimmEncoder()
        self.head = nn.Linear(width or encoder.width, 1)
        nn.init.normal_(self.head.weight, std=1e-3)  # a random head would push pretrained weights at random

    @property
    def cam_layer(self) -> nn.Module:
        """That of the encoder."""
        return self.encoder.cam_layer

    def head_input(self, frames: Tensor) -> Tensor:
        """(N, 3, H, W) RGB in 0..1 -> (N, width), what the linear layer reads."""
        return self.encoder(frames)

    def encode(self, frames: Tensor) -> Tensor:
        """(N, 3, H, W) RGB in 0..1 -> (N,) fake logits."""
        return self.head(self.head_input(frames))[:, 0].float()

    def losses(self, batch: ClipBatch) -> dict[str, Tensor]:
        """Binary cross-entropy of each frame against its clip's label."""
        logits = self.encode_clips(batch.frames)
        return {"bce": F.binary_cross_entropy_with_logits(logits, batch.labels[:, None].expand_as(logits))}


class Meso4(Network):
    """Afchar et al., 2018."""

    def __init__(self, size: int = 256) -> None:
        super().__init__()
        self._size = size
        self.blocks = meso_blocks(3)
        hidden = nn.Linear(16 * (size // 64) ** 2, 16)
        self.head = nn.Sequential(nn.Dropout(0.5), hidden, nn.LeakyReLU(0.1), nn.Dropout(0.5), nn.Linear(16, 1))

    @property
    def input_px(self) -> int:
        """The `size` that its dense layer was built for."""
        return self._size

    @property
    def cam_layer(self) -> nn.Module:
        """The last features before the final pooling."""
        return self.blocks[-2]

    def encode(self, frames: Tensor) -> Tensor:
        """(N, 3, size, size) RGB in 0..1 -> (N,) fake logits."""
        return self.head(self.blocks(frames).flatten(1))[:, 0]


class CnnGru(Network):
    """A two-way GRU over an encoder's codes (Sabir et al., 2019)."""

    def __init__(self, encoder: Encoder | None = None, window: int = 5, hidden: int = 256) -> None:
        super().__init__()
        self.window = window
        self.encoder = encoder = encoder or TimmEncoder()
        self.gru = nn.GRU(encoder.width, hidden, batch_first=True, bidirectional=True)
        self.head = nn.Linear(2 * hidden, 1)

    @property
    def cam_layer(self) -> nn.Module:
        """That of the encoder."""
        return self.encoder.cam_layer

    def encode(self, frames: Tensor) -> Tensor:
        """(N, 3, H, W) RGB in 0..1 -> (N, D) codes."""
        return self.encoder(frames).float()

    def decide(self, codes: Tensor) -> Tensor:
        """(B, T, D) codes -> (B, T) fake logits, each of which has seen the whole window."""
        return self.head(self.gru(codes)[0])[..., 0]


class ResNet3D(Network):
    """torchvision's 3D ResNet-18, pretrained on Kinetics-400. Every frame of a window gets the window's logit."""

    preferred_px = 112

    def __init__(self, window: int = 16, pretrained: bool = True) -> None:
        super().__init__()
        self.window, self.hop = window, max(window // 2, 1)
        weights = R3D_18_Weights.KINETICS400_V1
        self.normalise = Normalise(vars(weights.transforms()))
        self.body = r3d_18(weights=weights if pretrained else None).to(memory_format=torch.channels_last_3d)
        self.body.fc = nn.Linear(self.body.fc.in_features, 1)

    @property
    def cam_layer(self) -> nn.Module:
        """The third of the four stages. Its output has a time axis."""
        return self.body.layer3

    def encode(self, frames: Tensor) -> Tensor:
        """(N, 3, H, W) RGB in 0..1 -> the same, normalised. The 3D convolutions are all in `decide`."""
        return self.normalise(frames)

    def decide(self, codes: Tensor) -> Tensor:
        """(B, T, 3, H, W) -> (B, T): the window's fake logit, repeated."""
        return self.body(codes.transpose(1, 2)).expand(-1, self.window)  # in: (B, 3, T, H, W)
