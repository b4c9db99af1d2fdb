"""Every data set in configs/data, on its miniature in tests/layouts.py."""

import json
import random
import shutil
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest

from tellframe.datamodules.errors import DatasetError
from tellframe.datamodules.faces.crops import read_crops
from tellframe.datamodules.index import SPLITS, Video, complete_splits
from tellframe.datamodules.video.archives import SequenceReader, list_sequences
from tellframe.datamodules.video.reader import VideoReader
from tellframe.inference.checkpoint import load_checkpoint
from tests import layouts
from tests.layouts import FFPP_REALS, Miniature, data_module, tar_of
from tests.running import evaluate_quickly, read_predictions, train_quickly
from tests.videos import number_of, numbered

UNLISTED = {"_base", "demo", "synthetic_motion", "open_faces", "several"}  # generated, with no fakes, or a mixture
NAMES = sorted({file.name.removesuffix(".yaml") for file in (files("tellframe.configs") / "data").iterdir()} - UNLISTED)
LISTS = {
    "av_deepfake1m": ("val_metadata.json", [{"file": "a.mp4", "modify_type": "maybe"}]),
    "deepfake_eval_2024": ("video-metadata-publish.csv", "Filename,Label\na.mp4,Fake"),
    "deepfakebench": ("dataset_json/Celeb-DF-v2.json", {"set": {"other": {"test": {"a": {"frames": []}}}}}),
    "gend": ("config/datasets/FF/test/DF.txt", "000_003 1"),
    "celebdf": ("List_of_testing_videos.txt", "0 Celeb-real/id0_0000.mp4"),
    "deeperforensics": ("lists/splits/val.txt", "name,label"),
    "dfdc": ("dfdc_train_part_1/metadata.json", {"a.mp4": {"label": "MAYBE"}}),
    "dfdcp": ("dataset.json", {"a.mp4": {"label": "real"}}),
    "ffpp": ("splits/val.json", '[["000"'),
    "lavdf": ("metadata.min.json", {"file": "a.mp4"}),
    "tvil": ("annotations/metadata.json", [1]),
    "undercover": ("undercover/temporal_rand_one_segment_gt.csv", "video_name,fake_start,fake_end\n000_003,1,x"),
}


@pytest.fixture
def lay_out(mini, tmp_path):
    def lay_out(name):
        real, fake = mini / "Celeb-real/id0_0000.mp4", mini / "Celeb-synthesis/id0_id10_0000.mp4"
        miniature = Miniature(tmp_path / "my données [1]", real, fake)
        getattr(layouts, name)(miniature)
        return miniature

    return lay_out


def contents(root):
    return {path: path.stat().st_mtime_ns for path in root.rglob("*")}


@pytest.mark.parametrize("name", NAMES)
def test_a_data_set_is_listed_split_and_streamed_and_left_untouched(name, lay_out):
    m = lay_out(name)
    before = contents(m.root)
    data = data_module(name, m.root, "data.faces.size=64", "data.batch_size=4", *m.settings)
    assert sorted((v.name, (v.label, v.split)) for v in data.listed) == sorted(m.expected.items())
    assert all(video.present for video in data.listed)

    assert sorted(video.name for split in SPLITS for video in data.splits[split]) == sorted(m.expected)
    groups = [{video.group for video in data.splits[split]} for split in SPLITS]
    assert sum(map(len, groups)) == len(set().union(*groups))
    assert all({video.label for video in data.splits[split]} == {0, 1} for split in SPLITS)
    group_of = {video.path: video.group for video in data.listed}
    assert all(group_of[video.original] == video.group for video in data.listed if video.original)

    data.setup("fit")
    batch = next(iter(data.train_dataloader()))
    assert batch.frames.shape == (4, 8, 3, 64, 64)
    assert batch.labels.tolist() == [0, 1, 0, 1]
    data.test_on("all")
    data.setup("test")
    assert all(source.spans for source in data.sources["test"])
    assert contents(m.root) == before


