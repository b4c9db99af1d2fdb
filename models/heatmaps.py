"""Where in each frame a detector sees forgery."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tellframe.models.network import Network

_PIECE_FRAMES = 8  # at least this many are handled at once, and under twice as many, unless a window is longer


def heat_maps(network: Network, frames: Tensor) -> Tensor:
    """(T, 3, S, S) consecutive inputs of a network in eval mode -> (T, 1, S, S) maps in 0..1.

    They are the network's own if it makes any, and otherwise Grad-CAM. Each peaks at 1, unless it is empty:
    a map says where the evidence is, and the score says how strong.
    """
    if len(frames) < network.window:
        raise ValueError(f"This detector needs at least {network.window} frames for a map, not {len(frames)}.")
    pieces = frames.tensor_split(max(len(frames) // max(network.window, _PIECE_FRAMES), 1))
    with torch.inference_mode(False), torch.no_grad():
        # The copy is an ordinary tensor, even of frames that were made in inference mode.
        return torch.cat([_piece_maps(network, piece.clone()) for piece in pieces])


def _piece_maps(network: Network, frames: Tensor) -> Tensor:
    own = network.maps(frames)
    maps = _grad_cam(network, frames) if own is None else own
    maps = F.interpolate(maps.float(), frames.shape[-2:], mode="bilinear")
    return maps / maps.amax(dim=(2, 3), keepdim=True).clamp(min=torch.finfo(maps.dtype).tiny)


def _windows(network: Network, length: int) -> Tensor:
    """(windows, window) frame numbers, such that every frame is judged in some window.

    FInfer judges only its target frames. The run is mirrored at its ends to give the first frames sources too.
    """
    reach = network.window - len(network.judged)
    last = length - network.window + reach
    places = torch.tensor([*range(-reach, last, network.hop), last])[:, None] + torch.arange(network.window)
    return length - 1 - (length - 1 - places.abs()).abs()


@contextmanager
def _recording_from(layer: nn.Module) -> Iterator[list[Tensor]]:
    """Turns gradients on at the layer's output. Nothing before it is kept, and its weights may be frozen."""
    outputs: list[Tensor] = []

    def watch(_layer: nn.Module, _inputs: object, output: Tensor) -> Tensor:
        outputs.append(output.detach().requires_grad_())
        torch.set_grad_enabled(True)
        return outputs[-1].clone()  # the next layer may work in place

    # cuDNN has no backward pass for a GRU in eval mode.
    with torch.no_grad(), torch.backends.cudnn.flags(enabled=False), layer.register_forward_hook(watch):
        yield outputs


def _grad_cam(network: Network, frames: Tensor) -> Tensor:
    """Selvaraju et al. 2017, for the fake logit, as (T, 1, h, w).

    Each map counts from its own mean and not from zero: a constant added to the features says nothing about
    where, yet would fill or empty the whole map.
    """
    places = _windows(network, len(frames)).to(frames.device)
    with _recording_from(network.cam_layer) as outputs:
        windows = network.encode(frames)[places]
        sources = [place for place in range(network.window) if place not in network.judged]
        windows[:, sources] = windows[:, sources].detach()  # a frame's map explains that frame's own score
        (gradients,) = torch.autograd.grad(network.decide(windows).sum(), outputs)
    features = outputs[0].detach()
    if features.ndim == 5:  # (windows, C, t, h, w)
        maps = (features * gradients.mean(dim=(3, 4), keepdim=True)).sum(dim=1, keepdim=True)
        maps = F.interpolate(maps, (network.window, *maps.shape[3:]), mode="trilinear").flatten(0, 2)
        maps = maps.new_zeros(len(frames), *maps.shape[1:]).index_add(0, places.flatten(), maps)
    elif features.ndim == 4:
        if features.shape[2] != features.shape[3]:  # (T, h, h, C), as from a Swin
            features, gradients = features.movedim(3, 1), gradients.movedim(3, 1)
        maps = (features * gradients.mean(dim=(2, 3), keepdim=True)).sum(dim=1)
    else:
        maps = _token_cam(features, gradients)
    return (maps - maps.mean(dim=(1, 2), keepdim=True)).relu()[:, None]


def _token_cam(tokens: Tensor, gradients: Tensor) -> Tensor:
    """Element-wise Grad-CAM of (T, prefix + h * h, C) tokens, as (T, h, h).

    Attention sends the gradient to few patches. Its mean over all would hide which, and light up the background.
    """
    side = math.isqrt(tokens.shape[1])
    weights = gradients[:, -side * side :]
    if not weights.any():  # the head reads the class token alone: ask what it would make of each patch
        weights = gradients.sum(dim=1, keepdim=True)
    return (tokens[:, -side * side :] * weights).relu().sum(dim=2).unflatten(1, (side, side))
