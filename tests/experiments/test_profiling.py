import json
import sys

import pytest
from torch import nn

from tellframe import cli
from tellframe.engine.model_configs import is_detector, model_names, untrained
from tellframe.experiments.profile import profile
from tellframe.models.cost import multi_adds
from tellframe.models.network import Network


@pytest.fixture
def command(monkeypatch, capsys):
    def run(*words):
        monkeypatch.setattr(sys, "argv", ["tellframe", "profile", "--seconds", "0", *words])
        cli.main()
        return capsys.readouterr().out.splitlines()

    return run


def test_finfer_costs_what_equation_34_gives():
    row = profile("finfer", seconds=0)
    assert (row["size_px"], row["clip_frames"]) == (256, 40)
    assert row["multi_adds_per_frame"] == 93_454_336
    assert row["multi_adds_per_clip"] == 40 * 93_454_336


def test_strides_groups_and_linear_layers_are_counted():
    network = Network()
    network.body = nn.Sequential(nn.Conv2d(3, 6, 3, 2, 1, groups=3), nn.Flatten(), nn.Linear(6 * 16, 1))
    network.encode = network.body.forward
    convolution = 2 * 9 * 1 * 16 * 6
    assert multi_adds(network, 8) == (convolution, convolution + 2 * 6 * 16)


def test_a_vits_attention_is_counted():
    network, _ = untrained("vit", ["model.encoder.name=test_vit", "data.size=64"])
    body = network.encoder.body
    width, tokens = body.embed_dim, 16 + body.num_prefix_tokens
    linear = sum(2 * tokens * m.weight.numel() for m in body.blocks.modules() if isinstance(m, nn.Linear))
    patches, attention = 2 * 3 * 64 * 64 * width, len(body.blocks) * 4 * tokens**2 * width
    assert multi_adds(network, 64) == (patches, patches + linear + attention + 4 * width)


def test_every_detector_gets_a_row(command):
    rows = {row["model"]: row for row in map(json.loads, command("--json", "data.size=64"))}
    assert set(model_names()) - set(rows) == {"magnifier"}
    for row in rows.values():
        assert 0 < row["trained_parameters"] <= row["parameters"]
        assert 0 < row["multi_adds_per_frame"] <= row["all_products_per_frame"]
        assert row["multi_adds_per_clip"] == row["clip_frames"] * row["multi_adds_per_frame"]
        assert row["frames_per_second"] > 0
    assert rows["timm"]["parameters"] == 11_176_512 + 513  # ResNet-18 without its classifier, and our head
    assert rows["vit"]["trained_parameters"] < rows["vit"]["parameters"] / 100


def test_the_table_and_the_errors(command):
    *_, headings, row = command("meso4")
    assert len(headings) == len(row)
    assert row.split()[:3] == ["meso4", "256", "4"]
    assert "93,454,336" in row
    assert not is_detector("magnifier")
    for words, message in (
        (["magnifier"], "Choose from: ada_finfer"),
        (["nothing"], "no detector called 'nothing'"),
        (["meso4", "data.sise=64"], "data.sise"),
        (["finfer", "data.size=100"], "multiple of 64"),
    ):
        with pytest.raises(SystemExit, match=message):
            command(*words)
