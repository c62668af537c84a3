"""Graded comparisons of two arguments: imported, collected and evaluated."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from inductdb import store
from inductdb.store.errors import InputError

from .browsing import Tab
from .helpers import arguments, wait_for
from .participants import Participant, links

RANDOM = np.random.default_rng(0)
PAIRS = pd.DataFrame(
    {"premises": "owl", "conclusion 1": [f"a{n}" for n in range(12)], "conclusion 2": "b"}
)
LEADS = RANDOM.normal(1, 1, 12)
ANSWERS = (4 - LEADS[:, None] + RANDOM.normal(0, 1, (12, 8))).round().clip(1, 7)
ANSWERS[0] = 4  # Nobody takes a side.
PEOPLE = 4 - ANSWERS.mean(axis=1)


def study(db, name, pairs=PAIRS, answers=ANSWERS, leads=LEADS):
    store.import_arguments(db, pairs, name)
    if answers is not None:
        long = (
            pd.DataFrame(answers)
            .stack()
            .rename_axis(["id", "participant"])
            .reset_index(name="value")
        )
        store.import_responses(db, long, name, graded=(1, 7))
    options = [
        pd.DataFrame({"id": range(12), "option": n, "m": lead}) for n, lead in ((1, leads), (2, 0))
    ]
    store.import_predictions(db, pd.concat(options), name)
    return store.evaluate(db, name).iloc[0]


def test_r_is_with_the_mean_grade_and_does_not_depend_on_the_order_of_options(db):
    plain = study(db, "plain")
    assert plain["n"] == 12
    assert plain["r"] == approx(LEADS @ PEOPLE / np.linalg.norm(LEADS) / np.linalg.norm(PEOPLE))
    first = db.column("SELECT preference FROM options WHERE option = 1 ORDER BY position")
    assert first == approx(0.5 + PEOPLE / 6)
    turn = np.resize([1, -1, -1], 12)
    turned = study(db, "turned", answers=4 + turn[:, None] * (ANSWERS - 4), leads=turn * LEADS)
    assert list(turned[["r", "ceiling"]]) == approx(list(plain[["r", "ceiling"]]))


def test_the_rows_of_an_effect_get_pearsons_r_and_a_test_of_the_grades(db):
    assert study(db, "s", PAIRS.assign(effect="e"))["r"] == approx(np.corrcoef(LEADS, PEOPLE)[0, 1])
    people = store.effects(db, "s", models="people").iloc[0]
    assert people["difference"] == approx(PEOPLE.mean() / 3, abs=1e-6)


def test_means_alone_give_the_same_r_and_exports_keep_the_scale(db, tmp_path):
    r = study(db, "answers")["r"]
    rated = PAIRS.assign(rating=ANSWERS.mean(axis=1))
    assert "--graded" in str(store.import_arguments(db, rated, "means"))
    with pytest.raises(InputError, match="outside --graded"):
        store.import_arguments(db, rated, "means", graded=(0, 1))
    store.import_arguments(db, rated, "means", graded=(1, 7))
    assert study(db, "copy", store.table(db, "arguments", "means"), None)["r"] == approx(r)
    store.import_arguments(db, PAIRS, "again")
    store.import_responses(db, store.table(db, "responses", "answers"), "again")
    assert study(db, "again", answers=None)["r"] == approx(r)


def test_their_scale_does_not_rescale_the_ratings_beside_them(db):
    store.import_arguments(db, pd.concat([PAIRS[:1], arguments("owl -> cow")]), "s")
    answers = pd.DataFrame({"participant": "p", "id": [0, 1], "value": [2, 8]})
    store.import_responses(db, answers, "s", graded=(1, 7), scale=(1, 9))
    assert db.column("SELECT human FROM stimuli WHERE options = 1") == [8]
    assert list(store.long_table(db, "s")["value"]) == [2, 8]


def rule(text):
    """The argument about b is far weaker, wherever it stands."""
    return 2 if text.index("Therefore, bs") > text.index("B. ") else 6


def test_a_study_collects_them_from_option_1_to_option_2(db, collector, browser, tmp_path):
    store.import_arguments(db, PAIRS[:4], "set")
    store.create_study(db, {"name": "s", "sets": "set", "graded": [1, 7], "checks": 1})
    link = links(db, collector)["participants"]
    store.import_arguments(db, PAIRS[:4], "file")
    store.export_experiment(db, "file", tmp_path / "page.html", graded=(1, 7), checks=1)
    with browser.new_context() as context:
        tab = Tab(context, link, rule)
        tab.press("Start")
        tab.sees("A is much stronger")
        tab.check_access()
        tab.finish()
        wait_for(lambda: db.value("SELECT status = 'finished' FROM study_sessions"))
        tab = Tab(context, (tmp_path / "page.html").as_uri(), rule)
        tab.press("Start")
        with tab.page.expect_download() as saved:
            tab.finish()
        saved.value.save_as(tmp_path / "saved.json")
    store.import_responses(db, tmp_path / "saved.json", "file")
    query = "SELECT value, option, scale_high, count(*) FROM responses GROUP BY 1, 2, 3"
    assert list(map(tuple, db.rows(query))) == [(2, 1, 7, 8)]
    other = Participant(link, "other")
    assert other.answer(0, 8, option_order="AB") == "refused"
    assert other.answer(0, 4, option_order="AB") == "stored"
    assert db.value("SELECT count(*) FROM responses WHERE option IS NULL") == 1
