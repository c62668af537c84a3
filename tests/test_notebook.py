"""Models that exist only in the process that defined them."""

import sys

import numpy as np
import pytest
from pytest import approx

from inductdb import store, workers
from inductdb.store.errors import InductDBError, InputError
from inductdb.workers.modelling.code_digests import code_digest
from inductdb.workers.modelling.specs import build

from .helpers import arguments, count, norms, scores
from .test_docs import blocks

pytestmark = pytest.mark.usefixtures("notebook")
CELL = """
import numpy as np
from collections import defaultdict
WEIGHTS, calls = defaultdict(lambda: 0, a=1.0, b=np.array([2.0])), []
def helper(name):
    return float(np.sum(WEIGHTS[name])) * helper.unit
helper.unit = 1
def mine(argument, k=1.0):
    calls.append(argument)
    return k * sum(helper(name) for name in argument.premises)
"""
CLASS = """
from inductdb.workers import VectorModel
class Mine(VectorModel):
    power: float = 1
    _hidden: int = 3
    def formula(self, block):
        return block.items.dot(block.premises[:, 0], block.conclusion) ** self.power
"""


def run(cell, scope=None):
    exec(cell, scope := scope or {"__name__": "__main__"})
    return scope


@pytest.fixture
def small(db):
    store.import_norms(db, norms(a=[1, 0], b=[2, 2], c=[3, 1]), "w")
    store.import_arguments(db, arguments("a -> c", "b -> c", "a, not b -> c"), "s")
    return db


def test_a_function_is_cached_until_its_code_changes(small):
    scope = run(CELL)
    workers.score(small, "s", scope["mine"])
    assert scores(small, "s") == [1, 2, None]
    assert workers.score(small, "s", "mine")["computed"].item() == 0
    assert len(scope["calls"]) == 2
    scope["WEIGHTS"]["b"][0] = 5
    assert store.sql(small, "SELECT * FROM scores").empty
    workers.score(small, "s", "mine:k=2")
    assert scores(small, "s") == [2, 10, None]
    run("def mine(argument, negatives): return len(negatives)", scope)
    workers.score(small, "s", "mine")
    assert scores(small, "s") == [0, 0, 1]


@pytest.mark.parametrize(
    ("cell", "name", "old", "new", "same"),
    [
        (CELL, "mine", "def helper", "\n\n# A comment\nunused = 1\ndef helper", True),
        (CELL, "mine", "np.sum", "np.max", False),
        (CELL, "mine", "[2.0]", "[2.5]", False),
        (CELL, "mine", "k * sum", "k + sum", False),
        (CLASS, "Mine", "class", "# A comment\nclass", True),
        (CLASS, "Mine", "** self", "* self", False),
        (CLASS, "Mine", "= 1", "= 2", False),
        (CLASS, "Mine", "= 3", "= 4", False),
        (CELL, "mine", "lambda: 0", "lambda: 1", False),
        (CELL, "mine", "helper.unit = 1", "helper.unit = 2", False),
    ],
)
def test_the_digest_follows_all_that_the_code_refers_to(cell, name, old, new, same):
    before, after = (code_digest(run(text)[name]) for text in (cell, cell.replace(old, new)))
    assert (before == after) == same


def test_the_digest_follows_ones_own_modules_as_they_are_loaded(tmp_path, monkeypatch):
    (tmp_path / "lab_outer.py").write_text("import lab_inner")
    (tmp_path / "lab_inner.py").write_text("K = 1")
    monkeypatch.syspath_prepend(tmp_path)
    mine = run("def mine(argument):\n import lab_outer\n return lab_outer.lab_inner.K")["mine"]
    before = code_digest(mine)
    (tmp_path / "lab_inner.py").write_text("K = 2")
    assert code_digest(mine) == before
    sys.modules["lab_inner"].K = 2
    assert code_digest(mine) != before


def test_the_very_function_that_is_given_is_scored(small):
    old = (scope := run("def mine(argument): return 1"))["mine"]
    run("def mine(argument): return 2", scope)
    workers.score(small, "s", old)
    assert scores(small, "s") == [1, 1, None]
    with pytest.raises(InputError, match="Two of these"):
        workers.score(small, "s", [old, scope["mine"]])


def test_a_class_and_a_function_of_vectors_read_the_space(small):
    def product(premises, conclusion):
        if premises.max() > 1:
            raise workers.Unscorable("too large")
        return premises[0] @ conclusion

    workers.score(small, "s", [run(CLASS)["Mine"], product])
    query = "SELECT score FROM scores WHERE model LIKE %s ORDER BY position"
    assert small.column(query, ["Mine:space=w"]) == [3, 8, None]
    assert small.column(query, ["product:space=w"]) == [3, None, None]
    assert "too large" in scores(small, "s", "reason")


