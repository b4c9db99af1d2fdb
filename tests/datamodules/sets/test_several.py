import shutil
from collections import Counter

import pytest

from tellframe.datamodules import DF40, CelebDF, FaceForensics, Folder, Manifest, Several
from tellframe.datamodules.clips.sampler import BalancedSampler
from tellframe.datamodules.errors import TellframeError
from tellframe.engine.configuration import build, compose
from tellframe.experiments.audit import audit, report
from tests import layouts
from tests.layouts import Miniature
from tests.running import read_predictions, train_quickly
from tests.videos import write_numbered


@pytest.fixture
def roots(mini, tmp_path):
    real, fake = mini / "Celeb-real/id0_0000.mp4", mini / "Celeb-synthesis/id0_id10_0000.mp4"

    def root(name):
        getattr(layouts, name)(Miniature(tmp_path / f"my {name}", real, fake))
        return tmp_path / f"my {name}"

    return root


def several(*settings):
    return build(compose("train", ["data=several", *settings]), "data")


@pytest.mark.parametrize("seed", range(3))
def test_sets_give_pairs_by_weight_whatever_their_size(seed):
    datasets = ["big"] * 100 + ["small"] * 4 + ["fakes"] * 2
    reals, fakes = range(0, 104, 2), [*range(1, 104, 2), 104, 105]
    weights = {"big": 1, "small": 3, "fakes": 1}
    draws = list(BalancedSampler(reals, fakes, frozenset(), 0, 4000, 8, seed, datasets=datasets, weights=weights))
    pairs = [(datasets[real.video], datasets[fake.video]) for real, fake in zip(draws[::2], draws[1::2], strict=True)]
    assert Counter(fake for _, fake in pairs) == pytest.approx({"big": 400, "small": 1200, "fakes": 400}, rel=0.15)
    assert all(real == fake for real, fake in pairs if fake != "fakes")


def test_one_run_trains_on_two_sets_and_tests_on_a_third(roots, tmp_path):
    sets = {"ff.data": "faceshifter", "ff.root": f"'{roots('ffpp')}'", "gend.root": f"'{roots('gend')}'"}
    sets |= {"gend.weight": 2, "gend.use": "[train]", "folder.root": f"'{roots('folder')}'", "folder.use": "test"}
    settings = [f"+data.sets.{name}={value}" for name, value in sets.items()]
    train_quickly(tmp_path, tmp_path / "run", "data=several", "data.root=null", "model=meso4", *settings)
    assert Counter(name.partition("/")[0] for name in read_predictions(tmp_path / "run")) == {"ff": 4, "folder": 8}


def test_a_source_that_another_set_tests_is_not_trained_on_and_the_audit_names_it(roots):
    m = Miniature(df40 := roots("df40"), None, None)
    shutil.copytree(df40 / "DF40/simswap/ff/frames/020_021", m.root / "DF40/simswap/ff/frames/003_999")
    sets = {"ff": FaceForensics(roots("ffpp")), "new": DF40(df40, methods=["simswap"])}
    data = Several(sets, use={"new": ["test"]})
    assert [video.name for video in data.splits["train"]] == ["ff/original_sequences/youtube/c23/videos/000.mp4"]
    assert len(Several(sets, use={"new": ["test"]}, keep_shared=True).splits["train"]) == 10
    found = audit(data, 2)["shared_between_sets"]
    assert found[0] == "FaceForensics++ 003 (ff train, new test; the earlier split's are left out)"
    assert "FaceForensics++ 020 (ff test, new test)" in found


def test_the_audit_of_own_sets_goes_by_bytes_and_groups_and_not_by_file_names(tmp_path):
    for number, name in enumerate(("a/real/0", "a/fake/0", "b/real/0", "b/fake/0", "c/1", "c/2", "d/1")):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        write_numbered(tmp_path / f"{name}.mp4", stamps=range(2 + number), options={"preset": "ultrafast"})
    (tmp_path / "c/list.csv").write_text("path,label,group\n1.mp4,real,Anna\n2.mp4,fake,ben\n../a/fake/0.mp4,fake,")
    (tmp_path / "d/list.csv").write_text("path,label,group\n1.mp4,fake,anna")

    def audited(*names):
        sets = {n: Folder(tmp_path / n) if n in "ab" else Manifest(tmp_path / n / "list.csv") for n in names}
        return audit(Several(sets, use={names[0]: "train", names[1]: "test"}), None)

    assert audited("a", "b")["shared_between_sets"] == []
    shutil.copy(tmp_path / "a/real/0.mp4", tmp_path / "b/real/copy.mp4")
    assert "a/real/0.mp4 (train) = b/real/copy.mp4 (test)" in report(audited("a", "b"))
    assert audited("c", "d")["shared_between_sets"] == ["anna (c train, d test; the earlier split's are left out)"]
    assert audited("a", "c")["shared_between_sets"][0].startswith(str(tmp_path / "a/fake/0.mp4"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ([], "Name the data sets"),
        (["mine.root=a"], "data.sets.mine.data to one of"),
        (["ffpp.weight=2"], "data.sets.ffpp.root is not set"),
        (["ffpp.root=a", "ffpp.wieght=2"], r"Did you mean data.sets.ffpp.weight\?"),
        (["ffpp.root=a", "ffpp.weight=0"], "above 0"),
        (["ffpp.root=a", "ffpp.use=[tset]"], "data.sets.ffpp.use cannot be 'tset'"),
        (["ffpp.root=a", "ffpp.size=64"], "set data.size"),
        (["celebdf.root=a b"], "Set data.sets.celebdf.root"),
    ],
)
def test_a_mistake_names_the_option(settings, message):
    with pytest.raises(TellframeError, match=message):
        several(*(f"data.sets.{setting}" for setting in settings)).test_on(None)


def test_evaluation_takes_each_set_s_test_list_or_all_of_it(roots):
    (data := Several({"listed": CelebDF(roots("celebdf")), "mine": Folder(roots("folder"))})).test_on(None)
    assert Counter(video.dataset for video in data.splits["test"]) == {"listed": 2, "mine": 8}
