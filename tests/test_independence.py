"""A result depends only on what was asked for: not on other sets, on order, or on units."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from pytest import approx

from inductdb import store, workers
from inductdb.store.errors import InductDBError

from .helpers import arguments


@pytest.mark.parametrize("models", [(), "overlap"])
@pytest.mark.parametrize("shared", [8, 14])
def test_scoring_another_set_changes_no_evaluation(starter, models, shared):
    rows = store.table(starter, "arguments", "starter").assign(rating=np.arange(14) % 5)
    store.import_arguments(starter, rows, "mine")
    workers.score(starter, "mine", "overlap")
    before = store.evaluate(starter, "mine", models=models)
    store.import_norms(starter, store.table(starter, "vectors", "starter")[20:], "tiny")
    store.import_arguments(starter, rows[:shared], "theirs")
    workers.score(starter, "theirs", ["overlap:space=tiny", "contrast"])
    assert_frame_equal(store.evaluate(starter, "mine", models=models), before)


@pytest.mark.parametrize("change", ["vectors", "threshold", "rows"])
def test_scoring_another_set_brings_no_lapsed_model_back(starter, change):
    rows = store.table(starter, "arguments", "starter").assign(rating=np.arange(14) % 5)
    vectors = store.table(starter, "vectors", "starter")
    store.import_norms(starter, vectors[20:], "tiny")
    store.import_arguments(starter, rows[:10] if change == "rows" else rows, "mine")
    workers.score(starter, "mine", "overlap:space=tiny")
    if change == "vectors":
        store.import_norms(starter, vectors[19:], "tiny")
    elif change == "threshold":
        store.import_norms(starter, vectors[20:], "tiny", threshold=0.9)
    store.import_arguments(starter, rows, "mine")
    workers.score(starter, "mine", "overlap")
    before = store.evaluate(starter, "mine")
    workers.score(starter, "starter", "overlap:space=tiny")
    assert_frame_equal(store.evaluate(starter, "mine"), before)


def test_a_model_is_not_judged_on_the_rows_that_another_set_happens_to_share(starter, caplog):
    rows = store.table(starter, "arguments", "starter").assign(rating=np.arange(14) % 5)
    store.import_arguments(starter, rows, "mine")
    store.import_arguments(starter, rows[:5], "theirs")
    workers.score(starter, "theirs", "overlap")
    with pytest.raises(InductDBError, match="has not scored all of mine"):
        store.evaluate(starter, "mine", models="overlap")
    workers.score(starter, "mine", "scm")
    workers.score(starter, "mine", "overlap", queue=True)
    caplog.set_level("INFO", "inductdb")
    assert list(store.evaluate(starter, "mine")["model"]) == ["scm:space=starter"]
    assert "finished them on mine: 'overlap:space=starter'." in caplog.text


def test_a_model_is_named_as_it_was_for_scoring_or_by_what_tells_it_apart(starter):
    for name in "ab":
        store.import_norms(starter, store.table(starter, "vectors", "starter"), name)
    specs = ["overlap", "overlap:space=a", "scm:alpha=0.3", "context:space=a", "context:space=b"]
    workers.score(starter, "starter", specs)

    def named(spec):
        return set(store.table(starter, "predictions", "starter", models=[spec])["model"])

    assert named("overlap") == named("overlap:taxonomy=starter") == {"overlap:space=starter"}
    assert named("overlap:direction=forward") == {"overlap:space=starter"}
    store.import_arguments(starter, store.table(starter, "arguments", "starter"), "theirs")
    workers.score(starter, "theirs", "scm")
    for spec in ("scm", "scm:alpha=.30", "scm:space=starter"):
        assert named(spec) == {"scm:space=starter,alpha=0.3"}
    with pytest.raises(InductDBError, match="context:space=a, context:space=b"):
        named("context")


def store_choices(db, name, votes, scores):
    """Choices from arrays with a row for each choice and a column for each option."""
    table = pd.DataFrame({"premises": [f"p{n}" for n in range(len(votes))]})
    for n, column in enumerate(np.transpose(votes), 1):
        table[f"conclusion {n}"], table[f"votes {n}"] = f"c{n}", column
    entry = store.import_arguments(db, table, name).entry
    ids, options = np.indices(np.shape(scores)).reshape(2, -1)
    predicted = pd.DataFrame({"id": ids, "option": options + 1, "m": np.ravel(scores)})
    store.import_predictions(db, predicted, entry.pinned_name if entry.version > 1 else name)
    return store.evaluate(db, name).drop(columns="stimulus_set")


def test_a_tie_is_no_preference(db):
    votes = [[5, 5], [5, 5], [9, 1], [9, 1], [1, 9], [1, 9]]
    scores = [[1, 0], [1, 1], [1, 1], [1, 0], [0, 1], [1, 0]]
    result = store_choices(db, "some", votes, scores).iloc[0]
    assert (result["agreement"], result["agreed"], result["ties"]) == (2.5 / 4, 2.5, 3)
    assert result["p_items"] == approx(4 / 8)  # Two or more of the three in which neither ties.
    result = store_choices(db, "all", [[5, 5]] * 8, [[1, 0]] * 8)
    assert "prefer no option" in result["note"].item()
    assert not {"agreement", "p_items"} & set(result)


@settings(max_examples=10)
@given(seed=st.integers(0, 1000), options=st.integers(2, 3), unit=st.sampled_from([1, 1e-15, 70]))
def test_the_order_of_options_and_the_scores_unit_change_nothing(db, seed, options, unit):
    random = np.random.default_rng(seed)
    votes, scores = random.choice([1, 4, 20], (12, options)), random.integers(3, size=(12, options))
    order = random.random((12, options)).argsort()
    shuffled = [np.take_along_axis(values, order, 1) for values in (votes, unit * scores)]
    assert_frame_equal(store_choices(db, "a", votes, scores), store_choices(db, "b", *shuffled))


def similarity_study(db, name, constant=70, unit=1, order=1):
    random = np.random.default_rng(0)
    truth = random.uniform(20, 80, 12)
    values = np.vstack([(truth + random.normal(0, 15, (6, 12))).round(), [constant] * 12]) * unit
    rows = arguments(*(f"a -> b{n}" for n in range(12)), id=range(12), task="similarity")
    store.import_arguments(db, rows[::order], name)
    who, ids = np.indices(values.shape).reshape(2, -1)
    answers = pd.DataFrame({"participant": who, "id": ids, "value": values.ravel()})
    store.import_responses(db, answers[::order], name)
    store.import_predictions(db, pd.DataFrame({"id": range(12), "truth": truth}), name)
    return store.evaluate(db, name).drop(columns="stimulus_set")


@pytest.mark.parametrize("change", [{"constant": 0.7}, {"unit": 0.01}, {"order": -1}])
def test_a_constant_participant_the_unit_and_the_order_of_rows_change_nothing(db, change):
    plain = similarity_study(db, "plain")
    assert plain["r"].item() > 0.9
    assert_frame_equal(similarity_study(db, "changed", **change), plain)


@pytest.mark.parametrize("name", ["note", "p", "coverage", "rho", "ceiling", "stimulus_set"])
def test_a_covariate_keeps_its_labels_beside_a_figure_of_the_same_name(db, name):
    rows = arguments(*(f"a -> b{n}" for n in range(8)), rating=range(10, 18))
    store.import_arguments(db, rows.assign(**{name: list("xy") * 4}), "s")
    store.import_predictions(db, pd.DataFrame({"id": range(8), "m": range(8)}), "s")
    for table in (store.evaluate(db, "s", by=name), store.agreement(db, "s", by=name)):
        assert list(table[f"{name} (covariate)"]) == ["x", "y"]


def test_imported_means_and_responses_are_not_pooled(db):
    rows = arguments(*(f"a -> b{n}" for n in range(8)), rating=[None] * 4 + [1, 2, 3, 4])
    store.import_arguments(db, rows, "s")
    answers = pd.DataFrame({"participant": "p", "id": range(4), "value": [10, 30, 50, 70]})
    store.import_responses(db, answers, "s")
    store.import_predictions(db, pd.DataFrame({"id": range(8), "m": [1, 2, 3, 4] * 2}), "s")
    table = store.evaluate(db, "s")
    assert dict(table[["rows", "r"]].values) == approx({"ratings": 1, "responses": 1})


def test_the_accumulators_do_not_depend_on_the_order_of_the_options(starter):
    orders = list(permutations(["lion", "eagle", "shark"]))
    choices = pd.DataFrame(orders, columns=[f"conclusion {n}" for n in (1, 2, 3)])
    store.import_arguments(starter, choices.assign(premises="cow"), "s")
    workers.score(starter, "s", "overlap:choice=accumulators")
    assert len(starter.rows("SELECT DISTINCT conclusion, score FROM choices")) == 3


def test_a_withdrawn_model_comes_back_the_same_whichever_set_has_it_computed_again(starter):
    rows = store.table(starter, "arguments", "starter")
    for name in ("s", "twin"):
        store.import_arguments(starter, rows.assign(rating=rows.index % 7), name)
    workers.score(starter, "s", ["overlap", "scm"])
    before = store.evaluate(starter, "s")
    store.withdraw(starter, "model", "scm:space=starter")
    assert set(store.evaluate(starter, "s")["model"]) == {"overlap:space=starter"}
    workers.score(starter, "twin", ["scm", "context"])
    pd.testing.assert_frame_equal(store.evaluate(starter, "s"), before)