def test_it_is_never_sent_to_workers_and_other_processes_only_read_it(small, cli):
    mine = run(CELL)["mine"]
    with pytest.raises(InputError, match="never sent to workers"):
        workers.score(small, "s", mine, queue=True)
    assert count(small, "store.batches") == 0
    workers.score(small, "s", mine)
    assert "mine" in cli("sql", "SELECT DISTINCT model FROM scores").stdout
    assert "no model 'mine'" in cli("score", "s", "-m", "mine", ok=False).stderr


@pytest.mark.parametrize(
    ("model", "name", "problem"),
    [
        (lambda argument: 1, None, "Give this model a name"),
        (lambda argument: 1, "scm", "already"),
        (lambda a, b, c: 1, "x", "Cannot tell what"),
        (lambda argument, choice=1: 1, "x", "Rename that parameter"),
        (dict, "x", "must extend"),
        (lambda premises, conclusion: conclusion, "x", "must return one number"),
        (lambda argument: arguments().loc["a"], "x", "raised KeyError.*test_notebook.py"),
        (lambda argument: argument.conclusion, "x", "must return one number, not '"),
        (lambda argument: np.complex128(1j), "x", "must return one number"),
        (lambda premises, conclusion: (1.0, conclusion), "x", "must return one number"),
        (lambda argument: 1 / 0, "x", "x raised ZeroDivisionError.*line \\d+ of"),
    ],
)
def test_a_mistake_gets_a_message(small, model, name, problem):
    with pytest.raises(InductDBError, match=problem):
        workers.add_model(model, name)
        workers.score(small, "s", name)


def test_vectors_go_by_their_names_and_a_default_may_be_numpys(small):
    def turned(conclusion, /, *, premises, k=np.float64(2)):  # noqa: B008
        return k * conclusion.sum() - premises.sum()

    workers.add_model(turned)
    workers.score(small, "s", "turned:k=3")
    assert scores(small, "s") == [11, 8, None]
    workers.add_model(lambda concepts, target: 3 * target.sum() - concepts.sum(), "unnamed")
    workers.score(small, "s", "unnamed")
    assert scores(small, "s") == [11, 8, None] * 2


def test_a_function_can_be_a_plug_in(small, plugin, cli):
    cli("score", "s", "-m", "shared:gain=2")
    assert scores(small, "s") == [6, 16, None]
    assert workers.list_kinds().set_index("kind")["parameters"]["shared"].endswith("gain")
    assert any(name.endswith("lab_functions.py") for name in build(small, "shared").record.inputs)


@pytest.fixture
def rated(starter):
    store.generate(starter, "similarity", "g", n=30)
    table = store.table(starter, "arguments", "g")
    ratings = np.random.default_rng(0).normal(table["group"] == "high")
    store.import_arguments(starter, table.assign(rating=ratings), "s")
    return starter


@pytest.mark.parametrize("unit", [1e-170, 1e170])
def test_no_figure_depends_on_the_unit_of_scores(rated, unit, tmp_path):
    def figures(unit):
        def mine(premises, conclusion, power=1.0):
            return unit * (1 + premises.sum(axis=0) @ conclusion) ** power

        workers.score(rated, "s", mine)
        store.report(rated, "s", tmp_path / "report.html")
        return [
            *store.evaluate(rated, "s", models=mine).loc[0, ["r", "ci_low"]],
            *store.effects(rated, "s", models=[mine]).iloc[-1][["t", "d", "t_paired"]],
            *store.misses(rated, "s", models=mine)["miss"],
            *workers.fit(rated, "s", mine)["r"],
            *workers.fit(rated, "s", [mine, "overlap"])["r"],
            *workers.leaderboard(rated, [mine])["share"],
        ]

    assert figures(unit) == approx(figures(1), abs=1e-3)


def test_a_fit_says_when_its_models_code_has_changed(rated, caplog):
    cell = "def mine(premises, conclusion, k=1.0): return (1 + premises[0] @ conclusion) ** k"
    scope = run(cell)
    workers.fit(rated, "s", scope["mine"], "tuned")
    workers.score(rated, "s", "tuned")
    assert "Fit it again" not in caplog.text
    run(cell.replace("1 +", "2 +"), scope)
    workers.score(rated, "s", "tuned")
    assert "fitted to other code. Fit it again" in caplog.text


def test_the_documented_one_is_fitted_and_ranked(starter):
    vectors = store.table(starter, "vectors", "starter").set_index("item")
    pairs = np.random.default_rng(0).choice(vectors.index, (2, 30, 2))
    for name, rows in zip(["pilot", "main"], pairs, strict=True):
        rating = [np.exp(-0.8 * np.linalg.norm(vectors.loc[p] - vectors.loc[c])) for p, c in rows]
        store.import_arguments(starter, arguments(*map(" -> ".join, rows), rating=rating), name)
    board = run(blocks("docs/python.md", "python")[1][1], {"db": starter, "workers": workers})[
        "board"
    ]
    leader = board.iloc[0]
    assert (leader["model"], leader["share"]) == ("fitted:fit=tuned", approx(1, abs=1e-3))
