"""The study page in Chromium. Every response here is simulated: none says anything about people."""

import pandas as pd
from playwright.sync_api import expect

from tellframe.lab.database import Database
from tests.lab_tools import (
    TEXTS,
    assert_all_in_view,
    command,
    contents,
    prepare_study,
    rows,
    serving,
    serving_by_command,
)

KEYS = {"real": "r", "fake": "f", "left": "ArrowLeft", "right": "ArrowRight"}
HURRY = "{ const wait = setTimeout; setTimeout = (then, ms) => wait(then, ms === 1000 ? 50 : ms); }; null"
LEAVE = """Object.defineProperty(document, "hidden", { value: true, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
    delete document.hidden;"""
LEAVE_NEXT_CLIP = f"""new MutationObserver((_, observer) => {{
    if (!document.querySelector(".showing")) return;
    observer.disconnect();
    {LEAVE}
}}).observe(document.querySelector("#stage"), {{ attributes: true }})"""
# By the page's clock, each clip takes 11 s to arrive.
SLOW_LINE = """() => {
    const [get, now] = [fetch, performance.now.bind(performance)];
    let late = 0;
    window.fetch = (path, options) => ((late += 11_000 * path.startsWith("clip/")), get(path, options));
    performance.now = () => now() + late;
}"""
# Every countdown gets a key that is too early to be an answer, and the first a visit to another tab.
DISTURB_COUNTDOWNS = f"""new MutationObserver((_, observer) => {{
    if (document.querySelector("#cue").textContent !== "1") return;
    document.body.dispatchEvent(new KeyboardEvent("keydown", {{ key: "ArrowDown", bubbles: true }}));
    if (observer.hasHidden) return;
    observer.hasHidden = true;
    {LEAVE}
}}).observe(document.querySelector("#cue"), {{ childList: true }})"""


def answer(page, database, count):
    """Answers each trial correctly, by mouse and by key in turn."""
    for i in range(count):
        page.locator("#real:visible, #left:visible").wait_for()
        assert not page.locator("video:visible").count()
        page.wait_for_function("() => !localStorage.length")  # the server knows of the showing
        (expected,) = database.run("SELECT expected FROM trials WHERE shown_at NOT NULL ORDER BY place DESC")[0]
        with page.expect_response("**/answer"):
            page.click(f"#{expected}") if i % 2 else page.keyboard.press(KEYS[expected])


def test_a_paid_participant_goes_from_consent_to_completion_across_an_outage_and_a_reload(page, study):
    with serving_by_command(study) as link:
        page.goto(f"{link}?PROLIFIC_PID=%3D1%2B1<i>&STUDY_ID=s1")
        expect(page.locator("#text")).to_contain_text("<b>Consent</b> form")
        assert_all_in_view(page, "consent")
        page.click("#decline")
        expect(page.locator("#link a")).to_have_attribute("href", "https://platform.test/declined")
        page.reload()
        page.dblclick("#agree", delay=100)
        expect(page.locator("#text")).to_have_text(TEXTS["instructions"])
        page.click("#go")
        answer(page, study, 1)

        page.locator("#real").wait_for()
        assert_all_in_view(page, "question")
        page.evaluate(HURRY)
        page.context.set_offline(True)
        page.click("#real")
        expect(page.locator("#status")).to_contain_text("not saved yet")
        page.context.set_offline(False)
        expect(page.locator("#text")).to_contain_text("paused")
        expect(page.locator("#status")).to_be_empty()
        assert rows(study, "SELECT count(shown_at), count(answer) FROM trials") == [(2, 2)]

        page.click("#go")
        page.locator("#real").wait_for()
        page.reload()
        answer(page, study, 1)  # the same question, with no clip
        expect(page.locator("#text")).to_have_text(TEXTS["instructions"])
        assert rows(study, "SELECT count(shown_at), count(answer) FROM trials") == [(3, 3)]
        assert TEXTS["completion"]["code"][3:] not in page.content()
        page.evaluate(LEAVE_NEXT_CLIP)
        page.click("#go")
        expect(page.locator("#text")).to_contain_text("skipped")
        page.click("#go")
        expect(page.locator("#code code")).to_have_text("<i>0123")
        expect(page.locator("#link a")).to_have_attribute("href", "https://platform.test/done?id=%3D1%2B1%3Ci%3E")
        assert_all_in_view(page, "completion")
    assert rows(study, "SELECT answer NOT NULL FROM trials ORDER BY place") == [(1,), (1,), (1,), (0,)]
    stored = "=1+1<i>", "study_id=s1", "given", TEXTS["consent"].strip()
    assert rows(study, "SELECT person, session, consent, consent_text FROM people") == [stored]


def test_a_slow_line_pauses_once_and_a_second_window_shows_no_clip_again(page, study):
    with serving(study) as link:
        page.goto(f"{link}?person=Anna")
        page.click("#agree")
        page.evaluate(SLOW_LINE)
        page.click("#go")
        expect(page.locator("#text")).to_contain_text("paused")

        (other := page.context.new_page()).goto(f"{link}?person=anna")
        other.evaluate("() => { window.requestAnimationFrame = (then) => (window.resume = then); }")
        other.click("#go")
        other.wait_for_function("() => !!window.resume", polling=20)  # it is held at the end of its countdown
        page.click("#go")
        page.locator("#real").wait_for()
        page.wait_for_function("() => !localStorage.length", polling=20)  # the server knows of the showing
        other.evaluate("resume()")
        expect(other.locator("#text")).to_contain_text("paused")
    assert rows(study, "SELECT count(shown_at) FROM trials") == [(1,)]


def test_a_preview_reaches_the_last_page_and_leaves_the_folder_as_it_was(page, study):
    before = contents(study.folder)
    with serving_by_command(study, action="preview") as link:
        page.goto(f"{link}?person=researcher")
        for button in ("#agree", "#go", "#real"):
            page.click(button)
        page.locator("#real").wait_for()
        assert_all_in_view(page, "preview")
        page.click("#skip")
        expect(page.locator("#code code")).to_have_text("<i>0123")
    assert contents(study.folder) == before


def test_pairs_rate_the_fakes_to_annotate_and_a_countdown_uses_up_nothing(page, mini, tmp_path):
    settings = {"attention_checks": False, "engagement_probes": False, "videos_per_class": 2, "split": "train"}
    data = "data=celebdf", f"data.root={mini}", "data.faces.size=64"
    study = prepare_study(tmp_path / "pairs", *data, task="pairs", blocks=2, countdown_s=1, **settings)
    with serving(study) as link:
        page.goto(f"{link}?workerId=simulated")
        expect(page.locator("#text")).to_contain_text("side by side")
        page.evaluate(HURRY)
        page.evaluate(DISTURB_COUNTDOWNS)
        page.click("#go")
        expect(page.locator("#text")).to_contain_text("paused")
        assert rows(study, "SELECT count(shown_at) FROM trials") == [(0,)]
        page.click("#go")
        answer(page, study, 1)
        expect(page.locator("#text")).to_contain_text("Part 2 of 2")
        page.keyboard.press("Space")
        answer(page, study, 1)
        expect(page.locator("#text")).to_contain_text("Thank you")
    command("study", "analyze", study.folder)
    rated = pd.read_csv(table := study.folder / "results/difficulty.csv")
    assert rated.correct_rate.tolist() == [1, 1]
    command("annotate", "prepare", tmp_path, *data, "--closest", table)
    assert {row[0] for row in Database(tmp_path, "annotate").run("SELECT video FROM clips")} == set(rated.video)
