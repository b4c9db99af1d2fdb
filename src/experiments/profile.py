"""A detector's size and cost."""

from collections.abc import Sequence
from typing import Any

from tellframe.datamodules.errors import TellframeError


def profile(name: str, settings: Sequence[str] = (), seconds: float = 1.0, device: str = "cpu") -> dict[str, Any]:
    """The parameters, Multi-Adds and frames a second of `model=name` with random weights, timed for `seconds`."""
    from tellframe.engine.model_configs import untrained
    from tellframe.models.cost import frames_per_second, multi_adds

    network, config = untrained(name, settings)
    size, window = config.data.size, network.window
    clip = window if window > 1 else config.data.clip_length
    try:
        counts = multi_adds(network, size)
    except (RuntimeError, AssertionError) as error:  # timm asserts the input size of some networks
        raise TellframeError(f"{name} cannot run at data.size={size}: {error}") from None
    return {
        "model": name,
        "size_px": size,
        "clip_frames": clip,
        "parameters": sum(weights.numel() for weights in network.parameters()),
        "trained_parameters": sum(weights.numel() for weights in network.parameters() if weights.requires_grad),
        "multi_adds_per_frame": counts.convolutions // window,
        "multi_adds_per_clip": counts.convolutions * clip // window,
        "all_products_per_frame": counts.all_products // window,
        "frames_per_second": round(frames_per_second(network.to(device), size, seconds), 1),
    }
