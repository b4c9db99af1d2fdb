"""Databases as release 0.1.0 wrote them, with two people who differ only in letter case."""

import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from tellframe.datamodules.errors import TellframeError
from tellframe.lab.annotation_app import annotation_app
from tellframe.lab.database import Database
from tellframe.lab.study_app import study_app
from tests.lab_tools import command, post_answers, rows


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(
        Path(__file__).parents[1] / "released" / "format-1.tar.xz",
    ) as archive:
        archive.extractall(folder, (member for member in archive if member.name.startswith(("annotate", "study"))))
    return folder


def as_released(unpacked, tmp_path, name, *changes):
    database = Database((unpacked / name).copy_into(tmp_path), name)
    with closing(sqlite3.connect(database.path)) as connection:
        connection.executescript(";".join(changes))
        assert connection.execute("PRAGMA user_version").fetchone() == (1,)
        return database, connection.execute(f"SELECT * FROM {'trials' if name == 'study' else 'strokes'}").fetchall()


def test_two_spellings_become_one_painter_who_has_the_strokes_of_both(unpacked, tmp_path):
    painting, before = as_released(unpacked, tmp_path, "annotate", "UPDATE strokes SET person = 'A' WHERE id = '1'")
    assert rows(painting, "SELECT id, clip, typed_as, frame, brush, points, undone, made_at FROM strokes") == before
    assert rows(painting, "PRAGMA user_version") == [(2,)] and painting.token == "not-a-secret"
    client = annotation_app(painting).test_client()
    for person, strokes in {"a": ["0", "1"], "A": ["0", "1"], "B": ["2"]}.items():
        view = client.post("/open", json={"person": person}).json
        assert [stroke["id"] for stroke in view["strokes"]] == strokes and view["clips"][0]["state"] == "started"


def test_two_spellings_in_a_study_keep_their_own_trials_and_the_later_is_a_repeat(unpacked, tmp_path):
    changes = [f"UPDATE {table} SET person = 'Bb' WHERE person = 'b'" for table in ("people", "trials")]
    changes += [f"UPDATE {table} SET person = 'bB' WHERE person = 'c'" for table in ("people", "trials")]
    changes.append("UPDATE trials SET shown_at = NULL, answer = NULL WHERE person = 'bB' AND place > 3")
    study, before = as_released(unpacked, tmp_path, "study", *changes)
    assert rows(study, "SELECT * FROM trials") == before
    client = study_app(study).test_client()
    assert client.post("/next", json={"person": "bb"}).json["done"]
    for person in ("bB", "d"):
        post_answers(client, study, person)
    assert rows(study, "SELECT person, number FROM people ORDER BY rowid") == [("a", 0), ("Bb", 1), ("bB", 2), ("d", 3)]
    command("study", "analyze", study.folder)
    people = pd.read_csv(study.folder / "results-2/participants.csv", keep_default_na=False)
    assert (people.answers.tolist(), people.excluded.tolist()) == ([6] * 4, ["", "", "repeat", ""])
    with pytest.raises(SystemExit, match="exact spelling"):
        command("study", "withdraw", study.folder, "bb")
    command("study", "withdraw", study.folder, "bB")
    assert client.post("/next", json={"person": "Bb"}).json["done"]
    assert rows(study, "SELECT DISTINCT person FROM trials ORDER BY rowid") == [("a",), ("Bb",), ("d",)]


def test_an_upgrade_that_fails_changes_nothing(unpacked, tmp_path):
    painting, _ = as_released(unpacked, tmp_path, "annotate", "CREATE TABLE finished (mine)")
    before = painting.path.read_bytes()
    with pytest.raises(TellframeError, match="finished already exists"):
        painting.run("SELECT 1")
    assert painting.path.read_bytes() == before
