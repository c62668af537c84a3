import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from inductdb import store, workers
from inductdb.store.analysis import statistics

from .helpers import arguments, scores

N = 400


@pytest.fixture
def rated(db):
    random = np.random.default_rng(0)
    human = random.normal(size=N)
    table = arguments(*(f"i{n} -> <b>$x_{n}$" for n in range(N)), rating=human)
    store.import_arguments(db, table.assign(group=np.where(human > 0, "High", "Low")), "s")
    models = {
        "perfect": 3 * human,
        "random": random.normal(size=N),
        "constant": 1,
        "reversed": -human,
    }
    store.import_predictions(db, pd.DataFrame({"id": range(N), **models}), "s")
    return db


def by_model(table):
    return table.set_index(table["model"].str.removeprefix("imported:"))


def test_a_perfect_model_scores_1_a_random_one_0_and_a_constant_one_gets_a_message(rated):
    table = by_model(store.evaluate(rated, "s"))
    assert list(table.loc["perfect", ["r", "rho", "ci_low"]]) == approx([1, 1, 1])
    assert table.loc["random", "ci_low"] < 0 < table.loc["random", "ci_high"]
    assert table.loc["random", "p_vs_best"] < 1e-9
    assert "all the same" in table.loc["constant", "note"]


def test_verdicts(rated):
    table = by_model(store.effects(rated, "s"))
    assert list(table["verdict"][["perfect", "random", "reversed"]]) == [
        "shown",
        "absent",
        "reversed",
    ]
    assert "all the same" in table.loc["constant", "note"]


def test_models_are_compared_on_the_rows_that_all_scored(rated):
    store.import_predictions(rated, pd.DataFrame({"id": range(100), "partial": range(100)}), "s")
    table = by_model(store.evaluate(rated, "s"))
    assert set(table["n"]) == {100}
    assert list(table["coverage"][["partial", "perfect"]]) == [0.25, 1]
    assert by_model(store.evaluate(rated, "s", own_rows=True))["n"]["perfect"] == N


def test_a_report_keeps_users_text_as_text_and_saves_its_parts(rated, tmp_path):
    page = store.report(
        rated, "s", tmp_path / "r.html", title="<script>", figures="pdf", tables="tex"
    )
    text = page.read_text()
    assert "<script>" not in text and "<b>" not in text and "&lt;b&gt;$x" in text
    assert "http" not in text
    assert len(list((tmp_path / "r-files").glob("*.pdf"))) == text.count("<img") == 4
    assert (
        r"\textless{}b\textgreater{}\$x" in next((tmp_path / "r-files").glob("*worst*")).read_text()
    )


@given(st.integers(0, 1000), st.integers(2, 40), st.integers(2, 40))
def test_the_unpaired_test_is_students(seed, first, second):
    high, low = (
        np.random.default_rng([seed, n]).normal(size=size) for n, size in enumerate((first, second))
    )
    ours, theirs = statistics.unpaired(high, low), stats.ttest_ind(high, low)
    assert [ours[key] for key in ("t", "p", "ci_low", "ci_high")] == approx(
        [*theirs, *theirs.confidence_interval()]
    )


def test_holms_correction():
    assert list(statistics.holm(pd.Series([0.04, 0.01, np.nan, 0.03]))) == approx(
        [0.06, 0.03, np.nan, 0.06], nan_ok=True
    )


def test_williams_rejects_equal_models_one_time_in_twenty():
    random = np.random.default_rng(0)
    samples = (random.normal(size=50) + random.normal(size=(3, 50)) for _ in range(2000))
    assert np.mean([statistics.williams(*sample) < 0.05 for sample in samples]) == approx(
        0.05, abs=0.015
    )


def test_the_noise_ceiling_is_what_the_truth_would_score():
    random = np.random.default_rng(0)
    position, participant = np.divmod(np.arange(20_000), 20)
    values = random.normal(size=1000)[position] + random.normal(0, 3, 20_000)
    responses = pd.DataFrame({"position": position, "participant": participant, "value": values})
    assert statistics.noise_ceiling(responses)["ceiling"] == approx(
        (1 / (1 + 9 / 20)) ** 0.5, abs=0.02
    )


@pytest.mark.parametrize("pairs", [False, True])
def test_a_designed_set_tells_models_apart_better_than_a_random_one(starter, pairs):
    power = workers.design(starter, ["overlap", "scm"], "telling", pairs=pairs, candidates=50_000)
    assert (power["designed"] > power["random"]).all()
    rows = store.table(starter, "predictions", "telling")
    assert set(rows.groupby("category")["position"].nunique()) == {10}
    if pairs:
        leans = rows.pivot(index="position", columns=["model", "option"], values="score").diff(
            axis=1
        )
        assert (leans.iloc[:, 1] * leans.iloc[:, 3] < 0).all()
    else:
        assert np.corrcoef(np.reshape(scores(starter, "telling"), (2, -1)))[0, 1] < 0.6


def test_design_asks_for_no_more_participants_where_they_would_not_help(starter, caplog):
    caplog.set_level("INFO", "inductdb")
    power = workers.design(starter, ["overlap", "hybrid:k=0.99"], "alike", candidates=50_000)
    assert power["designed"].max() < 0.6
    assert "more than 160" not in caplog.text
    assert "levels off" in caplog.text and "more rows do not help" in caplog.text
