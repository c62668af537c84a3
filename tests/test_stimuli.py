"""Every generated row meets its effect's definition, which is written again here."""

from itertools import combinations, permutations
from statistics import median

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inductdb import store
from inductdb.store.errors import InputError
from inductdb.store.stimuli.pairs import Pairs
from inductdb.store.stimuli.registry import EFFECTS

RANDOM = np.random.default_rng(0)
ITEMS = {
    f"{kind}{n}": kind
    for kind, size in {"a": 24, "b": 15, "c": 8, "d": 9}.items()
    for n in range(size)
}
TYPICALITY = dict(zip(ITEMS, RANDOM.permutation(len(ITEMS)).tolist(), strict=True))
WIDER = {"a": "x", "b": "x", "c": "y", "d": "y"}
NORMS = pd.DataFrame(RANDOM.random((len(ITEMS), 40)) ** 3, list(ITEMS)).round(3).add_prefix("f")
COSINES = (lambda unit: (unit @ unit.T).to_dict())(NORMS.div(np.linalg.norm(NORMS, axis=1), axis=0))
HAS = (NORMS >= 0.5).to_dict("index")


def kin(item):
    return [other for other in ITEMS if ITEMS[other] == ITEMS[item]]


def together(*items):
    return len({ITEMS[item] for item in items}) == 1 and len(set(items)) == len(items)


def apart(*items):
    return len({ITEMS[item] for item in items}) == len(items)


def top_ten(item):
    return sorted(kin(item), key=TYPICALITY.get)[-10:]


def atypical(item):
    return TYPICALITY[item] < median(map(TYPICALITY.get, kin(item)))


def typical(item):
    return item in top_ten(item) and not atypical(item)


def like(a, b, among=None):
    return COSINES[a][b] > median(COSINES[x][y] for x, y in combinations(among or kin(a), 2)) + 1e-7


def diverse(high, low):
    ten = top_ten(high[0])
    return (
        {*high[:2], *low[:2]} <= set(ten)
        and like(*low[:2], ten)
        and not like(*high[:2], ten)
        and high[2] == low[2]
    )


def added(longer, shorter):
    return [longer[0], longer[2]] == shorter


def denied(row):
    word, item = row[1].split()
    assert word == "not"
    return item


def near_negative(row):
    return together(row[0], denied(row), row[2]) and like(denied(row), row[2])


DEFINITIONS = {
    "premise-typicality": lambda h, w, f: (
        typical(h[0]) and atypical(w[0]) and h[1] == w[1] == ITEMS[h[0]] == ITEMS[w[0]]
    ),
    "similarity": lambda h, w, f: h[1] == w[1] and together(*h, w[0]) and like(*h) and not like(*w),
    "diversity-general": lambda h, w, f: diverse(h, w) and h[2] == ITEMS[h[0]],
    "diversity-specific": lambda h, w, f: diverse(h, w) and together(*h) and together(*w),
    "conclusion-specificity": lambda h, w, f: (
        (h[0], h[1], w[1]) == (w[0], ITEMS[h[0]], WIDER[h[1]])
    ),
    "inclusion-fallacy": lambda h, w, f: (
        h == [w[0], ITEMS[w[0]]] and together(*w) and atypical(w[1])
    ),
    "conclusion-typicality": lambda h, w, f: (
        h[0] == w[0] and together(*h, w[1]) and typical(h[1]) and atypical(w[1])
    ),
    "monotonicity-general": lambda h, w, f: (
        added(h, w) and together(*h[:2]) and h[2] == ITEMS[h[0]]
    ),
    "monotonicity-specific": lambda h, w, f: added(h, w) and together(*h),
    "nonmonotonicity-general": lambda h, w, f: (
        added(w, h) and apart(*w[:2]) and h[1] == ITEMS[h[0]]
    ),
    "nonmonotonicity-specific": lambda h, w, f: added(w, h) and apart(*w[:2]) and together(*h),
    "nonmonotonicity-in-category": lambda h, w, f: (
        added(w, h) and together(*w) and like(*w[:2]) and not like(*w[1:])
    ),
    "tightening": lambda h, w, f: (
        h == w[::3]
        and together(*w)
        and all(like(*two) for two in combinations(w[:3], 2))
        and not any(like(premise, w[3]) for premise in w[:3])
    ),
    "negative-near": lambda h, w, f: added(w, h) and near_negative(w),
    "negative-far": lambda h, w, f: added(h, w) and together(*w) and apart(denied(h), h[2]),
    "negative-distance": lambda h, w, f: (
        h[::2] == w[::2] and near_negative(w) and apart(denied(h), h[2])
    ),
    "context-nonmonotonicity": lambda h, w, f: (
        added(w, h) and apart(*h) and [HAS[i][f] for i in w] == [1, 0, 1]
    ),
    "context-categorization": lambda h, w, f: (
        h[:2] == w[:2]
        and apart(*h)
        and together(w[0], w[2])
        and [HAS[i][f] for i in (*h, w[2])] == [1, 1, 1, 0]
    ),
    "induction-asymmetry": lambda h, w, f: (
        h == w[::-1] and together(*h) and typical(h[0]) and atypical(h[1])
    ),
    "similarity-asymmetry": lambda h, w, f: (
        h == w[::-1] and like(*h) and sum(HAS[h[0]].values()) < sum(HAS[h[1]].values())
    ),
    "similarity-context": lambda h, w, f: (
        h[:3] == w[:3] and apart(*h[:3]) and together(h[2], h[3]) and together(w[1], w[3])
    ),
}


