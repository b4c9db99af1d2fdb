"""Networks that turn one frame into one vector."""

from typing import Any, override

import timm
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tellframe.blueprint import Rebuildable

# How far a gate may scale a ViT's keys. Its attention is frozen, and under the full gate it learns nothing.
_GATE_REACH = 0.1


class Encoder(Rebuildable):
    """(N, 3, H, W) RGB in 0..1 -> (N, width)."""

    width: int
    input_px: int | None = None  # the side of the frames that it was built for; None if it takes any

    @property
    def cam_layer(self) -> nn.Module:
        """The last layer whose output has a layout in space, for Grad-CAM."""
        raise NotImplementedError


class Normalise(nn.Module):
    """From 0..1 to the range that a timm network was trained on, laid out as convolutions like it."""

    mean: Tensor
    std: Tensor

    def __init__(self, pretrained_cfg: dict) -> None:
        super().__init__()
        for name in ("mean", "std"):
            self.register_buffer(name, torch.tensor(pretrained_cfg[name])[:, None, None], persistent=False)

    @override
    def forward(self, frames: Tensor) -> Tensor:
        return ((frames - self.mean) / self.std).contiguous(memory_format=torch.channels_last)


def timm_model(name: str, pretrained: bool, **options: Any) -> Any:
    """A timm network with no classifier."""
    # Only plain names: one with a source, such as "hf-hub:", would let a checkpoint start a download.
    if ":" in name or not timm.is_model(name):
        raise ValueError(f"timm has no model called {name!r}. timm.list_models() gives the names")
    return timm.create_model(name, pretrained=pretrained, num_classes=0, **options)