@pytest.mark.parametrize("name", NAMES)
def test_a_wrong_root_is_named(name, tmp_path):
    settings = [f"data.manifest='{tmp_path}/list.csv'"] if name == "manifest" else []
    with pytest.raises(DatasetError, match=tmp_path.name):
        data_module(name, tmp_path, *settings).test_on(None)


@pytest.mark.parametrize("name", LISTS)
def test_a_list_that_is_not_as_expected_is_named(name, lay_out):
    m, (file, content) = lay_out(name), LISTS[name]
    m.write(file, content)
    with pytest.raises(DatasetError, match=file):
        data_module(name, m.root).test_on(None)


@pytest.mark.parametrize(("name", "rows"), [("ffpp", 10), ("celebdf", 2), ("dfdc", 1), ("dfdcp", 1), ("lavdf", 2)])
def test_a_partial_copy_works_and_is_called_partial(name, rows, lay_out):
    m = lay_out(name)
    gone = next(video for video, facts in m.expected.items() if facts == (1, "test"))
    (m.root / gone).unlink()
    data = data_module(name, m.root, "data.faces.size=64")
    data.test_on(None)
    data.setup("test")
    statuses = [source.stored.entry.status for source in data.sources["test"]]
    assert data.partial
    assert len(statuses) == rows
    assert statuses.count("missing") == data.rows_for_missing


def test_carved_splits_keep_sources_whole_in_any_order(tmp_path):
    for seed in range(20):
        rng = random.Random(seed)
        sizes = [rng.randrange(2, 6) for _ in range(rng.randrange(20, 60))]
        videos = [Video(f"{g}/{n}", tmp_path, int(n > 0), str(g)) for g, size in enumerate(sizes) for n in range(size)]
        split = complete_splits(videos, 0.15)
        assert set(split) == set(complete_splits(rng.sample(videos, len(videos)), 0.15))
        assert len({(video.group, video.split) for video in split}) == len(sizes)
        assert 0.15 <= np.mean([video.split == "test" for video in split]) < 0.3


def test_ffpp_can_train_and_test_on_different_methods(lay_out):
    data = data_module("ffpp", lay_out("ffpp").root, "data.methods=[FaceSwap]", "data.eval_methods=[Face2Face]")
    methods = [{video.method for video in data.splits[split] if video.label} for split in SPLITS]
    assert methods == [{"FaceSwap"}, {"Face2Face"}, {"Face2Face"}]


def test_a_whole_dfdc_is_split_by_parts_and_a_partial_one_is_scored_whole(tmp_path):
    m = Miniature(tmp_path, None, None)
    for part in range(50):
        m.write(f"dfdc_train_part_{part}/metadata.json", {f"{part}{end}.mp4": {"label": "REAL"} for end in "ab"})
        m.write(f"dfdc_train_part_{part}/{part}a.mp4", "")
    assert [len(videos) for videos in data_module("dfdc", tmp_path).splits.values()] == [35, 5, 10]
    shutil.rmtree(tmp_path / "dfdc_train_part_7")
    (data := data_module("dfdc", tmp_path)).test_on(None)
    assert len(data.splits["test"]) == 49


def test_deeperforensics_takes_its_reals_from_faceforensics(lay_out, tmp_path):
    m = lay_out("deeperforensics")
    (tmp_path / "ff").mkdir()
    (m.root / "original_sequences").rename(tmp_path / "ff" / "original_sequences")
    with pytest.raises(DatasetError, match="ffpp_dir"):
        data_module("deeperforensics", m.root).test_on(None)
    data = data_module("deeperforensics", m.root, f"data.ffpp_dir={tmp_path / 'ff'}")
    assert [video.path for video in data.splits["test"] if not video.label] == [
        tmp_path / "ff" / FFPP_REALS / "020.mp4"
    ]


