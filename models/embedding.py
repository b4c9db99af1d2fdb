"""The vector that a network decides from."""

from contextlib import ExitStack

import torch
from torch import Tensor, nn

from tellframe.models.network import Network


@torch.no_grad()
def embed(network: Network, clips: Tensor) -> Tensor:
    """(B, window, 3, H, W) clips of one video -> (D,), their mean embedding.

    That is the input of the last linear layer that makes one number. A network with none, as FInfer, gives its codes.
    """
    inputs: list[Tensor] = []
    with ExitStack() as hooks:
        for module in network.modules():
            if isinstance(module, nn.Linear) and module.out_features == 1:
                hooks.enter_context(module.register_forward_pre_hook(lambda _, given: inputs.append(given[0])))
        network.decide(codes := network.encode_clips(clips))
    if inputs:
        return inputs[-1].reshape(-1, inputs[-1].shape[-1]).float().mean(dim=0)
    return codes.flatten(0, 1).float().mean(dim=0).flatten()