def meso_blocks(channels: int) -> nn.Sequential:
    """Meso-4's four blocks, which FInfer's encoder shares. They shrink each side 64 times."""
    layers: list[nn.Module] = []
    for filters, kernel, pool in ((8, 3, 2), (8, 5, 2), (16, 3, 4), (16, 5, 4)):
        convolution = nn.Conv2d(channels, filters, kernel, padding=kernel // 2)
        layers += [convolution, nn.ReLU(inplace=True), nn.BatchNorm2d(filters), nn.MaxPool2d(pool)]
        channels = filters
    return nn.Sequential(*layers).to(memory_format=torch.channels_last)


class MesoEncoder(Encoder):
    """Four small blocks and a linear layer (ADA-FInfer, section 3.5). `pyramid` needs a `channels` attribute."""

    def __init__(self, size: int = 256, width: int = 128, pyramid: nn.Module | None = None) -> None:
        super().__init__()
        if size % 64:
            raise ValueError(f"this encoder needs data.size to be a multiple of 64, not {size}")
        self.width, self.input_px = width, size
        self.pyramid = pyramid or nn.Identity()
        self.blocks = meso_blocks(getattr(pyramid, "channels", 3))
        self.code = nn.Linear(16 * (size // 64) ** 2, width)

    @property
    @override
    def cam_layer(self) -> nn.Module:
        return self.blocks[-2]

    @override
    def forward(self, frames: Tensor) -> Tensor:
        features = self.blocks(self.pyramid(frames).contiguous(memory_format=torch.channels_last))
        return self.code(features.flatten(1))


class TimmEncoder(Encoder):
    """Any timm network, with all its weights trained."""

    def __init__(self, name: str = "resnet18.a1_in1k", pretrained: bool = True) -> None:
        super().__init__()
        self.body = timm_model(name, pretrained).to(memory_format=torch.channels_last)
        self.normalise = Normalise(self.body.pretrained_cfg)
        self.width = getattr(self.body, "head_hidden_size", self.body.num_features)
        self.features = nn.Identity()  # gives Grad-CAM a layer to watch, whatever the network

    @property
    @override
    def cam_layer(self) -> nn.Module:
        return self.features

    @override
    def forward(self, frames: Tensor) -> Tensor:
        return self.body.forward_head(self.features(self.body.forward_features(self.normalise(frames))))


class LowRank(nn.Module):
    """A frozen linear layer plus a trained update of low rank (Hu et al., 2022), which starts at zero."""

    def __init__(self, frozen: nn.Linear, rank: int) -> None:
        super().__init__()
        self.weight, self.bias = frozen.weight, frozen.bias
        self.down = nn.Parameter(torch.randn(rank, frozen.in_features) / frozen.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(frozen.out_features, rank))

    @override
    def forward(self, inputs: Tensor) -> Tensor:
        scoring = inputs.is_cpu and torch.is_inference_mode_enabled() and not torch.is_autocast_enabled("cpu")
        if scoring and inputs.dtype == torch.float32 and torch.backends.mkldnn.is_available():
            # On AMD, oneDNN multiplies float32 twice as fast as MKL.
            merged = torch.addmm(self.weight, self.up, self.down, alpha=1 / len(self.down))
            return F.linear(inputs.to_mkldnn(), merged, self.bias).to_dense()
        return F.linear(inputs, self.weight, self.bias) + F.linear(
            F.linear(inputs, self.down), self.up / len(self.down)
        )


class ViTEncoder(Encoder):
    """A pretrained timm ViT in which only the LayerNorms are trained, so that it keeps what it knew.

    With a `rank`, each linear layer also learns an update of that rank.
    The code is the class token beside the mean of the patch tokens. A `gate` with mean 1 scales the keys a little.
    """

    def __init__(
        self, name: str = "vit_small_patch14_dinov2.lvd142m", size: int = 224, pretrained: bool = True, rank: int = 0
    ) -> None:
        super().__init__()
        self.body = timm_model(name, pretrained, img_size=size).requires_grad_(False)
        for module in self.body.modules():
            if isinstance(module, nn.LayerNorm):
                module.requires_grad_(True)
        for layer, module in list(self.body.blocks.named_modules()):
            if rank and isinstance(module, nn.Linear):
                self.body.blocks.set_submodule(layer, LowRank(module, rank))
        self.normalise = Normalise(self.body.pretrained_cfg)
        self.width, self.input_px = 2 * self.body.num_features, size
        self._gate: Tensor | None = None
        for block in self.body.blocks:
            block.attn.k_norm.register_forward_hook(self._gate_keys)

    def _gate_keys(self, _module: nn.Module, _inputs: object, keys: Tensor) -> Tensor:
        return keys if self._gate is None else keys * self._gate.to(keys.dtype)

    @property
    @override
    def cam_layer(self) -> nn.Module:
        return self.body.blocks[-1].norm1

    def tokens(self, frames: Tensor, gate: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The class token, (N, D), and the patch tokens, (N, patches, D)."""
        prefix = self.body.num_prefix_tokens
        if gate is not None:
            patches = F.adaptive_avg_pool2d(gate, self.body.patch_embed.grid_size).flatten(1)
            patches = 1 + _GATE_REACH * torch.tanh(patches - 1)
            gate = F.pad(patches, (prefix, 0), value=1.0)[:, None, :, None]  # (N, heads, tokens, channels)
        self._gate = gate
        for block in self.body.blocks:  # on the CPU, the fused kernel's backward pass is the slower one
            block.attn.fused_attn = frames.is_cuda or not torch.is_grad_enabled()
        tokens = self.body.forward_features(self.normalise(frames))
        self._gate = None
        return tokens[:, 0].float(), tokens[:, prefix:].float()

    @staticmethod
    def pool(summary: Tensor, patches: Tensor) -> Tensor:
        """(N, 2 D): the class token beside the mean patch, each normalised."""
        return torch.cat([F.rms_norm(part, part.shape[1:]) for part in (summary, patches.mean(dim=1))], dim=1)

    @override
    def forward(self, frames: Tensor, gate: Tensor | None = None) -> Tensor:
        return self.pool(*self.tokens(frames, gate))