@pytest.mark.parametrize(
    ("subset", "file", "rows", "expected"),
    [
        ("one_segment", "rand_one_segment", "dataset,video_name,fake_start,fake_end\nFaceSwap,020_021,9,3", [(3, 9)]),
        ("manual", "manual", "id,total_frames,fake_start,fake_end\n020_021.mp4,99,3,50", [(3, 16)]),
        (
            "two_segments",
            "rand_two_segments",
            "dataset,video_name,fake1_start,fake1_end,fake2_start,fake2_end\nFaceSwap,020_021,1,3,6,9",
            [(1, 3), (6, 9)],
        ),
    ],
)
def test_undercover_reads_its_three_lists(subset, file, rows, expected, lay_out):
    (m := lay_out("undercover")).write(f"undercover/temporal_{file}_gt.csv", rows)
    for video in data_module("undercover", m.root, f"data.subset={subset}").listed:
        assert list(video.made_of.ranges) == expected
        assert np.allclose(video.segments, np.divide(expected, 30))


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_images_in_an_archive_are_read_in_the_order_of_their_numbers(mode, tmp_path):
    places = [(sequence, number) for sequence in (0, 1) for number in range(5, 15)]
    random.Random(0).shuffle(places)
    images = {f"1/real/{sequence}/{n}.png": numbered(100 * sequence + n, 64, 32) for sequence, n in places}
    (archive := tmp_path / "1.tar.gz").write_bytes(tar_of(images, mode))
    read = [[number_of(frame.rgb()) for frame in SequenceReader(sequence)] for sequence in list_sequences(archive)]
    assert read == [list(range(5, 15)), list(range(105, 115))]


def test_a_face_detector_scores_wilddeepfake_and_a_cut_off_archive_gets_a_row(lay_out, demo_checkpoint, tmp_path):
    m = lay_out("wilddeepfake")
    m.write("real_test/9.tar.gz", (m.root / "real_test/2.tar.gz").read_bytes()[:5000])
    evaluate_quickly(demo_checkpoint, tmp_path / "run", "data=wilddeepfake", f"data.root='{m.root}'")
    assert {name: row["status"] for name, row in read_predictions(tmp_path / "run").items()} == {
        "real_test/2.tar.gz/1/real/5": "ok",
        "fake_test/2.tar.gz/1/fake/5": "ok",
        "real_test/9.tar.gz": "unreadable",
    }


def test_whole_frames_are_stored_with_their_matrices_and_a_checkpoint_remembers(lay_out, tmp_path):
    m = lay_out("tvil")
    data = data_module("tvil", m.root, "data.faces.size=64")
    track = data.fill_store(data.listed[:1], training=False)[0].entry.track(0)
    assert np.allclose(track.matrices @ [64, 64, 1], [256, 192, 1])
    assert np.allclose(track.matrices @ [0, 0, 1], [0, 0, 1])
    whole = next(iter(VideoReader(m.real))).rgb((64, 64)).astype(float)
    assert np.abs(read_crops(track.folder, [0])[0].permute(1, 2, 0).numpy() - whole).mean() < 3

    train_quickly(m.root, tmp_path / "run", "data=tvil", "model=meso4", "test=false")
    assert load_checkpoint(tmp_path / "run/checkpoints/best.ckpt").recipe.faces.whole_frame


def test_the_real_samples_get_their_official_labels_and_splits(samples):
    celebdf = data_module("celebdf", samples / "celebdf").splits
    assert (len(celebdf["test"]), sum(not video.label for video in celebdf["test"])) == (518, 178)
    ffpp = data_module("ffpp", samples / "ffpp").splits
    assert [sum(not video.label for video in ffpp[split]) for split in SPLITS] == [720, 140, 140]
    for folder, counts in (("dfdc", [4, 6]), ("dfdc_faces", [10, 21])):
        (data := data_module("dfdc", samples / folder)).test_on("all")
        assert np.bincount([video.label for video in data.splits["test"]]).tolist() == counts
    for subset, count in (("one_segment", 500), ("two_segments", 500), ("manual", 200)):
        settings = f"data.list_dir='{samples / 'undercover'}'", f"data.subset={subset}"
        assert len(data_module("undercover", samples / "ffpp", *settings).list_videos()) == count


