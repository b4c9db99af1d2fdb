import cv2
import numpy as np
import pytest

from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.faces.settings import FaceSettings
from tellframe.datamodules.faces.store import FaceStore
from tellframe.datamodules.sets.drawn.filming import film
from tellframe.datamodules.video.perturb import LEVELS, Perturbation
from tellframe.datamodules.video.reader import VideoReader
from tests.layouts import write_losslessly
from tests.running import evaluate_quickly, read_predictions
from tests.videos import number_of, write_numbered


def perturbed(video, kind=None, level=1):
    return np.stack([frame.rgb() for frame in Perturbation(kind, level)(VideoReader(video))]).astype(np.float32)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_losslessly(tmp_path_factory.mktemp("perturb") / "a.mp4", [rgb for rgb, _ in film(0, 4)])


def test_each_kind_is_repeatable_and_grows_with_its_level(video):
    clean = perturbed(video)
    for kind in LEVELS:
        errors = [np.square(perturbed(video, kind, level) - clean).mean() for level in (1, 3, 5)]
        assert 0 < errors[0] < errors[1] < errors[2], kind
        assert np.array_equal(perturbed(video, kind, 2), perturbed(video, kind, 2)), kind


@pytest.mark.parametrize(
    ("kind", "in_rgb"),
    [
        ("saturation", lambda rgb: 0.2 * rgb + 0.8 * cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)[..., None]),
        ("contrast", lambda rgb: 0.6 * rgb),
        ("blur", lambda rgb: cv2.GaussianBlur(rgb, (13, 13), 13 / 6)),
        ("pixelation", lambda rgb: cv2.resize(cv2.resize(rgb, (64, 48)), (256, 192))),
    ],
)
def test_level_three_agrees_with_its_definition_in_rgb(kind, in_rgb, video):
    assert np.abs(perturbed(video, kind, 3)[0] - in_rgb(perturbed(video)[0])).mean() < 0.8


def test_noise_and_blocks_have_their_stated_strength_and_change_with_every_frame(tmp_path):
    grey, dark = (write_losslessly(tmp_path / f"{n}.mp4", [np.full((512, 640, 3), n, np.uint8)] * 2) for n in (128, 20))
    luma = perturbed(grey, "noise", 3) @ [0.299, 0.587, 0.114] / 255
    assert luma.var() == pytest.approx(0.005, rel=0.05)
    assert abs(np.corrcoef(luma.reshape(2, -1))[0, 1]) < 0.02
    blocks = np.abs(perturbed(dark, "blocks", 1) - 128).max(axis=-1) < 2
    assert 30 * 64 < blocks[0].sum() <= 32 * 64
    assert (blocks[0] & blocks[1]).sum() < 4 * 64


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mp4", {"pix_fmt": "yuv444p", "width": 255, "rotation": 180}), ("a.mov", {"codec": "png", "pix_fmt": "rgb24"})],
)
def test_every_frame_comes_through_in_order_whatever_its_format(name, options, tmp_path):
    video = write_numbered(tmp_path / name, stamps=range(9), **options)
    turn = -1 if "rotation" in options else 1
    for kind in ("saturation", "noise", "blur", "compression"):
        assert [number_of(image[::turn, ::turn]) for image in perturbed(video, kind)] == list(range(9)), kind


@pytest.mark.parametrize(("kind", "level"), [("rain", 1), ("blur", 0), ("blur", 6), ("blur", 2.5), (None, 3)])
def test_a_wrong_setting_is_refused(kind, level):
    with pytest.raises(TellframeError, match=r"data\.perturb"):
        Perturbation(kind, level)


def test_the_default_store_keeps_its_name_and_no_other_shares_it(tmp_path):
    stores = [FaceStore(tmp_path, FaceSettings(whole_frame=whole)) for whole in (False, True)]
    stores += [FaceStore(tmp_path, FaceSettings(), Perturbation(kind, level)) for kind in LEVELS for level in (1, 2)]
    assert stores[0].folder.name == "v1-256px-a2f3d9e49467"
    assert len({store.folder for store in stores}) == len(stores)


def test_evaluate_perturbs_real_and_fake_alike(demo_checkpoint, mini, tmp_path):
    (file := tmp_path / "list.csv").write_text(
        "path,label\nCeleb-real/id0_0000.mp4,real\nCeleb-synthesis/id0_id10_0000.mp4,fake"
    )
    logits, data = [], ("data=manifest", f"data.manifest={file}", f"data.root={mini}")
    for name, settings in (("clean", []), ("blur", ["data.perturb.kind=blur", "data.perturb.level=3"])):
        evaluate_quickly(demo_checkpoint, tmp_path / name, *data, *settings)
        logits.append([float(row["logit"]) for row in read_predictions(tmp_path / name).values()])
    assert np.abs(np.subtract(*logits)).min() > 1e-3
