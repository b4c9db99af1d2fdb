"""CariNet's classifier: a ResNet with self-attention whose keys are multiplied by the artifact map."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tellframe.models.encoders import Encoder, Normalise, timm_model

_MAX_KEYS_SIDE = 14  # keys and values are pooled to this, since attention between all places is too costly


class GatedAttention(nn.Module):
    """Residual self-attention over (N, C, H, W) features, whose keys are multiplied by an (N, 1, h, w) gate."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.query, self.key = nn.Linear(channels, channels // 4), nn.Linear(channels, channels // 4)
        self.value = nn.Linear(channels, channels)
        self.gain = nn.Parameter(torch.zeros(()))  # at 0, the pretrained network is unchanged

    def forward(self, features: Tensor, gate: Tensor | None) -> Tensor:
        """(N, C, h, w) features -> the same shape. The gate is (N, 1, any, any) with a mean of 1."""
        side = min(features.shape[-1], _MAX_KEYS_SIDE)
        pooled = F.adaptive_avg_pool2d(features, side).flatten(2).mT  # (N, keys, C)
        keys = self.key(pooled)
        if gate is not None:
            keys = keys * F.adaptive_avg_pool2d(gate, side).flatten(2).mT.to(keys.dtype)
        weights = (self.query(features.flatten(2).mT) @ keys.mT / keys.shape[-1] ** 0.5).softmax(dim=-1)
        return features + self.gain * (weights @ self.value(pooled)).mT.unflatten(2, features.shape[2:])


def _stem() -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs, stride in ((3, 32, 2), (32, 64, 1), (64, 64, 1)):
        layers += [nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.Mish()]
    return nn.Sequential(*layers)


def _imitate(stem: nn.Module, teacher: nn.Module, steps: int = 300) -> None:
    """Fit the stem to the pretrained one on noise. No published weights have its shape, and behind a random
    stem the pretrained stages would be of little use."""
    optimizer = torch.optim.Adam(stem.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.03, total_steps=steps)
    for _ in range(steps):
        # As in photographs, coarse detail is stronger than fine, and brightness varies more than colour.
        layers = ((torch.randn(8, 1, n, n) + 0.35 * torch.randn(8, 3, n, n)) / n**0.6 for n in (1, 3, 6, 12, 24))
        images = torch.stack([F.interpolate(layer, 24, mode="bilinear") for layer in layers]).sum(dim=0)
        with torch.no_grad():
            wanted = teacher(images)
        optimizer.zero_grad()
        F.mse_loss(stem(images), wanted).backward()
        optimizer.step()
        schedule.step()


class GatedResNet(Encoder):
    """Three 3x3 convolutions, then a timm ResNet's four stages, with attention after each of the last three."""

    def __init__(self, name: str = "resnet18.a1_in1k", pretrained: bool = True, self_attention: bool = True) -> None:
        super().__init__()
        resnet = timm_model(name, pretrained).eval()
        self.width = resnet.num_features
        self.normalise = Normalise(resnet.pretrained_cfg)
        self.stem = _stem()
        if pretrained:
            _imitate(self.stem, nn.Sequential(resnet.conv1, resnet.bn1, resnet.act1))
        self.stages = nn.ModuleList([resnet.layer1, resnet.layer2, resnet.layer3, resnet.layer4])
        widths = {str(stage): self.width // 2 ** (3 - stage) for stage in (1, 2, 3) if self_attention}
        self.attention = nn.ModuleDict({stage: GatedAttention(width) for stage, width in widths.items()})
        self.train().to(memory_format=torch.channels_last)

    @property
    def cam_layer(self) -> nn.Module:
        """The last stage, at 1/32 of the frame's side."""
        return self.stages[-1]

    def forward(self, frames: Tensor, gate: Tensor | None = None) -> Tensor:
        """(N, 3, H, W) RGB in 0..1 -> (N, width) codes. The gate is (N, 1, h, w) with a mean of 1."""
        features = F.max_pool2d(self.stem(self.normalise(frames)), 3, stride=2, padding=1)
        for number, stage in enumerate(self.stages):
            features = stage(features)
            if str(number) in self.attention:
                features = self.attention[str(number)](features, gate)
        return features.mean(dim=(2, 3))
