"""What sets GenD, Effort, SBI and FTCN apart, each against its plain definition."""

import itertools
from copy import deepcopy

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from tellframe.datamodules.clips.batch import ClipBatch
from tellframe.models import FTCN, Effort, FrameClassifier, GenD, MesoEncoder, SharpnessAware, SubspaceViTEncoder
from tellframe.models.effort import ResidualSubspace
from tellframe.models.encoders import ViTEncoder
from tellframe.models.gend import sphere_losses


def batch(clips=4, frames=1):
    return ClipBatch(torch.rand(clips, frames, 3, 64, 64), torch.arange(clips) % 2.0, None, None, [])


def trained(network):
    return {name for name, weight in network.named_parameters() if weight.requires_grad}


@pytest.mark.parametrize("seed", range(3))
def test_alignment_and_uniformity_follow_their_definitions(seed):
    torch.manual_seed(seed)
    codes, labels = F.normalize(torch.randn(7, 5)), torch.randint(2, (7,))
    alike = [
        (codes[a] - codes[b]).square().sum() for a, b in itertools.combinations(range(7), 2) if labels[a] == labels[b]
    ]
    wanted = torch.stack(alike).mean(), (-2 * torch.pdist(codes).square()).exp().mean().log()
    torch.testing.assert_close(sphere_losses(codes, labels), wanted)


def test_gend_trains_layer_norms_and_its_head_even_on_one_frame():
    network = GenD(ViTEncoder("test_vit", 64, pretrained=False))
    assert all("norm" in name or name.startswith("head") for name in trained(network))
    assert sum(network.losses(batch(1)).values()).isfinite()


@pytest.mark.parametrize("rank", [1, 3])
def test_effort_starts_as_the_layer_it_replaces_and_its_constraints_are_the_papers(rank):
    torch.manual_seed(rank)
    layer, inputs = nn.Linear(8, 24), torch.randn(5, 8)
    split, blocks = ResidualSubspace(layer, rank), layer.weight.detach().view(3, 8, 8)
    torch.testing.assert_close(split(inputs), layer(inputs))
    assert split.penalties().max() < 1e-5
    left, values, right = torch.linalg.svd(blocks)
    torch.testing.assert_close(split.values.data, values[:, -rank:])

    for part in (split.left, split.values, split.right):
        part.data += 0.1 * torch.randn_like(part)
    left, right = torch.cat([left[..., :-rank], split.left], 2), torch.cat([right.mT[..., :-rank], split.right], 2)
    weight = left @ torch.cat([values[:, :-rank], split.values], 1).diag_embed() @ right.mT
    skew = sum(torch.linalg.matrix_norm(side.mT @ side - torch.eye(8)) for side in (left, right)) / 2
    drift = (weight.square() - blocks.square()).sum(dim=(1, 2)).abs()
    torch.testing.assert_close(split(inputs), F.linear(inputs, weight.flatten(0, 1), layer.bias))
    torch.testing.assert_close(split.penalties(), torch.stack([skew, drift], dim=1))


def test_effort_trains_nothing_else_and_has_finite_gradients_at_the_start():
    network = Effort(SubspaceViTEncoder("test_vit", 64, pretrained=False))
    assert {name.rpartition(".")[2] for name in trained(network) if "head" not in name} == {"left", "values", "right"}
    sum(network.losses(batch()).values()).backward()
    assert all(network.get_parameter(name).grad.isfinite().all() for name in trained(network))


def test_the_sharpness_aware_gradient_is_that_of_two_plain_steps():
    torch.manual_seed(0)
    network, clips = SharpnessAware(MesoEncoder(64, 8), rho=0.5), batch(frames=2)
    plain = deepcopy(network)
    network.losses(clips)["bce"].backward()

    FrameClassifier.losses(plain, clips)["bce"].backward()
    torch.testing.assert_close(dict(network.named_buffers()), dict(plain.named_buffers()))
    length = torch.cat([weight.grad.flatten() for weight in plain.parameters()]).norm()
    for weight in plain.parameters():
        weight.data, weight.grad = weight.data + 0.5 * weight.grad / length, None
    FrameClassifier.losses(plain, clips)["bce"].backward()
    torch.testing.assert_close(*([w.grad for w in one.parameters()] for one in (network, plain)), atol=1e-4, rtol=1e-3)


def test_ftcn_sees_the_order_of_frames_and_not_where_things_are():
    torch.manual_seed(0)
    network, clips = FTCN(window=4, width=4, blocks=(1, 1), heads=2).eval(), batch(2, 4).frames
    torch.testing.assert_close(network(clips.roll(8, dims=-1)), network(clips))
    assert not torch.allclose(network(clips.flip(1)), network(clips), atol=1e-5)