@pytest.fixture(scope="module")
def world(new_store):
    with new_store() as db:
        kinds = pd.DataFrame(
            {"item": list(ITEMS), "category": ITEMS.values(), "typicality": TYPICALITY.values()}
        )
        store.import_categories(db, kinds.assign(wider=kinds["category"].map(WIDER)), "world")
        store.import_norms(db, NORMS, "world", scale=1)
        yield db


def generated(db, effect, **options):
    store.generate(db, effect, "made", **options)
    rows = store.sql(db, "SELECT * FROM stimuli ORDER BY position")
    premises = rows["premises"].str.split(" | ", regex=False).str[0].str.split(", ")
    return rows.assign(items=premises + rows["conclusion"].str.split(" | ", regex=False))


@pytest.mark.parametrize("effect", EFFECTS)
@settings(max_examples=8)
@given(seed=st.integers(0, 2**32))
def test_every_row_meets_the_definition_and_none_repeats(world, effect, seed):
    rows = generated(world, effect, seed=seed)
    assert len(rows) > (40 if effect in DEFINITIONS else 0)
    defined = DEFINITIONS.get(effect, lambda high, low, feature: high != low)
    assert not rows["items"].map(tuple).duplicated().any()
    for high, low in zip(rows[::2].itertuples(), rows[1::2].itertuples(), strict=True):
        assert (high.condition, low.condition, high.pair) == ("high", "low", low.pair)
        assert defined(high.items, low.items, high.covariates.get("feature")), (
            high,
            low,
        )


def test_a_set_is_repeatable_balanced_and_keeps_its_recipe(world):
    rows = generated(world, "similarity", n=80, seed=3, categories=["A", "cs"], property="sings")
    assert rows["covariates"].str["category"].value_counts().to_dict() == {"a": 40, "c": 40}
    assert set(rows["property"]) == {"sings"}
    again = store.generate(
        world, "similarity", "made", n=80, seed=3, categories=["a", "c"], property="sings"
    )
    assert not again.changed
    assert again.entry.details["recipe"]["space"] == "world@1"


def test_asking_for_too_many_says_how_many_there_are(world):
    most = 2 * sum(together(*pair) for pair in permutations(ITEMS, 2))
    with pytest.raises(InputError, match=f"can give {most:,} rows"):
        store.generate(world, "monotonicity-specific", "made", n=10**6)
    assert len(generated(world, "monotonicity-specific", n=most)) == most


@pytest.mark.parametrize("effect", EFFECTS)
def test_a_world_of_one_item_gets_a_message(db, effect):
    store.import_categories(db, pd.DataFrame({"item": ["a0"], "category": "a"}), "tiny")
    store.import_norms(db, NORMS, "tiny")
    with pytest.raises(InputError, match="can give 0 rows"):
        store.generate(db, effect, "made")


def test_no_argument_has_an_item_together_with_a_kind_of_it(db):
    items = ["snake", "pythons", "guitar", "bass guitar", "frog"]
    store.import_categories(db, pd.DataFrame({"item": items, "category": "thing"}), "t")
    for effect in ("monotonicity-specific", "monotonicity-general"):
        rows = generated(db, effect)["items"].map(set)
        assert not any({"snake", "pythons"} <= r or {"guitar", "bass guitar"} <= r for r in rows)


def test_a_category_can_be_given_its_wording(starter, tmp_path):
    forms = pd.DataFrame({"item": ["instrument"], "display": "musical instrument"})
    store.import_aliases(starter, forms, "starter")
    store.generate(starter, "premise-typicality", "s", categories="instrument")
    store.export_experiment(starter, "s", tmp_path / "survey.txt")
    assert "all musical instruments have" in (tmp_path / "survey.txt").read_text()


def test_a_category_without_pairs_costs_the_others_no_covariate():
    some = Pairs.of([[0], [1]], [[1], [0]], size=(np.array([2]), np.array([3])))
    for parts in permutations([some, Pairs.none(high=2, low=2)]):
        assert Pairs.joined(parts).covariates == some.covariates
