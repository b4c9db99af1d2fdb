"""`tellframe export`."""

import argparse
from pathlib import Path

from tellframe.datamodules.errors import TellframeError


def main() -> None:
    """Write a folder in the hub's layout or, for a name that ends in .pt2, a torch.export program."""
    parser = argparse.ArgumentParser(
        prog="tellframe export", description="Write a detector for others to use. Nothing is uploaded."
    )
    parser.add_argument("checkpoint", metavar="CHECKPOINT", help="a checkpoint, a run's folder, or `shipped`")
    parser.add_argument(
        "out",
        type=Path,
        metavar="OUT",
        help="a folder, for the Hugging Face hub's layout (safetensors, config, model card); or FILE.pt2, for a "
        "torch.export program that runs without tellframe",
    )
    asked = parser.parse_args()
    out = asked.out.expanduser()
    if (out.is_file() and out.suffix != ".pt2") or out.suffix in (".onnx", ".ckpt", ".pt", ".pth", ".safetensors"):
        raise TellframeError(f"{out} is a file's name. Name a folder, for the hub's layout, or FILE.pt2.")
    # These need torch, which --help must not wait for.
    from tellframe.experiments.exporting import export_folder, export_program
    from tellframe.inference.checkpoint import load_checkpoint

    checkpoint = load_checkpoint(asked.checkpoint)
    if out.suffix == ".pt2":
        file, gap = export_program(checkpoint, out)
        size = checkpoint.recipe.size
        print(f"It takes (clips, {checkpoint.network.window}, 3, {size}, {size}) RGB in 0..1, and gives fake logits.")
        print(f"On random input they differ from the network's by {gap:.1g}. The program is in {file}")
    else:
        print(f"Nothing was uploaded. The detector and its model card are in {export_folder(checkpoint, out)}")
