"""Every detector in configs/model is found and tested here, with no list to keep."""

import math

import pytest
import torch

from tellframe.datamodules.clips.batch import ClipBatch
from tellframe.engine.configuration import plain
from tellframe.engine.known_options import leaves
from tellframe.engine.model_configs import is_detector, model_names
from tellframe.inference.checkpoint import load_checkpoint
from tellframe.models.artifact_attention import ArtifactAttention, FixedGaussian, compare_maps
from tellframe.models.carinet import CariNet
from tellframe.models.encoders import MesoEncoder, Normalise, ViTEncoder
from tellframe.models.finfer import FInfer
from tellframe.models.gated_resnet import GatedAttention, GatedResNet, timm_model
from tellframe.models.windows import WindowScorer
from tests.running import compose, evaluate_quickly, read_predictions, train_quickly

DETECTORS = list(filter(is_detector, model_names()))


def small(model):
    """Overrides that make a model quick to train, and download nothing."""
    settings = dict(leaves({"model": plain(compose("train", f"model={model}").model)}))
    smaller = {"pretrained": "false", "window": 4, "s": 2, "t": 2}
    overrides = [f"{name}={smaller[last]}" for name in settings if (last := name.rpartition(".")[2]) in smaller]
    if settings.get("model.encoder._target_", "").endswith("ViTEncoder"):
        overrides.append("model.encoder.name=test_vit")
    return [f"model={model}", "data.frame_step=4", "data.batch_size=2", "data.clips_per_epoch=4", *overrides]


@pytest.mark.parametrize("model", DETECTORS)
def test_a_detector_trains_and_its_checkpoint_alone_repeats_the_predictions(model, mini, tmp_path):
    results = train_quickly(mini, tmp_path / "run", *small(model))
    assert results["test/videos"] == 6
    best = tmp_path / "run" / "checkpoints" / "best.ckpt"
    assert torch.load(best.with_stem("last"), weights_only=True)["global_step"] == 2
    evaluate_quickly(best, tmp_path / "again", "data=celebdf", f"data.root={mini}")
    assert (rows := read_predictions(tmp_path / "again")) == read_predictions(tmp_path / "run")
    assert len({row["logit"] for row in rows.values()}) > 1, "a network that ignores its input repeats itself too"
    for file in best.parent.iterdir():  # some are hundreds of megabytes
        file.unlink()


def finfer(**options):
    torch.manual_seed(0)
    return FInfer(MesoEncoder(64), **{"s": 3, "t": 4} | options).eval()


@pytest.mark.parametrize(
    ("way", "sources", "targets"),
    [("CBP", [0, 1, 2], [3, 4, 5, 6]), ("PBC", [6, 5, 4], [0, 1, 2, 3]), ("PFBC", [2, 3, 4], [0, 1, 5, 6])],
)
def test_a_prediction_depends_on_the_source_frames_alone(way, sources, targets):
    network, codes = finfer(way=way), torch.randn(1, 7, 128, requires_grad=True)
    network.predict(codes).square().sum().backward()
    assert codes.grad[0].any(dim=1).nonzero().flatten().tolist() == sorted(sources)
    assert (network.sources, network.judged) == (sources, targets)


def test_frames_that_match_the_prediction_are_called_real():
    network, codes = finfer(), torch.randn(1, 7, 128)
    codes[:, 3:] = network.predict(codes)
    assert (network.decide(codes) < 0).all()


def test_the_contrast_term_counts_real_clips_only():
    network, frames = finfer(contrast=1.0), torch.rand(2, 7, 3, 64, 64)

    def term(*labels):
        return network.losses(ClipBatch(frames, torch.tensor(labels), None, None, []))["contrast"].item()

    assert term(1.0, 1.0) == 0
    assert term(0.0, 1.0) == pytest.approx(math.log(4), abs=0.05)  # a guess among t = 4 moments


@pytest.mark.parametrize("chunk", [1, 5, 20])
def test_windows_are_the_same_in_any_chunks_and_each_frame_is_encoded_once(chunk):
    network, frames, encoded = finfer(), torch.rand(20, 3, 64, 64), []
    wanted = network(torch.stack([frames[start : start + 7] for start in range(14)]))
    network.encoder.register_forward_hook(lambda _, inputs, __: encoded.append(len(inputs[0])))
    scorer, rows = WindowScorer(network), list(range(20))
    parts = [scorer.feed(frames[i : i + chunk], rows[i : i + chunk], i > 0) for i in range(0, 20, chunk)]
    assert torch.allclose(torch.cat([logits for _, logits in parts]).mean(dim=1), wanted, atol=1e-6)
    assert torch.cat([rows for rows, _ in parts])[:, 0].tolist() == list(range(3, 17))
    assert sum(encoded) == 20


def test_the_controls_break_the_order_and_replace_the_source_frames():
    network, frames, other_source_frames = finfer(), torch.rand(7, 3, 64, 64), torch.zeros(7, 3, 64, 64)
    usual = WindowScorer(network).feed(frames, list(range(7)), False)[1]
    assert not torch.equal(WindowScorer(network, "shuffled").feed(frames, list(range(7)), False)[1], usual)
    swapped = WindowScorer(network, "other_source").feed(frames, list(range(7)), False, other_source_frames)[1]
    assert torch.allclose(swapped.mean(), network(torch.cat([other_source_frames[:3], frames[3:]])[None]), atol=1e-6)


