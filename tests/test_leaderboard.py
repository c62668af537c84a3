"""The leaderboard, on invented studies whose true model is known."""

import io

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from inductdb import store, workers
from inductdb.store.errors import InputError

from .helpers import arguments

pytestmark = pytest.mark.usefixtures("notebook")
RANDOM = np.random.default_rng(0)
FIRST, SECOND, NOISE = RANDOM.normal(size=(3, 400))


def number(argument):
    return int(argument.conclusion[1:])


def perfect(argument):
    return FIRST[number(argument)]


def random(argument):
    return NOISE[number(argument)]


def choosy(argument):
    return None if number(argument) % 2 else perfect(argument)


def mixed(argument, k=0.5):
    return (1 - k) * FIRST[number(argument)] + k * SECOND[number(argument)]


def rated(db, name, rows, values):
    table = arguments(*(f"owl -> x{n}" for n in rows), rating=values[rows])
    store.import_arguments(db, table, name)


def long(answers):
    return (
        pd.DataFrame(answers).stack().rename_axis(["id", "participant"]).reset_index(name="value")
    )


@pytest.fixture
def studies(db):
    """One of each kind of data."""
    noise = np.random.default_rng(1).normal
    rated(db, "means", np.arange(60), FIRST + noise(0, 0.3, 400))
    store.import_arguments(db, arguments(*(f"owl -> x{n}" for n in range(60, 120))), "people")
    store.import_responses(db, long(FIRST[60:120, None] + noise(0, 2, (60, 10))), "people")
    options = {f"conclusion {k + 1}": [f"x{n}" for n in range(120 + k, 240, 2)] for k in (0, 1)}
    felt = np.diff(FIRST[120:240])[::2, None] + noise(0, 1, (60, 10))
    for name in ("chosen", "graded"):
        store.import_arguments(db, pd.DataFrame({"premises": "owl", **options}), name)
    store.import_responses(db, long(1 + (felt > 0)), "chosen")
    store.import_responses(db, long((4 + felt).round().clip(1, 7)), "graded", graded=(1, 7))
    return db


def cells(table, column):
    return table.pivot(index="study", columns="model", values=column)


def test_a_perfect_model_is_top_and_a_random_one_bottom_of_every_column(studies):
    table = workers.leaderboard(studies, [random, choosy, mixed, perfect])
    shares = cells(table, "share").drop(columns="choosy")
    assert list(shares.index) == ["all", "chosen", "graded", "means", "people"]
    assert set(shares.idxmax(axis=1)) == {"perfect"} and set(shares.idxmin(axis=1)) == {"random"}
    assert list(shares["perfect"]) == approx(5 * [1], abs=0.08)

    overall, each = table[:4].set_index("model"), shares.drop("all")
    assert list(overall["rank"]) == [1, 2, 3, 4]
    interval = stats.ttest_1samp(each["mixed"], 0).confidence_interval()
    assert list(overall.loc["mixed", ["ci_low", "ci_high"]]) == approx(list(interval))
    p = stats.ttest_rel(each["perfect"], each["random"]).pvalue
    assert p <= overall.loc["random", "p_vs_leader"] <= 3 * p + 1e-12

    workers.score(studies, list(each.index), mixed)
    theirs = store.evaluate(studies, list(each.index))
    assert list(theirs["model"]) == 4 * ["mixed"]  # The board's other models did not become theirs.
    for column in ("r", "ceiling"):
        ours = cells(table, column)["mixed"].drop("all")
        assert list(ours) == approx(list(theirs[column]), nan_ok=True)


def test_leaving_arguments_unscored_does_not_pay(studies):
    row = workers.leaderboard(studies, choosy, sets="means").iloc[1]
    assert row["coverage"] == 0.5 and row["r"] > 0.9 and row["share"] < 0.8


def test_a_fit_never_sees_the_study_its_arguments_or_a_republished_part_of_it(db):
    """Whatever it must not see says k = 0, and all else says k = 1."""
    rated(db, "target", np.arange(40), FIRST)
    rated(db, "republished", np.arange(10, 50), FIRST)
    rated(
        db,
        "other",
        np.arange(35, 100) + 15 * (np.arange(65) >= 5),
        np.where(np.arange(400) < 40, 9 * FIRST, SECOND),
    )
    workers.fit(db, ["target", "republished", "other"], mixed, "tuned")
    table = workers.leaderboard(db, ["tuned", "mixed:k=1"])
    r, notes = cells(table, "r"), cells(table, "note")["fitted:fit=tuned"]
    assert r.loc["target", "fitted:fit=tuned"] == approx(r.loc["target", "mixed:k=1"], abs=0.02)
    assert notes["target"].startswith("fitted without this study")
    assert list(cells(table, "counted").iloc[:, 0][["other", "republished", "target"]]) == [1, 1, 0]


def test_a_fit_to_one_study_is_tested_within_it_and_as_it_is_elsewhere(db):
    rated(db, "own", np.arange(40), SECOND)
    rated(db, "new", np.arange(40, 80), SECOND)
    workers.fit(db, "own", mixed, "tuned")
    table = workers.leaderboard(db, "tuned").set_index("study")
    assert "each fifth" in table["note"]["own"] and pd.isna(table["note"]["new"])
    assert list(table["share"]) == approx([1, 1, 1], abs=0.01)


def test_rows_that_have_moved_to_another_set_are_still_left_out(db):
    rated(db, "own", np.arange(60), SECOND)
    workers.fit(db, "own", mixed, "tuned")
    rated(db, "own", np.arange(30), SECOND)
    rated(db, "moved", np.arange(30, 60), SECOND)
    assert workers.leaderboard(db, "tuned")["note"][1:].str.startswith("fitted with").all()


def test_a_fit_is_asked_only_about_what_it_has_scored(db, login):
    asked = []

    def paid(argument, k=0.5):
        asked.append(number(argument))
        return mixed(argument, k)

    rated(db, "own", np.arange(40), SECOND)
    rated(db, "new", np.arange(30, 80), SECOND)
    workers.fit(db, "own", paid, "tuned")
    workers.score(db, "own", "tuned")
    table = workers.leaderboard(login("reader"), "tuned").set_index("study")
    assert max(asked) == 39 and list(table["coverage"][["new", "own"]]) == [0, 1]


def test_the_command_ranks_what_the_store_has_and_draws_it(starter, cli, tmp_path, login):
    with pytest.raises(InputError, match="no study"):
        workers.leaderboard(starter)
    store.generate(starter, "similarity", "made", n=60)
    table = store.table(starter, "arguments", "made")
    table["rating"] = (table["group"] == "high") + RANDOM.normal(0, 0.3, 60)
    store.import_arguments(starter, table, "isc-ci-ratings")
    store.import_predictions(
        starter, table[["id"]].assign(theirs=table["rating"]), "isc-ci-ratings"
    )
    printed = cli("leaderboard", "--figure", "board.svg", "--out", "board.csv").stdout
    assert printed.splitlines()[1].split()[:3] == ["1", "imported:theirs", "1"]
    assert "cues:starter" in (tmp_path / "board.svg").read_text()
    overall = pd.read_csv(tmp_path / "board.csv").query("study == 'all'").set_index("model")
    assert list(overall.index[overall["chosen_on"]]) == ["cues:space=starter"]
    assert overall.loc["overlap:space=starter", "effects_shown"] == 1
    assert list(workers.leaderboard(login("reader"))["model"][:6]) == list(overall.index)
    named = cli("leaderboard", "-m", "theirs", "-m", "scm", "--format", "csv").stdout
    assert list(pd.read_csv(io.StringIO(named))["rank"]) == [1, 2, 1, 2]
