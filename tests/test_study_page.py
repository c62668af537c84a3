"""The served page, under all that participants and networks do to it."""

import re

import pandas as pd
import pytest

from inductdb import store

from .browsing import DEVICES, Tab
from .helpers import arguments, count, wait_for
from .participants import links

RATINGS = {"ant": 1, "bee": 2, "cow": 3, "dog": 4}
MARKUP = "</script><img src=x onerror=alert(1)>"


def rule(text):
    return RATINGS[re.search(r"Therefore, (\w+)s ", text)[1]]


def assert_each_answer_is_on_its_argument(db):
    stored = db.rows("SELECT conclusion, value FROM responses JOIN stimuli USING (id) ORDER BY 1")
    assert stored == list(RATINGS.items())
    assert count(db, "study_sessions") == 1


@pytest.fixture
def create(db, collector):
    store.import_arguments(db, arguments(*(f"owl -> {item}" for item in RATINGS)), "set")

    def made(**keys):
        store.create_study(db, {"name": "s", "sets": "set", "scale": [1, 7], "checks": 0} | keys)
        return links(db, collector)["participants"]

    return made


@pytest.fixture(params=DEVICES)
def context(browser, request):
    with browser.new_context(**DEVICES[request.param]) as made:
        yield made


def test_a_reload_the_back_button_and_another_device_all_resume(db, create, browser, context):
    link = create(checks=1, consent="You may stop.", completion_code="C0DE")
    tab = Tab(context, address := f"{link}?PROLIFIC_PID=A1&STUDY_ID=x&SESSION_ID=y", rule)
    tab.sees("You may stop.")
    assert count(db, "study_sessions") == 0
    tab.press("I agree")
    tab.press("Start")
    for leave in ("reload", "back", "reload", "device"):
        tab.answer()
        shown = tab.question()
        if leave == "reload":
            tab.page.reload()
        elif leave == "back":
            tab.page.go_back()
            tab.page.go_forward()
        else:
            wait_for(lambda: db.value("SELECT cardinality(answered) = 4 FROM store.sessions"))
            tab = Tab(browser.new_context(), address, rule)
        assert tab.question() == shown
    tab.answer()
    tab.sees("C0DE")
    again = Tab(context, address, rule)
    again.sees("C0DE")
    assert_each_answer_is_on_its_argument(db)


def test_two_tabs_and_a_double_tap_answer_each_trial_once(db, create, context):
    first = Tab(context, link := create(), rule)
    first.press("Start")
    second = Tab(context, link, rule)
    second.press("Continue")
    second.press("Start")
    first.select()
    first.page.get_by_role("button", name="Continue").dblclick(delay=40)
    for tab in (first, second):
        tab.sees("Question 2 of 4")
        assert not tab.page.locator(":checked").count()
    second.press("Continue")
    second.sees("Please give an answer first")
    second.answer(2)
    first.sees("Question 4 of 4")
    first.answer()
    for tab in (first, second):
        tab.sees("Your answers are saved")
    assert_each_answer_is_on_its_argument(db)


FAULTS = {
    "dropped": lambda route: route.abort(),
    "hung": lambda route: None,
    "reply lost": lambda route: (route.fetch(), route.abort()),
    "login page": lambda route: route.fulfill(json={"status": "stored"}),
    "redirected": lambda route: route.fulfill(status=302, headers={"Location": "/"}),
}


@pytest.mark.parametrize(
    ("fault", "context"),
    [(fault, "phone") for fault in FAULTS] + [("dropped", "laptop")],
    indirect=["context"],
)
def test_the_page_says_saved_only_when_it_is(db, create, context, fault):
    tab = Tab(context, create(), rule)
    tab.press("Start")
    tab.answer(3)
    wait_for(lambda: count(db, "responses") == 3)
    tab.page.route("**/answer", FAULTS[fault])
    tab.answer()
    tab.sees("trying again")
    assert not re.search("saved|code", tab.main.inner_text())
    if fault == "dropped":  # They give up, and come back later.
        tab.page.close()
        tab = Tab(context, tab.page.url, rule)
    tab.page.unroute("**/answer")
    tab.sees("Your answers are saved")
    assert_each_answer_is_on_its_argument(db)


