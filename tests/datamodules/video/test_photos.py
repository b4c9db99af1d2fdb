"""Photographs as videos of one frame."""

import numpy as np
import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from tellframe import load_checkpoint
from tellframe.datamodules.errors import VideoError
from tellframe.datamodules.index import Photo
from tellframe.datamodules.sets.drawn.filming import film
from tellframe.datamodules.sets.folder import Folder
from tellframe.datamodules.sets.open_faces import OpenFaces
from tellframe.datamodules.video.photo import PhotoReader, is_photo
from tests.running import train_quickly


def portrait(person):
    return Image.fromarray(next(film(person, 1))[0])


def read(path):
    (frame,) = PhotoReader(Photo(path))
    return frame.rgb().astype(int)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".avif", ".heic"])
def test_a_photograph_is_turned_upright(tmp_path, suffix):
    tags = Image.Exif()
    tags[0x0112] = 6
    portrait(0).transpose(Image.Transpose.ROTATE_90).save(
        path := tmp_path / f"a{suffix}", exif=tags.tobytes(), quality=95
    )
    assert abs(read(path) - np.asarray(portrait(0))).mean() < 4
    assert is_photo(path.rename(tmp_path / "download"))


def test_of_an_animation_the_first_frame_is_read_and_that_is_said(tmp_path):
    portrait(0).save(path := tmp_path / "a.webp", append_images=[portrait(1)], save_all=True)
    assert len(list(reader := PhotoReader(Photo(path)))) == 1 and "animated" in reader.damage


def test_sixteen_bit_grey_keeps_its_shades(tmp_path):
    grey = np.asarray(portrait(0).convert("L"))
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "a.png")
    assert abs(read(tmp_path / "a.png") - grey[..., None]).max() <= 1


def test_a_cut_off_photograph_is_unreadable(tmp_path):
    portrait(0).save(path := tmp_path / "a.jpg")
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(VideoError, match="damaged or cut off"):
        read(path)


@pytest.mark.filterwarnings("error")
def test_damaged_or_long_tags_do_not_keep_a_photograph_from_being_read(tmp_path):
    (texts := PngInfo()).add_text("workflow", "x" * 2_000_000, zip=True)
    for name, options in {
        "a.webp": {"exif": b"no tags at all"},
        "a.jpg": {"exif": b"Exif\0\0II*\0\x08\0\0\0\x05\0"},
        "a.png": {"pnginfo": texts},
    }.items():
        Image.new("RGB", (8, 6)).save(tmp_path / name, **options)
        assert read(tmp_path / name).shape == (6, 8, 3)


def test_what_transparency_hides_is_not_read(tmp_path):
    Image.fromarray(np.array([[[9, 9, 9, 0], [9, 9, 9, 255]]], np.uint8)).save(tmp_path / "a.png")
    assert read(tmp_path / "a.png").tolist() == [[[255] * 3, [9] * 3]]


def test_the_limit_on_size_is_ours_and_pillows_is_left_as_it_was(tmp_path, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    Image.new("1", (16384, 1)).save(tmp_path / "wide.png")
    Image.new("1", (16385, 1)).save(tmp_path / "wider.png")
    assert read(tmp_path / "wide.png").shape == (1, 16384, 3)
    with pytest.raises(VideoError, match="16385x1 is past the limit"):
        read(tmp_path / "wider.png")
    assert Image.MAX_IMAGE_PIXELS == 10


def test_a_detector_trains_from_a_folder_of_photographs(tmp_path):
    (real := tmp_path / "data" / "real").mkdir(parents=True)
    for person in range(10):
        portrait(person).save(real / f"{person}.JPG")
    assert Folder(real.parent).list_videos() == []
    settings = "data=folder", "data.photos=true", "model=meso4", "data.clip_length=1", "data.self_blend=1"
    results = train_quickly(real.parent, tmp_path / "run", *settings, "data.forgeries.swap=1")
    assert results["val/fake_videos"] == results["val/real_videos"] == results["test/real_videos"] == 2
    frames = load_checkpoint(tmp_path / "run" / "checkpoints" / "best.ckpt").calibration.single_frames
    assert (frames.measured_on, frames.reals, frames.fakes) == ("self_blend", 2, 2)
    assert np.sum(frames.by_quality, axis=0)[[0, 2]].tolist() == [2, 2]


def test_open_faces_leaves_out_children_whatever_a_spreadsheet_made_of_their_ages(tmp_path):
    ages = ["30-39", "3-9", "03-Sep", "Oct-19", "10-19", "more than 70"]
    for part in ("train", "val"):
        (tmp_path / "fairface" / part).mkdir(parents=True)
        rows = "".join(f"{part}/{n}.jpg,{age}\n" for n, age in enumerate(ages))
        (tmp_path / "fairface" / f"fairface_label_{part}.csv").write_text("file,age\n" + rows)
        for number in range(len(ages)):
            portrait(0).save(tmp_path / "fairface" / part / f"{number}.jpg", quality=98)
    listed = [(video.path.stem, video.split) for video in OpenFaces(tmp_path).listed]
    assert listed == [("0", "train"), ("5", "train"), ("0", "test"), ("5", "test")]
