"""A participant plays the exported page in a real browser."""

import json
import re
from http.server import BaseHTTPRequestHandler

import pandas as pd
import pytest

from inductdb import store, workers

from .browsing import Tab
from .helpers import arguments, count, local_server


@pytest.fixture
def play(browser, tmp_path):
    """Plays a page in a fresh browser, and gives the file that it saves."""

    def participate(path, query, rule, attentive=True):
        with browser.new_context() as context:
            tab = Tab(context, f"{path.as_uri()}?{query}", rule)
            tab.attentive = attentive
            tab.press("Start")
            return download(tab, tab.finish, tmp_path)

    return participate


def download(tab, action, folder):
    with tab.page.expect_download() as saved:
        action()
    saved.value.save_as(path := folder / f"{len(list(folder.iterdir()))}.json")
    return path


@pytest.fixture
def export(db, tmp_path):
    store.import_arguments(db, arguments(*(f"cow -> thing {n}" for n in range(3))), "s")

    def write(**options):
        store.export_experiment(db, "s", page := tmp_path / "study.html", **options)
        return page

    return write


def test_a_reload_keeps_the_answers_the_order_and_a_failed_check(db, browser, export, tmp_path):
    with browser.new_context() as context:
        tab = Tab(context, export(checks=1, completion_code="C0DE").as_uri(), lambda text: 40)
        tab.attentive = False
        tab.press("Start")
        for _ in range(3):
            tab.answer()
            shown = tab.question()
            tab.page.reload()
            assert tab.question() == shown
        files = [download(tab, action, tmp_path) for action in (tab.answer, tab.page.reload)]
        tab.sees("C0DE")
        tab.check_access()
    assert store.import_responses(db, files, "s").stored["excluded responses"] == 3
    assert count(db, "response_history") == 3


def test_whoever_finishes_twice_counts_once(db, export, play, file):
    first, second = (play(export(checks=0), "participant=p", lambda _, v=v: v) for v in (20, 90))
    log = "".join(f"{path.read_text()}\n" for path in (second, first, first))
    for sources in ([second, first], file(log, "log.jsonl"), second):
        store.import_responses(db, sources, "s")
        assert db.column("SELECT value FROM response_history") == [20] * 3


@pytest.mark.parametrize("fault", ["hang", "redirect"])
def test_the_page_says_saved_only_when_it_is(browser, export, tmp_path, fault):
    posts, faults = [], [fault]

    class Endpoint(BaseHTTPRequestHandler):
        def do_GET(self):
            self.reply(200)

        do_OPTIONS = do_GET

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if not faults:
                posts.append(json.loads(body))
                self.reply(200)
            elif faults.pop() == "redirect":
                self.reply(302)
            else:
                self.rfile.read()  # Until the page gives up.

        def reply(self, code):
            self.send_response(code)
            for name in ("Origin", "Headers"):
                self.send_header(f"Access-Control-Allow-{name}", "*")
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with local_server(Endpoint) as url, browser.new_context() as context:
        tab = Tab(context, export(checks=0, trials=1, save_to=url).as_uri(), lambda text: 40)
        tab.press("Start")
        kept = download(tab, tab.finish, tmp_path)
        assert "saved" not in tab.main.inner_text()
        tab.press("Try sending again")
        tab.sees("Your answers are saved")
        tab.page.reload()
        tab.sees("Your answers are saved")
    assert posts == [json.loads(kept.read_text())]


def test_ratings_go_from_the_page_to_an_evaluation(starter, play, tmp_path):
    store.generate(starter, "monotonicity-specific", "s", n=8)
    store.export_experiment(starter, "s", page := tmp_path / "study.html")

    def answer(text):
        return 80 if " and " in text else 30

    files = [play(page, f"participant=p{n}&list={n}", answer, attentive=n < 3) for n in (1, 2, 3)]
    stored = store.import_responses(starter, files, "s").stored
    assert (stored["responses"], stored["excluded responses"]) == (8, 4)
    assert (
        starter.column("SELECT human FROM stimuli WHERE stimulus_set = 's' ORDER BY position")
        == [80, 30] * 4
    )
    workers.score(starter, "s", "overlap")
    assert store.evaluate(starter, "s")["r"].item() > 0


def test_answers_carry_what_was_shown_and_lift_no_exclusion(starter, play, tmp_path):
    store.generate(starter, "similarity", "study", n=4, seed=1)
    store.export_experiment(starter, "study", page := tmp_path / "study.html")
    store.generate(starter, "similarity", "study", n=4, seed=2)
    saved = play(page, "participant=p", lambda text: 70)
    store.import_responses(starter, saved, "study")
    assert starter.column("SELECT set_version FROM response_history") == [1, 1]
    marked = store.table(starter, "responses", "study@1").assign(excluded=True)
    store.import_responses(starter, marked, "study@1")
    assert not store.import_responses(starter, saved, "study").changed


def test_a_choice_is_recorded_as_its_option_wherever_it_is_shown(db, play, tmp_path):
    odd = "</script><img src=x onerror=alert(1)>"
    options = {"conclusion 1": "cow", "conclusion 2": "owl", "conclusion 3": "ant"}
    table = pd.DataFrame({"premises": [f"{odd} {n}" for n in range(8)], **options})
    store.import_arguments(db, table, "s")
    store.export_experiment(db, "s", page := tmp_path / "study.html")
    saved = play(
        page, "", lambda shown: next(text for text in shown if "owls" in text and odd in text)
    )
    store.import_responses(db, saved, "s")
    assert db.column("SELECT option FROM responses") == [2] * 8
    orders = db.column("SELECT DISTINCT factors ->> 'option_order' FROM responses")
    assert len(orders) > 1 and all(sorted(order) == list("ABC") for order in orders)


def test_the_qualtrics_file_has_a_question_for_each_id(db, tmp_path, file):
    store.import_arguments(db, arguments("robin -> goose", "[[x]] -> ${y}", id=["a1", "a2"]), "s")
    store.export_experiment(db, "s", tmp_path / "survey.txt")
    text = (tmp_path / "survey.txt").read_text()
    assert re.findall(r"\[\[ID:(.*)\]\]", text) == ["instructions", "a1", "a2"]
    assert "Robins have property X. Therefore, geese have property X." in text
    assert "[[x" not in text and "${" not in text
    store.import_responses(db, file("ResponseId,a1,a2\nR_1,9,2\n"), "s")
    assert db.column("SELECT human FROM stimuli ORDER BY position") == [9, 2]
