"""Other toolkits' processed data and the newer sets: their variants and their leaks. No picture is opened."""

import json
import random
import shutil
from collections import defaultdict

import pytest

from tellframe.datamodules import DF40, AVDeepfake1M, DeepfakeBench, DeepfakeEval2024, GenD
from tellframe.datamodules.errors import DatasetError
from tellframe.datamodules.index import SPLITS, Video, complete_splits
from tellframe.datamodules.sets.frame_lists import in_one_split_each
from tests import layouts
from tests.layouts import FFPP_PAIRS, Miniature


@pytest.fixture
def m(mini, tmp_path):
    return Miniature(tmp_path / "data", mini / "Celeb-real/id0_0000.mp4", mini / "Celeb-synthesis/id0_id10_0000.mp4")


def facts(data):
    return {video.name: (video.label, video.split) for video in data.listed}


def bench_ffpp(m):
    labels = {name: {split: {"c23": {}, "c40": {}} for split in SPLITS} for name in ("FF-real", "FF-DF")}
    for split, (a, b) in FFPP_PAIRS.items():
        m.write(f"rgb/FaceForensics++/{split}.json", [[a, b]])
        folders = f"original_sequences/youtube/c23/frames/{a}", f"manipulated_sequences/Deepfakes/c23/frames/{a}_{b}"
        for label, (folder, kind) in enumerate(zip(folders, labels, strict=True)):
            paths = [f"./datasets/{path}" for path in m.frames(f"rgb/FaceForensics++/{folder}", label, split)]
            labels[kind][split]["c23"][folder.rpartition("/")[2]] = {"label": kind, "frames": paths}
        m.frames(f"rgb/FaceForensics++/{folders[1].replace('frames', 'masks')}", 1, listed=False)
    m.write("dataset_json/FaceForensics++.json", {"FaceForensics++": labels})


@pytest.mark.parametrize(
    ("subset", "lay_out"), [("FaceForensics++", bench_ffpp), ("Celeb-DF-v2", layouts.deepfakebench)]
)
def test_deepfakebench_reads_alike_from_any_root_and_without_its_json(subset, lay_out, m):
    lay_out(m)
    assert facts(data := DeepfakeBench(m.root)) == m.expected

    def found(data):
        return [(v.path, v.label, v.split, v.group, v.method, v.mask, v.corpus) for v in data.listed]

    assert found(DeepfakeBench(m.root / "rgb")) == found(DeepfakeBench(m.root / "rgb" / subset)) == found(data)
    shutil.rmtree(m.root / "dataset_json")
    assert found(DeepfakeBench(m.root, subset=subset.lower())) == found(data)


def test_deepfakebench_gives_methods_and_masks_and_names_its_choices(m):
    bench_ffpp(m)
    layouts.deepfakebench(m)
    with pytest.raises(DatasetError, match=r"data.subset to one of: Celeb-DF-v2, FaceForensics\+\+"):
        DeepfakeBench(m.root).list_videos()
    fake = DeepfakeBench(m.root, subset="FaceForensics++").listed[0]
    assert (fake.method, fake.group, fake.people) == ("Deepfakes", "000", ("000", "003"))
    assert fake.mask == fake.path.parents[1] / "masks/000_003"
    with pytest.raises(DatasetError, match="no raw videos"):
        DeepfakeBench(m.root, subset="FaceForensics++", quality="raw").list_videos()


def test_deepfakebench_s_dfdc_has_a_malformed_val(m):
    labels = {}
    for label, kind in enumerate(("DFDC_Real", "DFDC_Fake")):
        entry = {"label": kind, "frames": m.frames(f"rgb/DFDC/test/frames/v{label}", label, "test")}
        labels[kind] = {"train": {}, "test": {f"v{label}": entry}, "val": entry}
    m.write("rgb/DFDC/test/labels.csv", "filename,label\nv0.mp4,0\nv1.mp4,1\nfaceless.mp4,1")
    assert facts(DeepfakeBench(m.root)) == m.expected
    m.write("dataset_json/DFDC.json", {"DFDC": labels})
    assert facts(DeepfakeBench(m.root)) == m.expected


@pytest.mark.parametrize("seed", range(30))
def test_however_lists_repeat_videos_each_is_in_one_split_and_no_tested_one_is_lost(seed, tmp_path):
    rng, listed, tested = random.Random(seed), [], set()
    for label in (0, 1):
        names = [f"{n}-{label}" for n in range(20)]
        test = rng.choice([names, names[:4]])
        train = rng.choice([names, names[4:]]) if test != names else names
        for split, some in zip(SPLITS, (train, rng.choice([test, train, names[4:8], []]), test), strict=True):
            listed += [Video(name, tmp_path, label, name[:-2], split) for name in some]
        tested |= set(test) if test != names else set()
    videos = complete_splits(in_one_split_each(rng.sample(listed, len(listed)), "", 0.15), 0.15)
    assert len(videos) == len({video.name for video in videos}) == 40
    assert tested <= {video.name for video in videos if video.split == "test"}
    assert len({(video.split, video.label) for video in videos}) == 6


