"""Both pages in Firefox, through Mozilla's own driver. All that is entered is simulated."""

import pytest
from marionette_driver.keys import Keys

from tests.firefox import press, running_firefox, visible
from tests.lab_tools import rows, serving


@pytest.fixture
def firefox(tmp_path):
    with running_firefox(tmp_path) as driver:
        yield driver


def test_both_pages_work_in_firefox(firefox, painting, study):
    with serving(painting, painting.token) as link:
        firefox.navigate(f"{link}&person=fox")
        visible(firefox, "#place", "strokes: 0")
        press(firefox, Keys.ARROW_RIGHT)
        easel, mouse = (
            visible(firefox, "#paint"),
            firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"}),
        )
        mouse.pointer_move(-80, 0, origin=easel).pointer_down().pointer_move(80, 0, origin=easel).pointer_up().perform()
        for key, strokes in (("z", 0), ("y", 1)):
            press(firefox, key)
            visible(firefox, "#place", f"strokes: {strokes}")
        visible(firefox, "#done").click()
        visible(firefox, "#place", "strokes: 0")
    query = "SELECT frame, undone, json_array_length(points) > 15 FROM strokes JOIN finished USING (person, clip)"
    assert rows(painting, query) == [(1, 0, 1)]

    with serving(study) as link:
        firefox.navigate(f"{link}?workerId=fox")
        visible(firefox, "#agree").click()
        for button, key in [("#go", " "), *[("#real", "r"), ("#fake", "f")] * 2]:
            visible(firefox, button)
            press(firefox, key)
        visible(firefox, "#code", "<i>0123")
    assert rows(study, "SELECT count(answer), min(shown_ms > duration_ms - 5) FROM trials") == [(4, 1)]
