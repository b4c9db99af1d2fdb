"""Who is let into a study, and what becomes of their data. Every response here is simulated."""

import pandas as pd
import pytest

from tellframe.lab.study_app import study_app
from tests.lab_tools import TEXTS, command, contents, post_answers, rows

FORM = TEXTS["consent"].strip()


def agree(client, person, agreed=True, consent=FORM):
    return client.post("/enter", json={"person": person, "agreed": agreed, "consent": consent}).json


def test_ids_come_from_the_platforms_links_unless_they_were_not_filled_in(study):
    client = study_app(study).test_client()
    for query, person in {
        "PROLIFIC_PID=5f3a&STUDY_ID=s": "5f3a",
        "assignmentId=3X&workerId=A1B": "A1B",
        "person=%22%3E": "&#34;&gt;",
        "PROLIFIC_PID={{%25PROLIFIC_PID%25}}": "",
    }.items():
        assert f'data-person="{person}"' in client.get(f"/?{query}").text


def test_a_later_visit_keeps_the_first_assignment_and_a_later_no_counts(study):
    client = study_app(study).test_client()
    assert 'data-session=""' in client.get("/?assignmentId=ASSIGNMENT_ID_NOT_AVAILABLE").text
    agree(client, "w")
    for session in ("assignmentid=1", "", "assignmentid=2", "assignmentid=1"):
        client.post("/enter", json={"person": "w", "session": session})
    assert rows(study, "SELECT session FROM people") == [("assignmentid=1 assignmentid=2",)]
    post_answers(client, study, "w")
    assert "declined" in agree(client, "w", False)  # in a window that still showed the form
    with pytest.raises(SystemExit, match="No participant is left"):
        command("study", "analyze", study.folder)
    assert pd.read_csv(study.folder / "results/participants.csv").excluded.tolist() == ["declined"]


def test_nobody_gets_a_trial_without_consent_or_twice_under_another_spelling(study):
    client = study_app(study).test_client()
    assert "consent" in agree(client, "Anna", consent="another form")
    assert client.post("/next", json={"person": "Anna"}).status_code == 409
    assert not study.run("SELECT * FROM people")
    assert agree(client, "No", False) == {"declined": {"code": None, "link": "https://platform.test/declined"}}
    assert client.post("/next", json={"person": "No"}).status_code == 409
    agree(client, "Anna")
    post_answers(client, study, "Anna")
    assert client.post("/next", json={"person": "aNNa"}).json["done"]
    assert rows(study, "SELECT person, consent, number FROM people") == [("No", "declined", None), ("Anna", "given", 0)]


def test_results_are_never_replaced_and_a_withdrawal_reaches_them_all(study, tmp_path, capsys):
    client, results = study_app(study).test_client(), study.folder / "results"
    for person in ("stayer", "=Leaver", "skipper"):
        agree(client, person)
        post_answers(client, study, person, lambda place, person=person: person != "skipper" or place > 1)
    agree(client, "no", False)
    command("study", "progress", study.folder, "--csv", tmp_path / "progress.csv")
    progress = pd.read_csv(tmp_path / "progress.csv")[["state", "answers", "seen"]].values.tolist()
    assert progress == [["complete", 4, 4], ["complete", 4, 4], ["complete", 3, 4], ["declined", 0, 0]]
    command("study", "analyze", study.folder)
    first = contents(results)
    assert "1 left out for few_answers" in capsys.readouterr().out
    command("study", "analyze", study.folder, "--min-answered", "0.75")
    assert "3 of 3" in (printed := capsys.readouterr().out) and f"are in {results}-2" in printed
    assert contents(results) == first

    with pytest.raises(SystemExit, match=r"Nobody .* is called 'leaver'"):
        command("study", "withdraw", study.folder, "leaver")
    command("study", "withdraw", study.folder, "=leaver")
    assert not any(b"leaver" in data.lower() for data in contents(study.folder).values())
    assert pd.read_csv(f"{results}-2/responses.csv").person.value_counts().to_dict() == {"stayer": 4, "skipper": 4}
    assert client.post("/enter", json={"person": "=LEAVER"}).status_code == 410
    agree(client, "next")
    client.post("/next", json={"person": "next"})
    assert rows(study, "SELECT number FROM people WHERE person = 'next'") == [(1,)]
