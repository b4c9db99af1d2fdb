"""The GPU gives what the CPU gives, and a training step never waits for it. Tests marked `gpu` skip without one."""

import copy
from contextlib import contextmanager, nullcontext

import pytest
import torch
from torch.overrides import TorchFunctionMode

from tellframe.datamodules.clips.batch import MAP_PX, ClipBatch
from tellframe.datamodules.clips.recipe import Recipe
from tellframe.datamodules.faces.flow import lucas_kanade, motion
from tellframe.datamodules.filters import gaussian_blur
from tellframe.datamodules.forgeries.autoencoder import rebuild
from tellframe.datamodules.hardware import full_precision
from tellframe.datamodules.pyramid import LaplacianPyramid
from tellframe.engine.model_configs import is_detector, model_names, untrained
from tellframe.models.detector import Detector
from tellframe.models.magnifier import load_magnifier
from tests.jobs import SMALL, saved
from tests.running import evaluate_quickly, read_predictions, train_quickly

PX = 64
DETECTORS = [name for name in model_names() if is_detector(name)]
LANDMARKS = torch.tensor([[-0.27, -0.2], [0.27, -0.2], [0, 0.1], [-0.2, 0.38], [0.2, 0.38]])
RECIPE = Recipe(size=PX, crop=0.8)
gpu = pytest.mark.gpu


def frames(count):
    """A smooth picture that drifts by a pixel a frame."""
    noise = torch.rand(3, PX, PX + count, generator=torch.Generator().manual_seed(0))
    picture = (0.5 + 4 * (gaussian_blur(noise, 2.0) - 0.5)).clamp(0, 1)
    return torch.stack([picture[..., start : start + PX] for start in range(count)])


def clips(length, device="cpu"):
    """A real clip and a fake with its map, as the loader gives them."""
    pixels = (255 * frames(2 * length)).byte().unflatten(0, (2, length))
    maps, landmarks = torch.zeros(2, length, 1, MAP_PX, MAP_PX), LANDMARKS.expand(2, length, 5, 2).contiguous()
    maps[1, ..., 16:48, 16:48] = 1
    tensors = (tensor.to(device) for tensor in (pixels, torch.tensor([0.0, 1.0]), maps, landmarks))
    return ClipBatch(*tensors, seeds=[3, 3])


def network_and_length(name):
    torch.manual_seed(0)
    network, _ = untrained(name, [f"data.size={PX}"])
    return network, max(network.window, 2)


def agree(on_gpu, on_cpu, atol=1e-4):
    torch.testing.assert_close(on_gpu, on_cpu, rtol=1e-3, atol=atol, check_device=False)


@gpu
def test_flow_agrees():
    grey = frames(6).mean(dim=1)
    with full_precision("cuda"):
        agree(lucas_kanade(grey.cuda()), lucas_kanade(grey), atol=1e-3)
    agree(motion(grey.cuda()), motion(grey))


@gpu
def test_pyramids_agree_even_under_mixed_precision():
    pyramid, inputs = LaplacianPyramid(PX, [0, 1, 2, 3]), frames(3)
    expected = pyramid(inputs)
    with torch.autocast("cuda"):
        agree(pyramid.cuda()(inputs.cuda()), expected)


@gpu
def test_the_autoencoder_agrees():
    pictures = (255 * frames(2)).byte().permute(0, 2, 3, 1).contiguous().numpy()
    on_gpu, on_cpu = (rebuild(pictures, "noisy", [1, 2], device).astype(int) for device in ("cuda", "cpu"))
    assert abs(on_gpu - on_cpu).mean() < 0.3 * abs(on_cpu - pictures).mean()


@gpu
def test_the_view_agrees():
    on_gpu, on_cpu = (RECIPE.as_input(clips(2, device)) for device in ("cuda", "cpu"))
    agree((on_gpu.frames, on_gpu.maps), (on_cpu.frames, on_cpu.maps), atol=1e-3)


@gpu
@pytest.mark.parametrize("name", DETECTORS)
def test_a_detector_agrees(name):
    network, length = network_and_length(name)
    results = []
    for device in ("cuda", "cpu"):
        there, batch = copy.deepcopy(network).to(device), RECIPE.as_input(clips(length, device))
        with torch.no_grad(), full_precision(device):
            results.append((there.encode(batch.frames[0]), there(batch.frames), there.losses(batch)))
    agree(*results, atol=1e-3)


