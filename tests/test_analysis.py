import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from inductdb import store, workers
from inductdb.store.analysis import statistics
from inductdb.store.errors import InputError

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


@pytest.fixture
def simulated(starter):
    """Two data sets whose people are a known model, and one that only repeats their arguments."""
    store.generate(starter, "nonmonotonicity-specific", "pool", n=300)
    table = store.table(starter, "arguments", "pool")[["premise 1", "premise 2", "conclusion"]]

    def rate(*specs):
        parts = []
        for spec in specs:
            label = workers.score(starter, "pool", spec)["model"].item()
            parts.append(
                stats.zscore(store.table(starter, "predictions", "pool", models=[label])["score"])
            )
        rated = table.assign(rating=sum(parts), study=np.arange(300) // 150)
        store.import_arguments(starter, rated, "people")
        return rated

    return rate


def test_fit_recovers_a_parameter_and_marks_its_data(starter, simulated):
    simulated("scm:alpha=0.8")
    table = workers.fit(starter, "people", "scm", "mine", by="study")
    assert list(table["alpha"]) == approx([0.8, 0.8], abs=0.03)
    workers.score(starter, "people", "mine")
    result = store.evaluate(starter, "people", models="mine").iloc[0]
    assert result["r"] > 0.999 and "fitted on this set" in result["note"]


def test_fit_recovers_a_blend(starter, simulated):
    simulated("overlap", "overlap", "overlap", "context")
    table = workers.fit(starter, "people", ["overlap", "context:gamma=1"], "mine", by="study")
    assert list(table["weight 1"]) == approx([0.75, 0.75], abs=0.04)
    assert workers.judge(starter, "robin -> sparrow", "mine")["score"].item() > 0


def test_fit_never_tests_on_arguments_that_it_was_fitted_on(starter, simulated):
    same = simulated("scm").assign(conclusion=lambda rows: rows["conclusion"] + "s")
    store.import_arguments(starter, same.rename(columns={"premise 1": "premise 3"}), "again")
    with pytest.raises(InputError, match="different arguments"):
        workers.fit(starter, ["people", "again"], "scm", "mine")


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
