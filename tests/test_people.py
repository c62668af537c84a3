"""The test of people. The expected figures are those of R's lme4 1.1 with lmerTest 3.1."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from inductdb import store
from inductdb.store import limits
from inductdb.store.analysis.people import effect_in_people
from inductdb.store.errors import InductDBError

from .helpers import arguments
from .simulated import one_sided, store_study, study

FIGURES = ["difference", "ci_low", "ci_high", "df", "p"]


def unbalanced(*design, **options):
    return study(*design, **options).sample(frac=0.6, random_state=0)


def predict(db, name, **models):
    ids = store.table(db, "arguments", name)["id"]
    store.import_predictions(db, pd.DataFrame({"id": ids} | models), name)


@pytest.mark.parametrize(
    ("seed", "design", "expected"),
    [
        # value ~ high + (1 + high | participant) + (1 | argument), less or plus a term.
        (0, {}, [0.578186, -0.0212429, 1.17762, 19.494, 0.0578614]),
        (1, {"between": True}, [0.490895, -0.205747, 1.18754, 22.0346, 0.158064]),
        (2, {"paired": True}, [0.826612, 0.0604617, 1.59276, 9.20103, 0.0372668]),
        (3, {"choices": True}, [0.1056, -0.0777447, 0.288944, 18.4719, 0.242346]),
    ],
)
def test_unbalanced_studies_agree_with_lme4(db, seed, design, expected):
    store_study(db, unbalanced(seed, 24, 10, 0.5, **design))
    row = store.effects(db, "study").iloc[0]
    assert (row["model"], row["n"], row["participants"]) == ("people", 20, 24)
    assert list(row[FIGURES]) == approx(expected, rel=1e-3)


def test_han2024_agrees_with_lme4(db, shared, monkeypatch):
    monkeypatch.setenv("INDUCTDB_DATA", str(shared / "data"))
    store.import_dataset(db, "han2024")
    rows = store.table(db, "arguments", "han2024")
    rows["group"] = np.where(rows["premise 2"].notna(), "high", "low")
    store.import_arguments(db, rows, "han2024")
    row = store.effects(db, "han2024", models="people").iloc[0]
    assert list(row[FIGURES[:4]]) == approx([11.4755, 9.43803, 13.5129, 1347.77], rel=1e-4)


def test_levels_are_tested_apart_and_compared_as_lme4_does(db):
    # value ~ high * level + (1 + high | participant) + (1 | argument) + (1 | argument:level)
    store_study(db, unbalanced(2, 42, 10, 0.5, arms=2, gap=0.6), "two")
    table = store.effects(db, "two", by="Level")
    assert list(table["level"]) == ["0", "1", "0 - 1"]
    assert list(table["participants"]) == [22, 20, 42]
    assert list(table["verdict"]) == ["shown", "absent", "differ"]
    expected = [0.919065, 0.457972, 1.38016, 32.9954, 0.000287568]
    assert list(table.iloc[2][FIGURES]) == approx(expected, rel=1e-3)
    assert table["finding"][2] == (
        "two, level 0 - 1: the effect in people differs "
        "(difference = 0.92, 95% CI [0.46, 1.38], t(33) = 4.06, p < .001)."
    )
    store_study(db, unbalanced(3, 42, 10, 0.5, arms=3, gap=0.6), "three")
    row = store.effects(db, "three", by="level").iloc[-1]
    assert list(row[["F", "df_levels", "df", "p"]]) == approx(
        [5.44564, 2, 38.7596, 0.0082366], rel=1e-3
    )
    with pytest.raises(InductDBError, match="did you mean 'level'"):
        store.effects(db, "three", by="levl")


@pytest.mark.parametrize("design", [{}, {"between": True, "choices": True}], ids=str)
def test_with_no_effect_it_rejects_seldom(design):
    studies = [study(seed, 30, 6, seen=0.7, **design) for seed in range(150)]
    assert np.mean([effect_in_people(answers)["p"] < 0.05 for answers in studies]) < 0.08


@given(st.integers(0, 99), st.floats(1e-3, 1e3), st.floats(-100, 100))
def test_units_order_and_names_change_nothing(seed, unit, zero):
    answers = study(seed, 12, 4, 0.5, seen=0.75)
    other = answers.sample(frac=1, random_state=seed)
    other = other.assign(value=other["value"] * unit + zero, participant=-other["participant"])
    first, second = effect_in_people(answers), effect_in_people(other)
    assert [second["t"], second["d"], second["difference"] / unit] == approx(
        [first["t"], first["d"], first["difference"]], rel=2e-3
    )


def test_a_study_too_large_for_the_mixed_model_gets_nearly_its_answer(monkeypatch):
    answers = study(0, 200, 60, 0.3, seen=0.3)
    exact = effect_in_people(answers)
    monkeypatch.setattr(limits, "MIXED_MODEL_WORK", 0)
    quick = effect_in_people(answers)
    assert "clustered" in quick["note"]
    assert [quick["ci_low"], quick["ci_high"]] == approx(
        [exact["ci_low"], exact["ci_high"]], abs=0.04
    )


def test_it_says_where_a_model_and_people_disagree(db, cli):
    store_study(db, study(0, 20, 8, -2))
    wobble, high = np.arange(16) / 100, np.arange(16) % 2 == 0
    predict(db, "study", agrees=wobble - high, errs=wobble + high)
    findings = store.effects(db, "study").set_index("model")["finding"]
    assert findings["people"].startswith("study: people reverse the effect (difference = -")
    assert pd.isna(findings["imported:agrees"])
    sentence = "study: imported:errs shows the effect, but people reverse the effect."
    assert findings["imported:errs"] == sentence
    assert sentence in cli("effects", "study").stdout


def test_an_argument_that_is_listed_twice_counts_once(db):
    lines = [f"item {n} -> thing" for n in range(8)]
    rows = arguments(*lines, group=["high", "low"] * 4, rating=[8, 3, 6, 5, 7, 1, 4, 5])
    twice = pd.concat([rows, rows.assign(conclusion="Things")])
    for name, table in {"once": rows, "twice": twice}.items():
        store.import_arguments(db, table, name)
        predict(db, name, model=np.resize([9, 2, 5, 6, 7, 1, 4, 3], len(table)))
    once, again = (store.effects(db, name)[["n", "t", "p"]] for name in ("once", "twice"))
    assert list(again["n"]) == [8, 8] and again.to_numpy() == approx(once.to_numpy())


def test_choices_are_tested_against_no_preference(db):
    options = {
        "premises": [f"item {n}" for n in range(10)],
        "conclusion 1": "a",
        "conclusion 2": "b",
    }
    store.import_arguments(db, pd.DataFrame(options), "choices")
    answers = study(4, 30, 10, sds=(0.4, 0, 0.4, 1)).query("high")
    first = answers["value"] > -0.8
    given = answers.assign(id=answers["argument"] // 2, value=np.where(first, 1, 2))
    store.import_responses(db, given[["participant", "id", "value"]], "choices")
    people = store.effects(db, "choices").iloc[0]
    assert [people["high"], people["low"]] == approx([first.mean(), 1 - first.mean()])
    assert people["verdict"] == "shown" and 0 < people["ci_low"] < people["difference"]


def test_choices_that_all_tie_show_no_preference_and_get_no_test(db):
    options = {"premises": list("abcdefgh"), "conclusion 1": "x", "conclusion 2": "y"}
    store.import_arguments(db, pd.DataFrame(options | {"votes 1": 5, "votes 2": 5}), "tied")
    scores = pd.DataFrame({"id": np.arange(16) // 2, "option": [1, 2] * 8, "model": [2, 1] * 8})
    store.import_predictions(db, scores, "tied")
    row = store.evaluate(db, "tied").iloc[0]
    assert "people prefer no option" in row["note"]
    assert pd.isna(row.get("agreement")) and pd.isna(row.get("p_items"))
    assert pd.isna(store.effects(db, "tied", models="people")["p"].item())


def test_a_level_with_one_group_alone_has_no_effect_to_test(db):
    answers = study(0, 12, 4, between=True)
    store_study(db, answers.assign(level=answers["high"]))
    table = store.effects(db, "study", by="level")
    assert table["p"].isna().all()
    assert table["note"].str.contains("both groups").all()


def test_people_without_a_level_are_tested_apart_and_not_compared(db):
    answers = study(0, 16, 4, arms=2)
    store_study(db, answers.assign(level=answers["level"].mask(answers["participant"] < 4)))
    assert list(store.effects(db, "study", by="level")["participants"]) == [6, 6, 4, 12]


@pytest.mark.parametrize(("first", "second", "choices"), [(25, 15, 6), (7, 3, 12)])
def test_people_who_always_choose_alike_count_once(first, second, choices):
    answers = one_sided(0, first + second, choices)
    row = effect_in_people(answers.assign(value=1.0 * (answers["participant"] < first)))
    expected = stats.ttest_1samp([1] * first + [-1] * second, 0)
    assert [row["t"], row["df"], row["p"]] == approx([expected[0], expected.df, expected[1]])


def test_answers_without_noise_get_no_test():
    answers = study(0, 5, 3)
    row = effect_in_people(answers.assign(value=1 + 6.0 * answers["high"]))
    assert (row["difference"], "p" in row) == (6, False)


@pytest.mark.parametrize("between", [False, True])
def test_one_argument_a_group_is_a_plain_t_test(between):
    answers = study(0, 10, 1, 1, between=between)
    high, low = (answers["value"][answers["high"] == side] for side in (True, False))
    row = effect_in_people(answers)
    assert row["p"] == approx((stats.ttest_ind if between else stats.ttest_rel)(high, low)[1], 1e-3)
    assert "too few arguments" in row["note"]


def test_the_long_table_keeps_sets_apart_and_a_factors_name(db):
    for name, lines, top in (("a", ["x -> y", "p -> q"], 5), ("b", ["p -> q", "v -> w"], 100)):
        store.import_arguments(db, arguments(*lines, group=["high", "low"], pair=1), name)
        answers = pd.DataFrame({"participant": 1, "id": [0, 1], "value": [top, 0]})
        store.import_responses(db, answers, name, factors="condition=told", scale=(0, top))
    table = store.long_table(db, ["a", "b"])
    assert list(table["argument"]) == ["a 0", "a 1", "a 1", "b 1"]
    assert list(table["pair"]) == ["a 1", "a 1", "b 1", "b 1"]
    assert list(table["value"]) == [100, 0, 100, 0]
    assert set(table["condition"]) == {"told"}
