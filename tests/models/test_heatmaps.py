import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

from tellframe.datamodules.faces.crops import read_crops
from tellframe.datamodules.video.reader import VideoReader
from tellframe.engine.model_configs import is_detector, model_names, untrained
from tellframe.inference.checkpoint import load_checkpoint
from tellframe.inference.scored_video import score_videos
from tellframe.models.baselines import FrameClassifier, ResNet3D
from tellframe.models.encoders import Encoder, TimmEncoder, ViTEncoder
from tellframe.models.finfer import FInfer
from tellframe.models.heatmaps import heat_maps

SIDE, PATCH = 32, 8


class TinyEncoder(Encoder):
    width = 8

    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.ReLU(), nn.AvgPool2d(4))

    @property
    def cam_layer(self):
        return self.body

    def forward(self, frames):
        return 8 * self.body(frames - 0.5).mean(dim=(2, 3))


def planted(count):
    """Grey noise with a red square, which is somewhere else in each frame."""
    masks = torch.zeros(count, 1, SIDE, SIDE)
    for mask, (y, x) in zip(masks, torch.randint(SIDE - PATCH, (count, 2)), strict=True):
        mask[:, y : y + PATCH, x : x + PATCH] = 1
    clean = 0.5 + 0.05 * torch.randn(count, 3, SIDE, SIDE)
    return clean, torch.lerp(clean, torch.tensor([1.0, 0, 0])[:, None, None], masks), masks


def trained(network):
    optimizer = torch.optim.Adam(network.parameters(), 0.01)
    for _ in range(60):
        clips = torch.cat(planted(4 * network.window)[:2]).unflatten(0, (8, -1))
        optimizer.zero_grad()
        F.binary_cross_entropy_with_logits(network(clips), (torch.arange(8) >= 4).float()).backward()
        optimizer.step()
    return network.eval().requires_grad_(False)


def hits(maps, masks):
    return masks.flatten(1).gather(1, maps.flatten(1).argmax(dim=1, keepdim=True))[:, 0].bool()


@pytest.mark.parametrize("way", [None, "CBP", "PBC", "PFBC"])
def test_maps_peak_on_a_planted_artifact_in_every_frame(way):
    torch.manual_seed(0)
    network = trained(FInfer(TinyEncoder(), 3, 2, way, hidden=8) if way else FrameClassifier(TinyEncoder()))
    for length in (network.window, 21):
        _, forged, masks = planted(length)
        assert hits(heat_maps(network, forged), masks).all()


def test_maps_show_evidence_for_fake_and_not_for_real():
    torch.manual_seed(0)
    network, (_, forged, masks) = trained(FrameClassifier(TinyEncoder())), planted(16)
    network.head.weight.neg_()
    assert not hits(heat_maps(network, forged), masks).any()


@pytest.mark.parametrize("layout", ["NHWC", "tokens", "class token"])
def test_every_layout_of_features_is_put_back_in_its_place(layout):
    class Patches(Encoder):
        width, cam_layer = 3, nn.Identity()

        def forward(self, frames):
            cells = F.avg_pool2d(frames - 0.5, 4).movedim(1, 3)
            if layout == "NHWC":
                return self.cam_layer(cells).mean(dim=(1, 2))
            patches = cells.flatten(1, 2)
            tokens = self.cam_layer(torch.cat([patches.mean(dim=1, keepdim=True).expand(-1, 5, -1), patches], 1))
            return tokens[:, 0] if layout == "class token" else tokens.mean(dim=1)

    torch.manual_seed(0)
    network, (_, forged, masks) = FrameClassifier(Patches()).eval(), planted(8)
    network.head.weight.data = torch.tensor([[1.0, -1, -1]])
    assert hits(heat_maps(network, forged), masks).all()


def test_a_3d_network_maps_each_frame_to_its_own_time():
    torch.manual_seed(0)
    network = ResNet3D(window=4, pretrained=False).eval()
    network.body = nn.Sequential(nn.AvgPool3d((1, 4, 4)), nn.AdaptiveAvgPool3d(1), nn.Flatten(), nn.Linear(3, 1))
    network.body.__dict__["layer3"] = network.body[0]
    network.body[-1].weight.data = torch.tensor([[1.0, -1, -1]])
    _, forged, masks = planted(19)
    assert hits(heat_maps(network, forged), masks).all()


def check_maps(network, size):
    with torch.inference_mode():
        frames = torch.rand(network.window + 1, 3, size, size)
        maps = heat_maps(network, frames)
    assert maps.shape == (len(frames), 1, size, size)
    assert maps.min() >= 0
    assert (maps.amax(dim=(1, 2, 3)) == 1).all()
    assert not maps.requires_grad
    assert torch.is_grad_enabled()
    assert all(weights.grad is None for weights in network.parameters())


@pytest.mark.parametrize("name", list(filter(is_detector, model_names())))
def test_every_detector_has_maps(name):
    torch.manual_seed(0)
    check_maps(untrained(name, ["data.size=64"])[0].requires_grad_(False), 64)


@pytest.mark.parametrize("encoder", [TimmEncoder, lambda name, pretrained: ViTEncoder(name, 160, pretrained)])
def test_a_timm_vit_has_maps_with_trainable_weights(encoder):
    check_maps(FrameClassifier(encoder("test_vit", pretrained=False)).eval(), 160)


def test_a_detectors_own_maps_are_used():
    network, frames = untrained("carinet_s_gaussian")[0], torch.rand(2, 3, 64, 64)
    maps = heat_maps(network, frames)
    assert (maps[..., 31:33, 31:33] > 0.99).all()
    assert maps[..., 0, 0].max() < 0.01


def test_memory_is_bounded_by_the_piece_and_short_runs_are_refused():
    network, seen = FInfer(TinyEncoder(), 3, 2).eval(), []
    network.encoder.register_forward_pre_hook(lambda _, inputs: seen.append(len(inputs[0])))
    heat_maps(network, torch.rand(207, 3, 8, 8))
    assert sum(seen) == 207
    assert max(seen) < 16
    with pytest.raises(ValueError, match="at least 5 frames"):
        heat_maps(network, torch.rand(4, 3, 8, 8))


def test_the_demo_detectors_maps_favour_the_forged_face_and_depend_on_its_weights(demo_checkpoint, shared):
    checkpoint, root = load_checkpoint(demo_checkpoint), shared / "tellframe" / "demo"
    network, side = checkpoint.network, checkpoint.recipe.size
    videos, clips, masks = sorted((root / "Celeb-synthesis").glob("id3[0-5]_*")), [], []
    with score_videos(checkpoint, videos) as scored_videos:
        for scored_video in scored_videos:
            track = scored_video.entry.track(0)
            clips.append(checkpoint.recipe.view(read_crops(track.folder, range(8)) / 255))
            drawn = list(VideoReader(root / "masks" / scored_video.video.name))
            masks += [drawn[track.frames[row]].crop(track.matrices[row], (side, side))[..., 0] for row in range(8)]
    forged = torch.from_numpy(np.stack(masks) > 127)[:, None]
    maps = torch.cat([heat_maps(network, clip) for clip in clips])
    assert maps[forged].mean() > 1.3 * maps[~forged].mean()

    torch.manual_seed(0)
    for weights in network.parameters():
        weights.data = 0.1 * torch.randn_like(weights)
    random_maps = torch.cat([heat_maps(network, clip) for clip in clips])
    assert torch.corrcoef(torch.stack([maps.flatten(), random_maps.flatten()]))[0, 1] < 0.5
