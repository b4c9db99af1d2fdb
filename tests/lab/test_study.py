"""Every response here is simulated: none says anything about people."""

import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats
from statsmodels.stats.anova import AnovaRM

from tellframe.analysis import viewers
from tellframe.datamodules.sets.drawn.dataset import write_generated
from tellframe.datamodules.sets.drawn.filming import film
from tellframe.datamodules.video.reader import VideoReader
from tellframe.lab.database import Database
from tellframe.lab.design import Design, Stimulus, Study, plan
from tellframe.lab.study_app import study_app
from tests.lab_tools import command, made_once, prepare_study

CONDITIONS = ["unaided", "badge", "caricature"]


def prepare_with_aids(folder, checkpoint):
    (root := folder / "videos").mkdir(parents=True)
    for number in range(8):
        swapped, labelled_fake = number in (3, 7), number < 4
        file = root / ("fake" if labelled_fake else "real") / f"{'swapped' * swapped}{number}.mp4"
        file.parent.mkdir(exist_ok=True)
        shots = film(number, 24, forged=range(24 * (labelled_fake != swapped)), donor=40 + number)
        write_generated(file, (rgb for rgb, _ in shots))
    settings = {"conditions": CONDITIONS, "checkpoint": str(checkpoint), "split": "all", "seed": 2}
    prepare_study(folder, f"data.root={root}", **settings)


@pytest.fixture(scope="module")
def prepared(shared, demo_checkpoint):
    """Two videos have the wrong label, which gives the detector a false alarm and a miss. The seed tests both."""
    return Database(made_once(shared / "lab-aids", lambda folder: prepare_with_aids(folder, demo_checkpoint)), "study")


@pytest.fixture
def database(prepared, tmp_path):
    shutil.copytree(prepared.folder, tmp_path, dirs_exist_ok=True)
    return Database(tmp_path, "study")


def imagined(**settings):
    """A study with no clips."""
    design, files = Design(checkpoint="none", title="Simulated responses", **settings), dict.fromkeys(CONDITIONS, "x")
    kinds = [("test", 0), ("test", 1)] * design.videos_per_class + [("check", 0), ("probe", 1)] * design.blocks
    stimuli = [Stimulus(video=f"v{i}", label=label, kind=kind, files=files) for i, (kind, label) in enumerate(kinds)]
    return Study(design=design, stimuli=stimuli, generated=False)


def test_aids_follow_the_detector_or_the_labels(prepared, tmp_path):
    tests = [stimulus for stimulus in Study.load(prepared).stimuli if stimulus.kind == "test"]
    assert sum("swapped" in stimulus.video for stimulus in tests) == 2
    for stimulus in tests:
        assert stimulus.flagged == (bool(stimulus.label) != ("swapped" in stimulus.video))
        clips = (np.array([f.rgb() for f in VideoReader(prepared.clip_file(stimulus.files[c]))]) for c in CONDITIONS)
        plain, badge, caricature = (clip.astype(int) for clip in clips)
        assert plain.shape == badge.shape == caricature.shape == (9, 300, 300, 3)
        assert (abs(badge - plain)[:, :30, :200].mean() > 20) == stimulus.flagged
        assert (abs(caricature - plain).max() > 30) == stimulus.flagged
    study = Study.load(prepare_study(tmp_path, conditions=["badge"], aid_on="fakes"))
    assert all(s.flagged == s.label for s in study.stimuli if s.kind == "test")
    assert len({s.video.split("/")[1].split("_")[0] for s in study.stimuli}) == 8  # no source comes twice


