"""FTCN (Zheng et al., 2021): convolutions that see only along time, then a transformer over time."""

from collections.abc import Sequence
from typing import override

import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from tellframe.models.encoders import Normalise
from tellframe.models.network import Network


def _temporal(inputs: int, outputs: int, frames: int = 1) -> nn.Sequential:
    convolution = nn.Conv3d(inputs, outputs, (frames, 1, 1), padding=(frames // 2, 0, 0), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm3d(outputs))


class _Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        last = _temporal(width, 4 * width)
        nn.init.zeros_(last.get_parameter("1.weight"))  # each block starts as its shortcut
        self.branch = nn.Sequential(
            _temporal(inputs, width), nn.ReLU(inplace=True), _temporal(width, width, 3), nn.ReLU(inplace=True), last
        )
        self.shortcut = nn.Identity() if inputs == 4 * width else _temporal(inputs, 4 * width)

    @override
    def forward(self, features: Tensor) -> Tensor:
        return (self.branch(features) + self.shortcut(features)).relu_()


class FTCN(Network):
    """A 3D ResNet with kernels of one pixel, trained from scratch. Every frame of a window gets the window's logit.

    `width` is that of the stem, and `blocks` counts the bottlenecks of each stage.
    """

    preferred_px = 224

    def __init__(self, window: int = 32, width: int = 64, blocks: Sequence[int] = (3, 4, 6), heads: int = 16) -> None:
        super().__init__()
        if window < 2 or len(blocks) < 2:
            raise ValueError(f"FTCN needs a window of at least 2 and at least 2 stages, not {window} and {len(blocks)}")
        self.window, self.hop = window, window // 2
        self.normalise = Normalise({"mean": IMAGENET_DEFAULT_MEAN, "std": IMAGENET_DEFAULT_STD})
        layers: list[nn.Module] = [_temporal(3, width, 5), nn.MaxPool3d((1, 4, 4)), nn.ReLU(inplace=True)]
        channels = width
        for stage, count in enumerate(blocks):
            if stage:  # pooling takes the place of strides, and halves time once
                layers.append(nn.MaxPool3d((2 if stage == 1 else 1, 2, 2)))
            for _ in range(count):
                layers.append(_Bottleneck(channels, width << stage))
                channels = 4 * width << stage
        self.body = nn.Sequential(*layers).to(memory_format=torch.channels_last_3d)
        self.summary = nn.Parameter(0.02 * torch.randn(1, 1, channels))
        self.places = nn.Parameter(0.02 * torch.randn(1, 1 + window // 2, channels))
        self.transformer = nn.TransformerEncoderLayer(
            channels, heads, 2 * channels, dropout=0.1, activation="gelu", batch_first=True, norm_first=True
        )
        self.head = nn.Sequential(nn.LayerNorm(channels), nn.Linear(channels, 1))

    @property
    def cam_layer(self) -> nn.Module:
        """The last stage. Its output has a time axis."""
        return self.body

    def encode(self, frames: Tensor) -> Tensor:
        """(N, 3, H, W) RGB in 0..1 -> the same, normalised. The convolutions are all in `decide`."""
        return self.normalise(frames)

    def decide(self, codes: Tensor) -> Tensor:
        """(B, T, 3, H, W) -> (B, T): the window's fake logit, repeated."""
        moments = self.body(codes.transpose(1, 2)).mean(dim=(3, 4)).mT  # (B, T / 2, channels)
        tokens = torch.cat([self.summary.expand(moments.shape[0], -1, -1), moments], dim=1) + self.places
        return self.head(self.transformer(tokens)[:, 0]).expand(-1, self.window)