def test_a_key_that_the_map_gates_to_zero_no_longer_steers_attention():
    torch.manual_seed(0)
    attention, features = GatedAttention(8), torch.randn(1, 8, 4, 4)
    assert torch.equal(attention(features, None), features)
    attention.gain.data.fill_(1)
    added = attention(features, torch.zeros(1, 1, 4, 4)) - features
    assert torch.allclose(added, added[..., :1, :1], atol=1e-6)  # every place gets the plain mean of the values
    assert torch.equal(attention(features, torch.ones(1, 1, 4, 4)), attention(features, None))
    assert not torch.allclose(attention(features, None) - features, added, atol=1e-3)


def test_carinets_map_reaches_its_classifier():
    torch.manual_seed(0)
    encoder, frames = GatedResNet("resnet10t", pretrained=False), torch.rand(2, 3, 64, 64)
    for attention in encoder.attention.values():
        attention.gain.data.fill_(1)
    network = CariNet(encoder, FixedGaussian())
    gated = network.encode(frames)
    network.attention = None
    assert not torch.allclose(gated, network.encode(frames), rtol=1e-4, atol=0)


def test_map_measures_on_known_cases():
    left = torch.zeros(1, 1, 8, 8)
    left[..., :4] = 1
    same, opposite = (compare_maps(maps / 32, left) for maps in (left, 1 - left))
    assert {name: value.item() for name, value in same.items()} == pytest.approx(
        {"kl": 0, "cc": 1, "l1": 0, "iou": 1}, abs=1e-4
    )
    assert (opposite["cc"].item(), opposite["iou"].item()) == pytest.approx((-1, 0))
    assert compare_maps(torch.full_like(left, 1 / 64), left)["kl"].item() == pytest.approx(0.693, abs=1e-3)


def test_clips_with_no_map_train_the_classifier_only():
    network = CariNet(GatedResNet("resnet10t", pretrained=False), ArtifactAttention()).eval()
    frames, maps = torch.rand(2, 1, 3, 64, 64), torch.zeros(2, 1, 1, 16, 16)
    terms = network.losses(ClipBatch(frames, torch.ones(2), maps, None, []))
    assert terms["bce"] > 0 and terms["kl"] == terms["cc"] == terms["l1"] == 0
    maps[0, ..., :8] = 1
    terms = network.losses(ClipBatch(frames, torch.ones(2), maps, None, []))
    alone = compare_maps(network.maps(frames[0]), maps[0])
    assert [terms["kl"].item(), terms["cc"].item()] == pytest.approx(
        [alone["kl"].item(), -0.5 * alone["cc"].item()], 1e-4
    )


def test_maps_are_learned_and_the_module_is_reused_frozen(mini, tmp_path):
    options = [*small("carinet_s"), "model.encoder.name=resnet10t", "data.clip_length=1"]
    longer = ["data.clips_per_epoch=240", "data.batch_size=6", "optim.name=adam", "optim.lr=0.01"]
    results = train_quickly(mini, tmp_path / "first", *options, *longer)
    assert results["test/map_kl"] < results["test/gaussian_kl"]
    assert results["test/map_cc"] > results["test/gaussian_cc"]

    first = tmp_path / "first" / "checkpoints" / "best.ckpt"
    train_quickly(mini, tmp_path / "second", *options, f"model.attention_from={first}")
    wanted = load_checkpoint(first).network.attention.state_dict()
    first.unlink()
    reused = load_checkpoint(tmp_path / "second" / "checkpoints" / "best.ckpt").network.attention.state_dict()
    assert all(torch.equal(reused[name], value) for name, value in wanted.items())


def test_the_stem_starts_from_the_pretrained_one():
    torch.manual_seed(0)
    resnet, encoder = timm_model("resnet18.a1_in1k", True).eval(), GatedResNet("resnet18.a1_in1k").eval()
    images = Normalise(resnet.pretrained_cfg)(
        torch.nn.functional.interpolate(torch.rand(4, 3, 8, 8), 64, mode="bilinear")
    )
    wanted, got = resnet.act1(resnet.bn1(resnet.conv1(images))), encoder.stem(images)
    assert torch.corrcoef(torch.stack([wanted.flatten(), got.flatten()]))[0, 1] > 0.8


def test_a_vit_trains_its_layer_norms_alone_and_takes_a_gate():
    encoder, frames = ViTEncoder("vit_tiny_patch16_224", 64, pretrained=False), torch.rand(1, 3, 64, 64)
    trained = [name for name, parameter in encoder.named_parameters() if parameter.requires_grad]
    assert len(trained) == 2 * (2 * 12 + 1) and all("norm" in name for name in trained)
    assert torch.equal(encoder(frames, torch.ones(1, 1, 16, 16)), encoder(frames))
    assert not torch.allclose(encoder(frames, 256 * FixedGaussian()(frames)), encoder(frames))