def test_lavdf_goes_by_the_picture_in_its_real_metadata(samples, tmp_path):
    shutil.copy(samples / "lavdf/metadata.min.excerpt.json", tmp_path / "metadata.min.json")
    listed = json.loads((tmp_path / "metadata.min.json").read_text())
    for video, facts in zip(data_module("lavdf", tmp_path).list_videos(), listed, strict=True):
        assert bool(video.label) == bool(video.segments) == facts["modify_video"]


def test_a_video_with_no_split_joins_that_of_its_group():
    fakes = [Video(f"fake{n}", Path(), 1, str(n), "test" if n < 4 else None) for n in range(12)]
    reals = [Video(f"real{n}", Path(), 0, str(n)) for n in range(12)]
    assert len({(video.group, video.split) for video in complete_splits(fakes + reals, 0.15)}) == 12


def test_a_test_split_is_made_beside_named_train_and_val():
    videos = [Video(str(n), Path(), n % 2, str(n), "val" if n < 4 else "train") for n in range(24)]
    assert {video.split for video in complete_splits(videos, 0.15)} == set(SPLITS)


def test_celebdf_plus_plus_groups_every_kind_of_fake_with_its_source(tmp_path):
    m, real = Miniature(tmp_path, None, None), tmp_path / "Celeb-real/id12_0002.mp4"
    fakes = [
        "FaceReenact/LIA/id12_id9_0002.mp4",
        "FaceSwap/Celeb-DF/id12_id28_0002.mp4",
        "TalkingFace/IP_LAP/id12_0002_test_id08701_8NPs_Nx-erA.mp4",
    ]
    for name in (real, *(f"Celeb-synthesis/{fake}" for fake in fakes)):
        m.write(name, "")
    m.write("List_of_testing_videos.txt", "0 Celeb-synthesis/FaceSwap/Celeb-DF-v2/id12_id28_0002.mp4".encode("utf-16"))
    data = data_module("celebdf", tmp_path)
    assert [(v.group, v.split, v.method, v.people, v.original, v.present) for v in data.listed] == [
        ("id12_0002", "train", "", ("id12",), None, True),
        ("id12_0002", "train", "LIA", ("id12", "id9"), None, True),
        ("id12_0002", "test", "Celeb-DF-v2", ("id12", "id28"), real, True),
        ("id12_0002", "train", "IP_LAP", ("id12",), None, True),
    ]
    assert data.title == "Celeb-DF++"
    m.write("Celeb-synthesis/TalkingFace/FLOAT/clip.mp4", "")
    with pytest.raises(DatasetError, match="FLOAT/clip is laid out as in neither"):
        data.list_videos()


@pytest.mark.parametrize(
    ("row", "message"),
    [("Facswap,020_021,1,3", "'Facswap'"), ("FaceSwap,Total,1,3", "a name like"), ("FaceSwap,020_021,,3", "'' is not")],
)
def test_undercover_reads_a_list_that_was_saved_again_and_drops_no_row_in_silence(row, message, lay_out):
    m, file = lay_out("undercover"), "undercover/temporal_rand_one_segment_gt.csv"
    m.write(file, rows := "dataset,video_name,fake_start,fake_end\nFACESWAP,020_021.MP4,3.0,9.0\n")
    assert [(v.method, v.made_of.ranges) for v in data_module("undercover", m.root).listed] == [("FaceSwap", ((3, 9),))]
    m.write(file, rows + row)
    with pytest.raises(DatasetError, match=f"Row 3 .*{message}"):
        data_module("undercover", m.root).list_videos()


def test_an_emptied_test_list_does_not_turn_the_official_split_into_a_made_one(lay_out):
    (m := lay_out("celebdf")).write("List_of_testing_videos.txt", "\n")
    with pytest.raises(DatasetError, match="it is empty"):
        data_module("celebdf", m.root).list_videos()
