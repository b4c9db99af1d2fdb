"""From strokes to maps, and from maps to a trained network. Every stroke here is simulated."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.ndimage import gaussian_filter

from tellframe.datamodules.clips.batch import MAP_PX, ClipBatch
from tellframe.datamodules.clips.maps import annotation_file
from tellframe.engine.callbacks.maps import MapMetrics
from tellframe.lab.annotation_app import annotation_app
from tellframe.lab.database import Database
from tellframe.lab.paint import BRUSH, Stroke, attention_maps, paint
from tellframe.models.carinet import CariNet
from tellframe.models.gated_resnet import GatedResNet
from tests.lab_tools import MARKED, a_stroke, command, contents
from tests.running import train_quickly

EYE, MOUTH = (24, 20), (46, 32)  # row and column


def at(*cells):
    return (np.array(cells)[:, ::-1] + 0.5) / MAP_PX


@pytest.mark.parametrize("size", [0.5, 2])
def test_a_click_is_the_papers_anisotropic_gaussian(size):
    volume = np.zeros((90, MAP_PX, MAP_PX))
    volume[61, *EYE] = 1
    volume = gaussian_filter(volume, (6, *[20 / 360 * MAP_PX * size] * 2), mode="constant", truncate=9)
    found = attention_maps([[Stroke(61, size, at(EYE))]], 90)
    assert found.frames.tolist() == list(range(43, 80))
    near = volume[found.frames]
    np.testing.assert_allclose(found.maps, near / near.sum(axis=(1, 2), keepdims=True), atol=1e-5)
    assert found.weights == pytest.approx(near.max(axis=(1, 2)) / near.max(), rel=1e-4)


def test_a_scribble_weighs_no_more_than_a_click_however_many_points_or_strokes_it_has():
    ends = at((46, 26), (46, 38))
    click, line = Stroke(11, 1, at(EYE)), Stroke(23, 1, ends)
    scribble = Stroke(23, 1, np.tile(np.linspace(*ends, 50), (10, 1)))
    np.testing.assert_allclose(paint([click, scribble, scribble], 40), paint([click, line], 40), atol=1e-4)
    maps = attention_maps([[click, scribble]], 40).maps
    assert maps[11][MOUTH] / maps[11][EYE] == maps[23][EYE] / maps[23][MOUTH] == pytest.approx(np.exp(-2), rel=1e-4)
    votes = attention_maps([[line, scribble], [line], [click._replace(frame=23)]], 40).maps[18]
    assert votes[MOUTH] / votes[EYE] == pytest.approx(2, rel=1e-3) and BRUSH.side_px == MAP_PX


def test_a_frame_far_from_paint_counts_less_in_the_loss():
    network = CariNet(GatedResNet("resnet10t", pretrained=False)).eval()
    frames, maps = (
        torch.rand(1, 1, 3, 64, 64),
        torch.from_numpy(paint([Stroke(0, 1, at(EYE))], 13))[:, None, None, None],
    )
    near, far = (network.losses(ClipBatch(frames, torch.ones(1), maps[i], None, [])) for i in (0, 12))
    for name in ("kl", "cc", "l1"):
        assert (far[name] / near[name]).item() == pytest.approx(np.exp(-2), rel=1e-3)


def test_a_frame_far_from_paint_counts_less_in_the_metrics():
    eye, mouth = (torch.from_numpy(paint([Stroke(0, 1, at(cell))], 1)) for cell in (EYE, MOUTH))
    metrics, targets = MapMetrics(), torch.stack([eye, 0.25 * mouth, 0 * eye])
    for video, part in ((0, targets[:1]), (0, targets[1:]), (1, targets[2:])):  # the second has no paint
        clip = SimpleNamespace(maps=part[None], frames=torch.zeros(1, len(part), 3, 256, 256))
        learned = (eye / eye.sum()).expand_as(part)
        metrics.on_test_batch_end(None, None, learned, SimpleNamespace(video=video, clip=clip))
    metrics.on_test_epoch_end(SimpleNamespace(testing=True), None)
    found = metrics.summary("test")
    assert (found["test/map_videos"], found["test/map_iou"]) == (1, pytest.approx(1 / 1.25))


def test_export_reports_agreement_leaves_people_out_and_replaces_nothing(painting, tmp_path, capsys):
    client, out = annotation_app(painting).test_client(), tmp_path / "maps"
    with pytest.raises(SystemExit, match="no paint"):
        command("annotate", "export", painting.folder, out)
    for person, cell in {"ann": EYE, "bob": EYE, "odd": MOUTH}.items():
        client.post("/stroke", json=a_stroke(painting, id=person, person=person, points=at(cell).tolist()))
    client.post("/stroke", json=a_stroke(painting, "val/fake/val.mp4", person="odd"))
    client.post("/finish", json={"person": "ann", "clip": a_stroke(painting)["clip"], "nothing": False})
    for _ in range(2):
        command("annotate", "export", painting.folder, out)
    first, eye, mouth = contents(out), *(paint([Stroke(0, 1, at(cell))], 1).ravel() for cell in (EYE, MOUTH))
    each = [np.corrcoef(eye, eye + mouth)[0, 1]] * 2 + [np.corrcoef(mouth, eye)[0, 1]]
    assert pd.read_csv(out / "agreement.csv").agreement[0] == pytest.approx(np.mean(each))
    assert f"{each[2]:.4g}" in capsys.readouterr().out

    command("annotate", "export", painting.folder, out, "--without", "ODD")
    assert f"data.annotations={out}-2" in capsys.readouterr().out and contents(out) == first
    assert pd.read_csv(f"{out}-2/agreement.csv").values.tolist() == [[MARKED, 2, 0, pytest.approx(1)]]
    with np.load(annotation_file(tmp_path / "maps-2", MARKED)) as saved:
        assert saved["map0"][MOUTH] == 0 < saved["map0"][EYE]
    command("annotate", "export", painting.folder, out, "--finished-only")
    assert pd.read_csv(f"{out}-3/agreement.csv").painters.tolist() == [1]
    painting.run("UPDATE briefing SET json = ?", '{"consent": "A new form"}')
    client.post("/enter", json={"person": "odd", "agreed": False, "consent": "A new form"})
    command("annotate", "export", painting.folder, tmp_path / "agreed")
    assert "declined consent: 'odd'" in capsys.readouterr().out
    assert pd.read_csv(tmp_path / "agreed/agreement.csv").painters.tolist() == [2]
    with pytest.raises(SystemExit, match=r"Nobody .* is called 'eve'"):
        command("annotate", "export", painting.folder, out, "--without", "eve")


def test_carinet_learns_where_simulated_strokes_were_painted(mini, tmp_path):
    data = "data=celebdf", f"data.root={mini}", "data.faces.size=64"
    command("annotate", "prepare", tmp_path, "--split=all", *data)
    client = annotation_app(painting := Database(tmp_path, "annotate")).test_client()
    for number, (video,) in enumerate(painting.run("SELECT video FROM clips")):
        client.post("/stroke", json=a_stroke(painting, video, id=str(number), frame=8, points=[[0.4, 0.7], [0.6, 0.7]]))
    command("annotate", "export", tmp_path, tmp_path / "maps")
    model = "model=carinet_s", "model.encoder.name=resnet10t", "model.encoder.pretrained=false", "data.clip_length=1"
    fit = "data.clips_per_epoch=80", "optim.name=adam", "optim.lr=0.01", "data.frame_step=1"
    maps = "data.maps=[annotations]", f"data.annotations='{tmp_path / 'maps'}'"
    results = train_quickly(mini, tmp_path / "run", *model, *fit, *maps)
    assert results["test/map_videos"] == 3
    assert results["test/map_cc"] > results["test/gaussian_cc"] + 0.1