def test_nothing_that_the_browser_gets_gives_the_answer_away(database):
    client, headers, addresses = study_app(database).test_client(), set(), []
    for person in "abc":
        while "done" not in (trial := client.post("/next", json={"person": person}).json):
            assert set(trial) == {"id", "block", "duration_ms", "clips"}
            addresses += trial["clips"]
            headers.add(tuple(item for item in client.get(trial["clips"][0]).headers if item[0] != "Date"))
            post = {"person": person, "trial": trial["id"]}
            assert client.post("/show", json=post).status_code == 200
            assert client.get(trial["clips"][0]).status_code == 404
            for answer, status in (("left", 400), ("real", 200), ("fake", 200)):
                response = client.post("/answer", json=post | {"answer": answer, "shown_ms": 1, "response_ms": 1})
                assert response.status_code == status
    assert len(headers) == 1 and len(set(addresses)) == 24
    with pytest.raises(SystemExit, match="People have taken part"):
        prepare_study(database.folder, seed=5)
    assert [tuple(row) for row in database.run("SELECT answer, count(*) FROM trials GROUP BY 1")] == [("real", 24)]


@pytest.mark.parametrize("seed", range(8))
def test_assignment_is_seeded_and_balanced_and_repeats_no_video(seed):
    rng, assignment = np.random.default_rng(seed), ("within", "between")[seed % 2]
    each, shares, durations = int(rng.integers(3, 9)), int(rng.integers(1, 4)), [100, 200, 300][: rng.integers(1, 4)]
    sizes = {"videos_per_class": each * shares, "per_person": each, "blocks": 3, "durations_ms": durations}
    study, met = imagined(seed=seed, conditions=CONDITIONS, assignment=assignment, **sizes), Counter()
    for number in range(shares * 3 * len(durations)):
        blocks = plan(study, number)
        assert blocks == plan(study, number)
        assert all(sorted(t.shown[0].kind for t in block)[:3] == ["check", "probe", "test"] for block in blocks)
        assert len({t.shown[0].video for block in blocks for t in block}) == sum(map(len, blocks)) == 2 * each + 6
        tests = [trial for block in blocks for trial in block if trial.shown[0].kind == "test"]
        assert len({trial.condition for trial in tests}) == (3 if assignment == "within" else 1)
        met.update((trial.shown[0].video, trial.condition, trial.duration_ms) for trial in tests)
    assert set(met.values()) == {1} and len(met) == 2 * each * shares * 3 * len(durations)
    study.design.seed += 1
    assert plan(study, number) != blocks


@pytest.mark.parametrize("assignment", ["within", "between"])
def test_a_planted_effect_is_recovered_from_simulated_responses(tmp_path, assignment):
    planted, rng = {"unaided": 1.0, "badge": 1.0, "caricature": 2.0}, np.random.default_rng(0)
    study = imagined(conditions=CONDITIONS, assignment=assignment, videos_per_class=60, durations_ms=[300, 3000])
    (database := Database(tmp_path, "study")).create()
    database.run("INSERT INTO study VALUES (?)", study.model_dump_json())
    client = study_app(database).test_client()
    odd = {"one_key": "one_key", "three": "checks", "gone": "unfinished", "skipper": "few_answers"}
    for person in [*map(str, range(35)), "two", *odd]:
        client.post("/next", json={"person": person})
    with database.transaction() as connection:
        for trial in connection.execute("SELECT * FROM trials WHERE person != 'gone' OR place < 99").fetchall():
            fake = rng.normal() + trial["label"] * planted[trial["condition"]] > 0.75
            if trial["kind"] != "test":
                fake = trial["label"] or trial["block"] < {"two": 2, "three": 3}.get(trial["person"], 0)
            answer = "fake" if fake and trial["person"] != "one_key" else "real"
            connection.execute("UPDATE trials SET shown_at = 'now', answer = ? WHERE id = ?", (answer, trial["id"]))
        for person, skipped in (("two", 24), ("skipper", 25)):  # of 120
            some = "SELECT id FROM trials WHERE person = ? AND kind = 'test' ORDER BY place LIMIT ?"
            connection.execute(f"UPDATE trials SET answer = NULL WHERE id IN ({some})", (person, skipped))
    command("study", "analyze", tmp_path)
    tables = {file.stem: pd.read_csv(file) for file in (tmp_path / "results").glob("*.csv")}

    assert tables["participants"].set_index("person").excluded.dropna().to_dict() == odd
    rates = tables["rates"].query("duration_ms == 'all'").set_index("condition")
    assert rates.d_prime.to_dict() == pytest.approx(planted, abs=0.2)
    assert rates.false_alarm_rate.tolist() == pytest.approx([stats.norm.sf(0.75)] * 3, abs=0.05)
    assert (rates.d_prime_high - rates.d_prime_low).between(0.1, 0.5).all()
    kept = tables["responses"].query("kind == 'test' and person not in @odd").dropna(subset="answer")
    accuracy = (kept.answer == kept.expected).groupby(kept.condition).mean()
    assert rates.accuracy.to_dict() == pytest.approx(accuracy.to_dict())
    assert ((rates.accuracy_low < accuracy) & (accuracy < rates.accuracy_high)).all()
    effects = tables["anova"].query("p < 0.005")[["measure", "effect"]].values.tolist()
    assert effects == [["hit_rate", "condition"], ["accuracy", "condition"]]
    tests = tables["t_tests"]
    real = (tests.measure != "false_alarm_rate") & ((tests.condition == "caricature") | (tests.against == "caricature"))
    assert (tests.p_bonferroni < 0.01).tolist() == real.tolist()
    assert tests.p_bonferroni.tolist() == pytest.approx(
        (tests.p * np.where(tests.duration_ms == "all", 3, 6)).clip(0, 1)
    )
    engaged = tables["engagement"].dropna().set_index("condition").p < 0.001
    assert engaged.to_dict() == ({"badge": False, "caricature": True} if assignment == "within" else {})
    assert (tmp_path / "results/rates.png").stat().st_size > 10_000


