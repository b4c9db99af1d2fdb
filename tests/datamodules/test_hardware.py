"""The choice of precision, and cards that torch cannot use. The cards are stand-ins: none of this needs a GPU."""

from contextlib import nullcontext

import pytest
import torch

from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.hardware import check_gpu, fastest_precision
from tellframe.models.baselines import Meso4
from tellframe.models.windows import WindowScorer


def tf32():
    backends = torch.backends.cuda.matmul, torch.backends.cudnn.conv, torch.backends.cudnn.rnn
    return [backend.fp32_precision == "tf32" for backend in backends]


def test_scoring_turns_tf32_and_autocast_off_and_leaves_them_on_for_training():
    network, seen = Meso4(64).eval(), []
    network.blocks.register_forward_hook(lambda _, __, output: seen.append((output.dtype, tf32())))
    torch.set_float32_matmul_precision("high")
    try:
        with torch.autocast("cpu"):
            WindowScorer(network).feed(torch.rand(2, 3, 64, 64), [0, 1], False)
            network.encode(torch.rand(2, 3, 64, 64))
        assert torch.get_float32_matmul_precision() == "high"
    finally:
        torch.set_float32_matmul_precision("highest")
    assert seen == [(torch.float32, [False] * 3), (torch.bfloat16, [True] * 3)]


@pytest.mark.parametrize(("has_bf16", "precision"), [(True, "bf16-mixed"), (False, "16-mixed")])
def test_every_card_trains_in_16_bits(monkeypatch, has_bf16, precision):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: has_bf16)
    assert fastest_precision("auto") == precision


@pytest.mark.parametrize(
    ("builds", "card", "works"),
    [
        ("sm_75 sm_80 sm_90a", (7, 0), False),
        ("sm_75 sm_80 sm_90a", (8, 9), True),
        ("sm_75 sm_80 sm_90a", (12, 0), False),
        ("sm_75 sm_100 compute_100", (12, 0), True),
        ("gfx90a gfx942", (9, 0), True),
    ],
)
def test_a_card_that_torch_was_not_built_for_is_named(monkeypatch, builds, card, works):
    monkeypatch.setattr(torch.cuda, "get_arch_list", builds.split)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: card)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "Tesla")
    with nullcontext() if works else pytest.raises(TellframeError, match=f"this Tesla, of .* {card[0]}.{card[1]}"):
        check_gpu("cuda:0")
