"""CariNet's Artifact Attention Module, and the measures that compare its maps with their targets."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tellframe.blueprint import Rebuildable

_EPSILON = 1e-7
_GAUSSIAN_SIGMA = 0.2  # of the side


def _separable(inputs: int, outputs: int) -> nn.Sequential:
    depthwise = nn.Conv2d(inputs, inputs, 3, padding=1, groups=inputs, bias=False)
    return nn.Sequential(depthwise, nn.Conv2d(inputs, outputs, 1, bias=False), nn.BatchNorm2d(outputs))


class _Residual(nn.Module):
    """Xception's block: two separable convolutions beside a shortcut."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.body = nn.Sequential(_separable(inputs, outputs), nn.ReLU(inplace=True), _separable(outputs, outputs))
        self.shortcut = nn.Identity() if inputs == outputs else nn.Conv2d(inputs, outputs, 1)

    def forward(self, features: Tensor) -> Tensor:
        return F.relu(self.body(features) + self.shortcut(features))


def gaussian_log_map(size: int, device: torch.device | None = None) -> Tensor:
    """(1, 1, size, size): the logarithm of a central blob, up to a constant."""
    at = ((torch.arange(size, device=device) + 0.5) / size - 0.5) / _GAUSSIAN_SIGMA
    return (-0.5 * (at[:, None] ** 2 + at**2))[None, None]


def to_distribution(log_maps: Tensor) -> Tensor:
    """(N, 1, h, w) logits -> maps that each sum to 1."""
    return log_maps.float().flatten(1).softmax(dim=1).view(log_maps.shape)


class FixedGaussian(Rebuildable):
    """The same central blob for every frame: the ablation, and the mark that learned maps have to beat."""

    def forward(self, frames: Tensor) -> Tensor:
        """(N, 3, H, W) -> (N, 1, H / 4, W / 4) maps that each sum to 1."""
        return to_distribution(gaussian_log_map(frames.shape[-1] // 4, frames.device)).expand(len(frames), -1, -1, -1)


class ArtifactAttention(Rebuildable):
    """(N, 3, H, W) frames in 0..1 -> (N, 1, H / 4, W / 4) maps that each sum to 1."""

    def __init__(self, width: int = 16) -> None:
        super().__init__()
        a, b, c, d = (width * 2**level for level in range(4))
        self.encoder = nn.Sequential(
            *(nn.Conv2d(3, a, 3, stride=2, padding=1, bias=False), nn.BatchNorm2d(a), nn.ReLU(inplace=True)),
            *(
                nn.MaxPool2d(2),
                _Residual(a, b),
                nn.MaxPool2d(2),
                _Residual(b, c),
                nn.MaxPool2d(2),
                _Residual(c, d),
            ),
        )
        self.decoder = nn.Sequential(
            *(_Residual(d, c), _Residual(c, c), nn.Upsample(scale_factor=2, mode="bilinear")),
            *(_Residual(c, b), _Residual(b, b), nn.Upsample(scale_factor=2, mode="bilinear")),
            *(_Residual(b, a), _Residual(a, a), nn.Conv2d(a, 1, 1)),
        )
        # Convolutions do not know where they are, and crops are aligned: the middle is a good first guess.
        self.centre_bias = nn.Parameter(torch.ones(()))
        self.to(memory_format=torch.channels_last)

    def forward(self, frames: Tensor) -> Tensor:
        """An encoder-decoder's logits, plus a learned share of the central blob, through a softmax over the map."""
        logits = self.decoder(self.encoder(frames.contiguous(memory_format=torch.channels_last) - 0.5))
        return to_distribution(logits + self.centre_bias * gaussian_log_map(logits.shape[-1], frames.device))


def compare_maps(maps: Tensor, targets: Tensor) -> dict[str, Tensor]:
    """KL, CC and L1 (the supplement's section 4), and IoU above half of each maximum. Each is (N,)."""
    p = maps.flatten(1)
    q = F.interpolate(targets, maps.shape[-2:], mode="bilinear", antialias=True).flatten(1)
    q = q / (q.sum(dim=1, keepdim=True) + _EPSILON)
    marked, wanted = (x > x.amax(dim=1, keepdim=True) / 2 for x in (p, q))
    return {
        "kl": (q * torch.log(_EPSILON + q / (_EPSILON + p))).sum(dim=1),
        "cc": F.cosine_similarity(p - p.mean(dim=1, keepdim=True), q - q.mean(dim=1, keepdim=True)),
        "l1": (p - q).abs().mean(dim=1),
        "iou": (marked & wanted).sum(dim=1) / (marked | wanted).sum(dim=1),
    }