def test_the_mixed_anova_agrees_with_references():
    rng = np.random.default_rng(1)
    cells = [(p, "ab"[p % 2], ms, 1, rng.normal() + p % 3) for p in range(12) for ms in (1, 2, 3)]
    judged = pd.DataFrame(cells, columns=["person", "condition", "duration_ms", "label", "yes"])
    table = viewers.anova(judged, "person").set_index("effect")
    groups = [part.groupby("person").yes.mean() for _, part in judged.groupby("condition")]
    assert table.p["condition"] == pytest.approx(stats.f_oneway(*groups).pvalue)
    assert table.df["residual"] == (12 - 2) * (3 - 1)
    alone = viewers.anova(judged.assign(condition="a"), "person").set_index("effect")
    reference = AnovaRM(judged, "yes", "person", ["duration_ms"]).fit().anova_table
    assert alone.p["duration_ms"] == pytest.approx(reference["Pr > F"].iloc[0])


def test_the_example_shows_the_defaults_and_bad_configs_name_the_fault(capsys, tmp_path):
    command("study", "example")
    example = yaml.safe_load(capsys.readouterr().out)
    assert set(example) == set(Design.model_fields)
    texts = {name: example[name] for name in ("consent", "instructions", "completion")}
    assert Design(**example) == Design(conditions=CONDITIONS, checkpoint="best.ckpt", **texts)
    assert Design(completion="C0DE").completion.code == "C0DE"
    assert Design(completion="https://platform.test/x").completion.link == "https://platform.test/x"
    (tmp_path / "twice.yaml").write_text("title: Café\nseed: 1\nseed: 2", encoding="cp1252")
    with pytest.raises(SystemExit, match="seed is set 2 times"):
        command("study", "prepare", tmp_path, tmp_path / "twice.yaml")
    for settings, reason in [
        ({"duration": 3}, "duration: Extra inputs"),
        ({"conditions": ["caricature"]}, "need a checkpoint"),
        ({"completion": {"link": "javascript://x/%0Aalert(1)"}}, "must start with https"),
        ({"completion": "javascript:alert(1)"}, "must start with https"),
        ({"completion": {"code": 83}}, "code: .*put it in quotes"),
        ({"videos_per_class": 6}, "needs 7 reals and 7 fakes"),
    ]:
        with pytest.raises(SystemExit, match=reason):
            prepare_study(tmp_path, **settings)
    with pytest.raises(SystemExit, match="holds no finished study"):
        command("study", "serve", tmp_path)
