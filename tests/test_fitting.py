import numpy as np
import pytest
from pytest import approx
from scipy import stats

from inductdb import store, workers
from inductdb.store.analysis.cross_validation import within_study
from inductdb.store.analysis.results import Results
from inductdb.store.analysis.splitting import folds_of
from inductdb.store.entities.sets import find_sets
from inductdb.workers.modelling.blends import spelling_of
from inductdb.workers.modelling.specs import build

from .helpers import arguments, scores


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
                stats.zscore(
                    store.table(starter, "predictions", "pool", models=[label])["score"],
                    nan_policy="omit",
                )
            )
        rated = table.assign(rating=sum(parts), study=np.arange(300) // 150)
        store.import_arguments(starter, rated, "people")
        return rated

    return rate


@pytest.mark.parametrize("alpha", [0, 0.03, 0.1, 0.8, 0.9, 1])
def test_fit_recovers_a_parameter_and_marks_its_data(starter, simulated, alpha):
    simulated(f"scm:alpha={alpha}")
    table = workers.fit(starter, "people", "scm", "mine", by="study")
    assert list(table["alpha"]) == approx([alpha] * 2, abs=0.01)
    workers.score(starter, "people", "mine")
    result = store.evaluate(starter, "people", models="mine").iloc[0]
    assert result["r"] > 0.999 and "fitted on this set" in result["note"]


def test_fit_recovers_a_blend(starter, simulated):
    simulated("overlap", "overlap", "overlap", "context")
    table = workers.fit(starter, "people", ["overlap", "context:gamma=1"], "mine", by="study")
    assert list(table["weight 1"]) == approx([0.75, 0.75], abs=0.04)
    assert workers.judge(starter, "robin -> sparrow", "mine")["score"].item() > 0


@pytest.mark.parametrize("sets", [["people"], ["people", "again"]])
def test_fit_never_tests_on_arguments_that_it_was_fitted_on(starter, simulated, sets):
    same = simulated("scm:alpha=0.3").assign(conclusion=lambda rows: rows["conclusion"] + "s")
    store.import_arguments(starter, same.rename(columns={"premise 1": "premise 3"}), "again")
    table = workers.fit(starter, sets, "scm")
    assert table["left_out"][0] == "each fifth" and table["r"].min() > 0.99

    results = [Results(starter, entry) for entry in find_sets(starter, sets)]
    data = folds_of(results, (), spelling_of([build(starter, "overlap")]))
    rows = np.arange(len(data.keys)) % 300

    def cheat(seen):
        """A model that is perfect on what it has seen, and says 0 to the rest."""
        known = np.zeros(300)
        for fold in seen:
            known[rows[fold.arguments]] = fold.human
        return known[rows]

    held_out = within_study(data, data.folds, data.folds[0], cheat)
    assert abs(np.corrcoef(held_out[:300], same["rating"])[0, 1]) < 0.15


def test_a_parameter_that_only_sets_the_scale_keeps_its_default(starter, simulated):
    simulated("contrast:theta=2,alpha=1.6,beta=0.4")
    table = workers.fit(starter, "people", "contrast", "mine", by="study")
    assert table["theta"].isna().all() and table["note"].str.contains("determine theta").all()
    assert table[["alpha", "beta"]].to_numpy().ravel() == approx([0.8, 0.2] * 2, abs=0.02)


def test_the_weights_of_models_that_agree_are_not_determined(starter, simulated):
    simulated("overlap")
    table = workers.fit(starter, "people", ["overlap", "hybrid:k=1"], "mine", by="study")
    assert table[["weight 1", "weight 2"]].isna().all(axis=None)
    assert list(table["r"]) == approx([1, 1])


def test_noise_determines_nothing(starter, simulated):
    noise = simulated("scm").assign(rating=np.random.default_rng(0).normal(size=300))
    store.import_arguments(starter, noise, "noise")
    assert workers.fit(starter, "noise", "scm", "mine", by="study")["alpha"].isna().all()
    found = workers.judge(starter, "lion, cow -> dog", ["mine", "scm"])["score"]
    assert found[0] == found[1]


def test_a_fit_decides_choices_by_accumulators_when_its_model_does(starter):
    store.generate(starter, "similarity-context", "pool", n=40)
    workers.score(starter, "pool", "context:choice=accumulators,gamma=0.5")
    shares = store.table(starter, "predictions", "pool")["score"].to_numpy().reshape(-1, 3)
    votes = {f"votes {n}": (1000 * shares[:, n - 1]).round() for n in (1, 2, 3)}
    rows = store.table(starter, "arguments", "pool").assign(**votes, half=np.arange(40) // 20)
    store.import_arguments(starter, rows, "people")
    table = workers.fit(starter, "people", "context:choice=accumulators", "mine", by="half")
    assert table["agreement"].min() >= 0.9
    workers.score(starter, "people", "mine")
    fitted = store.table(starter, "predictions", "people", models=["mine"])["score"]
    assert fitted.to_numpy().reshape(-1, 3).sum(axis=1) == approx(1)


def test_a_blend_that_reads_the_property_is_not_said_to_take_it_as_blank(starter, simulated, file):
    workers.import_embedding(starter, file("fly 1 0\nswims 0 1\n", "glove.txt"), "glove")
    simulated("overlap", "context")
    workers.fit(starter, "people", ["overlap", "context:gamma=1"], "mine", by="study")
    store.import_arguments(
        starter, arguments(*["robin -> bat"] * 2, property=["fly", "swims"]), "s"
    )
    workers.score(starter, "s", "mine")
    assert (len(set(scores(starter, "s"))), scores(starter, "s", "note")) == (2, [None, None])
