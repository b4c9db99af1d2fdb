"""`tellframe profile`."""

import argparse
import json
import math
from collections.abc import Sequence

from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.hardware import device_of
from tellframe.experiments.profile import profile

_HEADINGS = {
    "size_px": "px",
    "clip_frames": "clip",
    "parameters": "parameters",
    "trained_parameters": "trained",
    "multi_adds_per_frame": "Multi-Adds/frame",
    "multi_adds_per_clip": "Multi-Adds/clip",
    "all_products_per_frame": "all products/frame",
    "frames_per_second": "frames/s",
}
_WIDTHS = (4, 4, 11, 11, 16, 17, 18, 8)
_LEGEND = (
    "Multi-Adds count convolutions only, by ADA-FInfer's Eq. 34. All products adds linear layers and attention.\n"
    "Frames/s is for the network alone, in float32, on {device}; reading video and finding faces come on top."
)


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tellframe profile",
        description="Print each detector's parameters, Multi-Adds and measured speed. Nothing is downloaded.",
    )
    add = parser.add_argument
    add(
        "models",
        nargs="*",
        metavar="MODEL",
        help="names from configs/model (default: all), and settings: data.size=128",
    )
    add("--seconds", type=float, default=1.0, help="how long to time each model for (default: 1)")
    add("--json", action="store_true", help="print one JSON object a line")
    arguments = parser.parse_intermixed_args()
    if not 0 <= arguments.seconds < math.inf:
        parser.error(f"--seconds must be 0 or more, and finite, not {arguments.seconds:g}")
    return arguments


def main() -> None:
    """Print the size and speed of the named detectors, or of all."""
    arguments = _parse()
    import torch

    from tellframe.datamodules.hardware import reuse_freed_memory
    from tellframe.engine.model_configs import is_detector, model_names

    settings = [word for word in arguments.models if "=" in word]
    names, known = [word for word in arguments.models if "=" not in word], model_names()
    for name in names:
        if name not in known or not is_detector(name):
            choices = ", ".join(filter(is_detector, known))
            raise TellframeError(f"There is no detector called {name!r}. Choose from: {choices}.")
    names = names or list(filter(is_detector, known))
    device = device_of()
    where = torch.cuda.get_device_name() if device == "cuda" else f"{torch.get_num_threads()} CPU thread(s)"
    reuse_freed_memory()

    def line(name: str, cells: Sequence[str]) -> str:
        return "  ".join([name.ljust(max(map(len, ["model", *names]))), *map(str.rjust, cells, _WIDTHS, strict=False)])

    if not arguments.json:
        print(_LEGEND.format(device=where), line("model", list(_HEADINGS.values())), sep="\n\n")
    for name in names:
        row = profile(name, settings, arguments.seconds, device)
        cells = [f"{row[key]:,}" for key in _HEADINGS]
        print(json.dumps(row | {"device": where}) if arguments.json else line(name, cells), flush=True)
