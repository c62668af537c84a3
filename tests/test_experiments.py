"""A participant plays the exported page in a real browser."""

import os
import re
import shutil

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from inductdb import store, workers

from .helpers import ROOT, arguments

MODULES = ROOT / "tests/browser/node_modules"
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


@pytest.fixture
def play(tmp_path):
    """Plays a page. `answer` turns a trial's text into a rating, or its options into one."""
    if not (shutil.which("chromium") and MODULES.exists()) and not os.environ.get("CI"):
        pytest.skip("needs chromium, and `npm install --prefix tests/browser`")

    def serve(route):
        name = re.sub(r"@[\d.]+/", "/", route.request.url.removeprefix("https://unpkg.com/"))
        route.fulfill(path=MODULES / name, headers={"Access-Control-Allow-Origin": "*"})

    def participate(path, query, answer, attentive=True):
        page = browser.new_page()
        page.route(re.compile("^https:"), serve)
        page.goto(f"{path.as_uri()}?{query}")
        content = page.locator("#jspsych-content")
        with page.expect_download() as download:
            page.get_by_role("button", name="Start").click()
            while "Thank you" not in (text := content.inner_text()):
                buttons = content.get_by_role("button")
                if "Continue" in text:
                    slider = content.get_by_role("slider")
                    slider.fill(str(100 * (not attentive) if "checks" in text else answer(text)))
                    slider.dispatch_event("change")
                    buttons.click()
                elif options := buttons.all_inner_texts():
                    pick = "Choose this option." if "checks" in text else answer(options)
                    buttons.nth(options.index(pick)).click()
        download.value.save_as(saved := tmp_path / download.value.suggested_filename)
        return saved

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        yield participate
        browser.close()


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


def test_the_qualtrics_file_has_a_question_for_each_id(db, tmp_path, file):
    store.import_arguments(db, arguments("robin -> goose", "[[x]] -> ${y}", id=["a1", "a2"]), "s")
    store.export_experiment(db, "s", tmp_path / "survey.txt")
    text = (tmp_path / "survey.txt").read_text()
    assert re.findall(r"\[\[ID:(.*)\]\]", text) == ["instructions", "a1", "a2"]
    assert "Robins have property X. Therefore, geese have property X." in text
    assert "[[x" not in text and "${" not in text
    store.import_responses(db, file("ResponseId,a1,a2\nR_1,9,2\n"), "s")
    assert db.column("SELECT human FROM stimuli ORDER BY position") == [9, 2]