@gpu
@torch.no_grad()
def test_the_magnifier_agrees():
    inputs = frames(3)[:-1], frames(3)[1:], torch.ones(2, 1, PX, PX)
    with full_precision("cuda"):
        on_gpu = load_magnifier().cuda()(*(tensor.cuda() for tensor in inputs), 4.0)
    agree(on_gpu, load_magnifier()(*inputs, 4.0), atol=5e-3)


@contextmanager
def no_waiting():
    torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode("default")


@gpu
@pytest.mark.parametrize("name", DETECTORS)
def test_a_training_step_does_not_wait_on_the_host(name):
    network, length = network_and_length(name)
    optimizer, batch = torch.optim.Adam(network.cuda().train().parameters()), clips(length, "cuda")

    def step():
        inputs = RECIPE.as_input(batch)
        with torch.autocast("cuda"):
            loss = sum(network.losses(inputs).values())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    step()  # the first sets up cuDNN and the optimiser
    with no_waiting():
        step()


@gpu
def test_lightnings_part_of_a_step_does_not_wait_either_and_the_run_scores_as_on_the_cpu(mini, tmp_path, monkeypatch):
    def mode(value):
        return lambda self, *_: torch.cuda.set_sync_debug_mode(value if self.global_step > 1 else "default")

    monkeypatch.setattr(Detector, "on_train_batch_start", mode("error"))
    monkeypatch.setattr(Detector, "on_train_batch_end", mode("default"))
    try:
        train_quickly(mini, tmp_path / "gpu", *SMALL, "trainer=gpu", "data.clips_per_epoch=16")
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert "cuda" in saved(tmp_path / "gpu")["callbacks"]["Keeper"]["random"][0]
    best = tmp_path / "gpu" / "checkpoints" / "best.ckpt"
    evaluate_quickly(best, tmp_path / "cpu", "trainer=cpu", "data=celebdf", f"data.root={mini}")
    on_gpu, on_cpu = ({k: float(v["logit"]) for k, v in read_predictions(tmp_path / d).items()} for d in ("gpu", "cpu"))
    assert on_gpu == pytest.approx(on_cpu, abs=1e-3)


class HostTraffic(TorchFunctionMode):
    """Notes the copies from the host that would wait for a GPU, if the `meta` device were one.

    Reading a value back, as `item` and masks do, raises by itself: a meta tensor has no values.
    """

    def __init__(self):
        super().__init__()
        self.found, self.operations = set(), 0

    def __torch_function__(self, function, types, arguments=(), options=None):
        options, name = options or {}, getattr(function, "__name__", "")
        result = function(*arguments, **options)
        if isinstance(result, torch.Tensor) and result.is_meta:
            self.operations += 1
            made = name in ("tensor", "as_tensor", "new_tensor")
            moved = name == "to" and arguments[0].is_cpu and not options.get("non_blocking")
            index = arguments[1] if name == "__getitem__" else None
            listed = any(isinstance(part, list) for part in (index if isinstance(index, tuple) else [index]))
            if made or moved or listed:
                self.found.add(name)
        return result


@pytest.mark.parametrize("name", DETECTORS)
def test_without_a_gpu_a_step_stays_on_its_device_and_reaches_every_weight(name, monkeypatch):
    """DDP stops at a weight that gets no gradient."""
    with torch.device("meta"):
        network, length = network_and_length(name)
    network, batch = network.to("meta").train(), clips(length, "meta")
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())  # it knows no meta device
    with HostTraffic() as traffic:
        loss = sum(network.losses(batch._replace(frames=batch.frames / 255)).values())
    loss.backward()
    assert [key for key, weight in network.named_parameters() if weight.requires_grad and weight.grad is None] == []
    assert not traffic.found


def test_a_batch_costs_the_device_a_few_operations_and_no_wait():
    batch = clips(8, "meta")
    with HostTraffic() as traffic:
        RECIPE.as_input(batch)
    assert not traffic.found
    assert 0 < traffic.operations < 30
