"""Writes a detector for others: as a folder in the hub's layout, or as a `torch.export` program."""

import io
import json
import logging
import warnings
from copy import deepcopy
from dataclasses import asdict
from pathlib import Path
from typing import Any, override

import torch
from torch import Tensor, nn

from tellframe.analysis.error_rates import describe_threshold
from tellframe.analysis.report.wording import threshold_in_words, training_in_words
from tellframe.analysis.tables import markdown, markdown_text
from tellframe.datamodules.errors import TellframeError
from tellframe.files import replacing
from tellframe.inference import hub
from tellframe.inference.checkpoint import CHECKPOINT_FORMAT, Checkpoint, without_start
from tellframe.keeping import save_folder, save_results
from tellframe.models.network import Network

log = logging.getLogger(__name__)

PROGRAM_FORMAT = 1
_TOLERANCE = 1e-3  # of a logit
_FRONT_MATTER = """---
library_name: tellframe
pipeline_tag: video-classification
tags:
- deepfake-detection
---
"""
_USE = """## Use

```sh
tellframe detect VIDEO --checkpoint THIS_FOLDER
tellframe calibrate THIS_FOLDER --out mine.ckpt data=folder data.root=DIR
tellframe train init_from=THIS_FOLDER data=folder data.root=DIR
```
"""


def _card(checkpoint: Checkpoint) -> dict[str, Any]:
    return {
        "format": CHECKPOINT_FORMAT,
        "model": without_start(checkpoint.model),
        "recipe": asdict(checkpoint.recipe),
        "clip_length": checkpoint.clip_length,
        "calibration": asdict(checkpoint.calibration),
        "trained_on": asdict(checkpoint.trained_on),
    }


def model_card(checkpoint: Checkpoint) -> str:
    """The README of a folder in the hub's layout. It says only what the checkpoint records."""
    network, recipe, trained_on = checkpoint.network, checkpoint.recipe, checkpoint.trained_on
    threshold = describe_threshold(checkpoint.calibration)
    facts = [
        ["Network", type(network).__name__],
        ["Encoder", str((checkpoint.model.get("encoder") or {}).get("name", "its own"))],
        ["Parameters", f"{sum(weight.numel() for weight in network.parameters()):,}"],
        ["Input", f"{'whole frames' if recipe.faces.whole_frame else 'face crops'} of {recipe.size} px"],
        ["Frames in a decision", f"{network.window}, at steps of {recipe.frame_step}"],
    ]
    limits = [
        "A score is one detector's opinion, and is no proof that a video is real or forged.",
        trained_on.generated and "It was trained on drawn faces, and is no detector for real footage.",
        not threshold.beats_chance and "It has not been shown to beat chance.",
        trained_on.blind_to and f"It cannot recognise {markdown_text(trained_on.blind_to)}.",
        "The terms of its training data and of any pretrained encoder may limit how it can be shared and used.",
    ]
    sections = [
        _FRONT_MATTER,
        "# A deepfake video detector for tellframe\n",
        markdown(facts),
        _USE,
        f"## Training\n\n{markdown_text(training_in_words(asdict(trained_on)))}\n",
        f"## Errors\n\n{threshold_in_words(asdict(threshold))}\n",
        "## Limits\n\n" + "".join(f"- {limit}\n" for limit in limits if limit),
    ]
    return "\n".join(sections)


def export_folder(checkpoint: Checkpoint, folder: Path) -> Path:
    """Returns where it went: `folder`, or `folder-2` and so on if that holds another detector.

    A README that is already there is its owner's, and is kept.
    """
    card = _card(checkpoint)
    folder = save_folder(folder, lambda draft: hub.write_folder(draft, card, checkpoint.network.state_dict()))
    if not (folder / "README.md").exists():
        with replacing(folder / "README.md") as draft:
            draft.write_text(model_card(checkpoint), encoding="utf-8", errors="backslashreplace")
    return folder


class _Windows(nn.Module):
    """(B, window, 3, size, size) RGB in 0..1 -> (B, judged) fake logits."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    @override
    def forward(self, clips: Tensor) -> Tensor:
        return self.network.decide(self.network.encode_clips(clips))


def _traced(network: Network, clips: Tensor) -> torch.export.ExportedProgram:
    """For any number of clips, unless `clips` holds only one."""
    windows = _Windows(deepcopy(network)).eval()
    for weight in windows.parameters():  # torch.export.save takes a channels-last tensor for a part of another
        weight.data = weight.data.contiguous()
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*_flat_weights")  # a GRU's own bookkeeping
            shapes = [{0: torch.export.Dim.DYNAMIC}] if len(clips) > 1 else None
            program = torch.export.export(windows, (clips,), dynamic_shapes=shapes)
    except Exception as error:  # tracing another's network may fail in any way
        cause = str(error).strip().partition("\n")[0]
        raise TellframeError(f"torch.export cannot trace this {type(network).__name__}: {cause}") from None
    program.example_inputs = None
    graphs = (part.graph for part in program.graph_module.modules() if isinstance(part, torch.fx.GraphModule))
    for node in (node for graph in graphs for node in graph.nodes):
        node.meta.pop("stack_trace", None)  # it names files on this machine
    return program


@torch.no_grad()
def export_program(checkpoint: Checkpoint, file: Path) -> tuple[Path, float]:
    """Returns where it went, and the largest gap between the saved program's logits and the network's."""
    network, size = checkpoint.network, checkpoint.recipe.size
    clips = torch.rand(3, network.window, 3, size, size, generator=torch.Generator().manual_seed(0))
    about = _card(checkpoint) | {"format": PROGRAM_FORMAT, "window": network.window, "judged": list(network.judged)}
    try:
        program = _traced(network, clips[:2].clone())
    except TellframeError:  # as with a network that calls len() on its batch
        program, clips = _traced(network, clips[:1].clone()), clips[1:2]
        log.warning("This network fixes the size of its batch when it is traced, so the program takes one clip a call.")
    torch.export.save(program, saved := io.BytesIO(), extra_files={"tellframe.json": json.dumps(about)})
    exported = torch.export.load(io.BytesIO(saved.getbuffer())).module()
    if not (gap := float((exported(clips) - _Windows(network)(clips)).abs().max())) <= _TOLERANCE:
        raise TellframeError(f"The exported logits differ from the network's by {gap:.2g}, so nothing was written.")
    stem = save_results(file.with_suffix(""), lambda new: new.with_suffix(".pt2").write_bytes(saved.getbuffer()))
    return stem.with_name(f"{stem.name}.pt2"), gap