def test_every_screen_is_accessible_and_its_text_is_text(db, create, context, collector):
    choice = {"premises": [MARKUP], "conclusion 1": "cow", "conclusion 2": "owl" * 30}
    store.import_arguments(db, pd.DataFrame(choice), "choices")
    store.import_arguments(db, arguments("cow -> ox"), "alike", task="similarity")
    ends = ["Not at all alike in any way whatsoever", "As alike as two things could ever be"]
    words = {"title": MARKUP, "consent": MARKUP, "ends": ends, "ask_id": True}
    asked = []
    context.on("request", lambda request: asked.append(request.url))
    for scale in ([0, 100], [0, 10]):
        link = create(name="s", sets=["choices", "alike"], scale=scale, **words)
        tab = Tab(context, f"{link}?PROLIFIC_PID={{{{%PROLIFIC_PID%}}}}", lambda shown: 5)
        tab.page.get_by_label("Your participant ID").fill("A1")
        for button, then in (("Continue", MARKUP), ("I agree", "Instructions"), ("Start", MARKUP)):
            tab.check_access()
            tab.press(button)
            tab.sees(then)
        tab.check_access()
        tab.page.get_by_role("radio").first.check()
        tab.press("Continue")
        tab.sees(ends[1])
        tab.check_access()
        tab.answer()
        tab.sees("Your answers are saved")
        tab.check_access()
        chosen = db.row("SELECT option, factors ->> 'option_order' FROM responses WHERE option > 0")
        assert "AB"[chosen[0] - 1] == chosen[1][0]
        for name in ("choices", "alike"):
            store.remove_participant(db, name, "A1", allow_return=True)
    assert all(url.startswith(collector) for url in asked)


def test_a_slider_has_no_value_until_it_is_moved_by_key_or_tap(db, create, context):
    tab = Tab(context, create(scale=[0, 100], trials=2), rule)
    tab.sees("Instructions")
    for key in ("Tab", "Enter", "Tab", "Enter"):
        tab.page.keyboard.press(key)
    tab.sees("Please give an answer first")
    for key in ("End", "ArrowLeft", "Tab", "Enter"):
        tab.page.keyboard.press(key)
    tab.sees("Question 2")
    middle = tab.page.get_by_role("slider")  # Where the hidden handle is.
    middle.tap() if tab.page.viewport_size["width"] < 400 else middle.click()
    tab.press("Continue")
    tab.sees("Your answers are saved")
    assert db.column("SELECT value FROM responses ORDER BY trial") == [99, pytest.approx(50, abs=1)]


def test_a_preview_stores_nothing_and_a_finisher_is_sent_on(db, create, browser, collector):
    link = create(
        trials=1, redirect=f"{collector}/done?cc=C0DE", arms={"a": {}, "b c": {"question": "Eh?"}}
    )
    with browser.new_context() as context:
        tab = Tab(context, links(db, collector)["preview of b c"], rule)
        tab.press("Start")
        tab.sees("Eh?")
        tab.answer()
        tab.sees("C0DE")
        assert count(db, "study_sessions") == 0
        tab = Tab(context, link, rule)
        tab.press("Start")
        tab.answer()
        tab.page.wait_for_url("**/done?cc=C0DE")
    assert count(db, "responses") == 1


def test_the_next_person_at_a_computer_is_another_and_strands_no_answer(db, create, browser):
    with browser.new_context() as context:
        tab = Tab(context, link := create(), rule)
        tab.press("Start")
        context.route("**/answer", FAULTS["dropped"])
        tab.answer(2)
        tab.page.close()
        tab = Tab(context, link, rule)
        tab.press("I am someone else")
        tab.sees("Sending the answers")
        context.unroute("**/answer")
        tab.press("Start")
        tab.finish()
        tab.sees("Your answers are saved")
    assert list(store.study_sessions(db, "s")["answers"]) == [2, 4]
