"""Training steps, `detect` and caricatures, beside the same networks used plainly."""

import copy
import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import islice, pairwise
from pathlib import Path

import hydra
import numpy as np
import torch
from kornia.geometry.transform import build_laplacian_pyramid
from torch import Tensor, nn

from benchmarks.faces import decode, decode_seconds, plain_faces
from benchmarks.timing import DEVICE, Row, cpu_seconds, ratios
from tellframe.datamodules.clips.batch import MAP_PX, ClipBatch
from tellframe.datamodules.faces.store import FaceStore, Job
from tellframe.datamodules.hardware import fastest_precision, reuse_freed_memory
from tellframe.datamodules.video.reader import VideoReader
from tellframe.engine.configuration import build
from tellframe.explain.caricature import caricature_frames
from tellframe.inference.checkpoint import Checkpoint, load_checkpoint
from tellframe.inference.scored_video import ScoredVideo, score_stored
from tellframe.inference.verdict import judge
from tellframe.models.magnifier import load_magnifier

STEPS = {"FInfer": ("finfer", 2, 40), "CariNet-S": ("carinet_s", 4, 4), "ViT": ("vit", 16, 1)}  # clips, frames


class _KorniaBand(nn.Module):
    def forward(self, frames: Tensor) -> Tensor:
        return build_laplacian_pyramid(frames, 2)[0]


def _made_plain(network: nn.Module) -> nn.Module:
    """PyTorch's default memory layout, attention kernel and kornia's own pyramid, with the same weights."""
    network = copy.deepcopy(network).to(memory_format=torch.contiguous_format)
    for module in list(network.modules()):
        if isinstance(module, nn.Conv2d):
            module.register_forward_pre_hook(lambda _, inputs: (inputs[0].contiguous(),))
        if hasattr(module, "fused_attn"):
            module.register_forward_pre_hook(lambda attention, _: setattr(attention, "fused_attn", True))
        if hasattr(module, "pyramid"):
            module.pyramid = _KorniaBand()
    return network


def _step_seconds(name: str, plainly: bool) -> float:
    model, clips, length = STEPS[name]
    torch.set_num_threads(1)
    with hydra.initialize_config_module("tellframe.configs"):
        config = hydra.compose("train", [f"model={model}"] + ["model.encoder.pretrained=false"] * (model != "finfer"))
    network = build(config, "model")
    network = (_made_plain(network) if plainly else network).to(DEVICE)
    if not plainly:
        reuse_freed_memory()
    shapes = (clips, length, 3, config.data.size, config.data.size), (clips,), (clips, length, 1, MAP_PX, MAP_PX), (0,)
    batch = ClipBatch(*(torch.rand(shape, device=DEVICE) for shape in shapes), [])
    optimizer = torch.optim.Adam(parameter for parameter in network.parameters() if parameter.requires_grad)

    def step() -> None:
        with torch.autocast(DEVICE, torch.bfloat16, enabled=not plainly and fastest_precision(DEVICE) != "32-true"):
            loss = sum(network.losses(batch).values())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    return cpu_seconds(step, 3) / (clips * length)


def training_steps() -> Iterator[Row]:
    """How many times faster each network's step is than in plain fp32 PyTorch."""
    has_bf16 = fastest_precision(DEVICE) != "32-true"
    # Each side gets a process of its own, because ours changes how the process allocates memory.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as plain:
        for name in STEPS:
            theirs, ours = plain.submit(_step_seconds, name, True).result(), _step_seconds(name, False)
            target = 3 if name == "FInfer" and has_bf16 else 2
            words = f"{theirs / ours:.1f}x ({1e3 * ours:.1f} ms a frame)"
            met = theirs / ours >= target if has_bf16 or name == "FInfer" else None
            yield Row(f"{name} training step", "the same network in plain fp32 PyTorch", f"{target}x", words, met)


@torch.inference_mode()
def _plain_detect_seconds(checkpoint: Checkpoint, video: Path, frames: int, every: int) -> float:
    """MTCNN on each frame, then the whole network on each of the windows that we score."""
    network, step = checkpoint.network, checkpoint.recipe.frame_step
    finding = np.mean([cpu_seconds(lambda f=f: plain_faces(f)) for f in islice(decode(video), 0, None, every)])
    crop = next(faces[0][2] for faces in map(plain_faces, decode(video)) if faces)
    clip = torch.from_numpy(crop).permute(2, 0, 1).repeat(network.window, 1, 1, 1)
    window = cpu_seconds(lambda: network(checkpoint.view(clip)[None]), 3)
    return decode_seconds(video) + finding * frames + window * (frames / step - network.window + 1) / network.hop


def detect(videos: list[Path], scratch: Path, file: Path, every: int) -> Iterator[Row]:
    """How many times less CPU `detect` takes than MTCNN on every frame and the model on each window."""
    checkpoint, faster = load_checkpoint(file), []
    for number, video in enumerate(videos):
        store = FaceStore(scratch / f"detect-{file.parents[1].name}{number}", checkpoint.recipe.faces)
        ours = cpu_seconds(lambda s=store, v=video: judge(checkpoint, score_stored(checkpoint, v, s.add(Job(v)))))
        faster.append(_plain_detect_seconds(checkpoint, video, store.add(Job(video)).entry.frames, every) / ours)
    mean, words = ratios(faster)
    stage = f"`detect`, {type(checkpoint.network).__name__}"
    yield Row(stage, "MTCNN on every frame, then the model on each window", "20x", words, mean >= 20)


def caricature(videos: list[Path], scratch: Path, file: Path) -> Iterator[Row]:
    """Both sides decode and draw, and neither encodes. Only ours pays for heat maps."""
    checkpoint, magnifier, faster = load_checkpoint(file), load_magnifier(), []

    @torch.inference_mode()
    def whole_frames(video: Path, count: int) -> None:
        pictures = (torch.from_numpy(f.to_ndarray(format="rgb24")).permute(2, 0, 1)[None] / 255 for f in decode(video))
        for before, now in islice(pairwise(pictures), count):
            (magnifier(before, now, torch.ones_like(now[:, :1]), 10) * 255).byte()

    for number, video in enumerate(videos):
        stored = FaceStore(scratch / f"store{number}", checkpoint.recipe.faces).add(Job(video))
        drawn = caricature_frames(checkpoint, ScoredVideo(video, stored.entry, []), [0], iter(VideoReader(video)), 10)
        count = min(stored.entry.frames, 160)
        ours = cpu_seconds(lambda drawn=drawn, count=count: sum(1 for _ in islice(drawn, count))) / count
        faster.append(cpu_seconds(lambda video=video: whole_frames(video, 8)) / 8 / ours)
    mean, words = ratios(faster)
    stage = f"Caricature, {type(checkpoint.network).__name__}"
    yield Row(stage, "the magnifier on whole frames", "5x", words, mean >= 5)
