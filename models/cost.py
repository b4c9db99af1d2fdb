"""What a network costs to run."""

import time
from typing import NamedTuple

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from tellframe.models.network import Network
from tellframe.models.windows import WindowScorer

_BATCH_FRAMES = 8


class MultiAdds(NamedTuple):
    """The operations in one window of frames."""

    convolutions: int  # ADA-FInfer's Eq. 34: 2 x kernel size x input channels x output size x output channels
    all_products: int  # with linear layers, attention and every other matrix product, counted the same way


@torch.no_grad()
def multi_adds(network: Network, size: int) -> MultiAdds:
    """For one window of `size` px frames, on the CPU."""
    # The counter cannot see into the fused attention kernel.
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        network(torch.zeros(1, network.window, 3, size, size))
    convolutions = counter.get_flop_counts()["Global"].get(torch.ops.aten.convolution, 0)
    return MultiAdds(convolutions, counter.get_total_flops())


@torch.inference_mode()
def frames_per_second(network: Network, size: int, seconds: float) -> float:
    """How fast the window slides along a long run of frames, timed for at least `seconds`."""
    device, scorer = next(network.parameters()).device, WindowScorer(network)
    batch = max(_BATCH_FRAMES, network.hop)
    frames = torch.rand(max(network.window, batch), 3, size, size, device=device)
    scorer.feed(frames, list(range(len(frames))), continues=False)  # fills the window, and warms up
    started, count = time.perf_counter(), 0
    while not count or time.perf_counter() - started < seconds:
        scorer.feed(frames[:batch], list(range(batch)), continues=True)  # ends on the CPU, so it waits for a GPU
        count += batch
    return count / (time.perf_counter() - started)