def test_gend_takes_chosen_lists_and_keeps_swapped_pairs_together_where_it_has_none(m):
    layouts.gend(m)
    chosen = GenD(m.root, lists=["config/datasets/FF/test/NT.txt", m.root / "config/datasets/FF/test/real.txt"])
    assert [(v.method, v.label, v.split) for v in chosen.listed] == [("NeuralTextures", 1, "test"), ("", 0, "test")]
    m.write("config/datasets/FF/all/DF.txt", "\n".join(m.frames("datasets/FF/DF/021_020", 1, "train")))
    assert facts(GenD(m.root)) == m.expected
    shutil.rmtree(m.root / "config/datasets/FF/all")
    (m.root / "config/datasets/FF").rename(m.root / "lists")
    assert [len(videos) for videos in GenD(m.root / "datasets/FF").splits.values()] == [3, 3, 3]
    shutil.rmtree(m.root / "lists")
    splits = GenD(m.root).splits
    people = [{person for video in splits[split] for person in video.people} for split in SPLITS]
    assert sorted(map(sorted, people)) == sorted(map(sorted, FFPP_PAIRS.values()))


def test_df40_chooses_reals_to_suit_its_fakes_and_trains_on_no_tested_source(m, tmp_path):
    layouts.df40(m)
    m.frames("DF40_train/simswap/simswap/frames/000_020", 1, listed=False)
    m.frames("FaceForensics++/manipulated_sequences/Deepfakes/c23/frames/020_021", 1, listed=False)
    m.frames("UADFV/fake/frames/0000_fake", 1, listed=False)
    assert facts(DF40(m.root)) == m.expected
    chosen = DF40(m.root, methods=["SimSwap"], domain="cdf").splits["test"]
    assert [(v.method, v.group, v.columns["domain"]) for v in chosen] == [
        ("simswap", "id0_0000", "cdf"),
        ("", "id0_0000", "cdf"),
    ]
    assert {v.method for v in DF40(m.root / "DF40", methods=["heygen"]).listed} == {"heygen", ""}
    with pytest.raises(DatasetError, match=r"separate download.* data.real_dir"):
        DF40(m.root / "DF40").list_videos()
    tested = DF40(m.root / "DF40", real_dir=m.root).splits["test"]
    assert len(tested) == 12 and "Celeb-DF-v2/Celeb-real/frames/id0_0000" in {video.name for video in tested}


def test_a_made_validation_split_keeps_two_people_who_were_swapped_both_ways_together(m):
    lists = defaultdict(str)
    for one in range(100, 112):
        split, where = ("test", "ff/frames") if one < 102 else ("train", "frames")
        m.frames(f"simswap/{where}/{one}_{one ^ 1}", 1, split)
        m.frames(f"FaceForensics++/original_sequences/youtube/c23/frames/{one}", 0, split)
        for folder in (f"real/{one}", f"DF/{one}_{one ^ 1}"):
            lists[split] += f"{m.frames(f'.gend/datasets/FF/{folder}', 0, listed=False)[0]}\n"
    for split, text in lists.items():
        m.write(f".gend/config/datasets/FF/{split}.txt", text)
    for data in (DF40(m.root, held_out=0.25), GenD(m.root / ".gend", held_out=0.25)):
        train, val = ({who for video in data.splits[split] for who in video.people} for split in ("train", "val"))
        assert val and train and not val & train


def test_av_deepfake1m_goes_by_the_picture_and_trains_on_no_tested_clip(m):
    layouts.av_deepfake1m(m)
    rows = [json.loads((m.root / f"{part}_metadata.json").read_text()) for part in ("train", "val")]
    m.write("train_metadata.json", [*rows[0], rows[1][2]])
    m.video(f"train/{rows[1][2]['file']}", 1, listed=False)
    assert facts(data := AVDeepfake1M(m.root)) == m.expected
    assert [video.segments for video in data.splits["test"]] == [None, None, ((0.1, 0.5),)]


def test_deepfake_eval_keeps_its_other_columns(m):
    layouts.deepfake_eval_2024(m)
    assert DeepfakeEval2024(m.root).listed[0].columns == {"Date": "2024-01-01", "Audio Ground Truth": "Fake"}
