"""The terms of `cues`, on a world small enough to work out by hand."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from inductdb import store, workers

from .helpers import norms

WORLD = {  # feathers, flies, hunts, milk, fins, sweet
    "robin": [1, 1, 0, 0, 0, 0],
    "hawk": [1, 1, 1, 0, 0, 0],
    "owl": [1, 1, 1, 0, 0, 0],
    "hen": [1, 0, 0, 0, 0, 0],
    "cow": [0, 0, 0, 1, 0, 0],
    "dog": [0, 0, 1, 1, 0, 0],
    "cod": [0, 0, 0, 0, 1, 0],
    "eel": [0, 0, 1, 0, 1, 0],
    "whale": [0, 0, 0, 1, 1, 0],
    "plum": [0, 0, 0, 0, 0, 1],
    "pear": [0, 0, 0, 0, 0, 1],
    "fruit": [0, 0, 0, 0, 0, 1],
}
KINDS = {"bird": "robin hawk owl hen", "mammal": "cow dog", "fish": "cod eel whale"}


@pytest.fixture(scope="module")
def terms(new_store):
    with new_store() as db:
        store.import_norms(db, norms(**WORLD), "w")
        rows = [(item, kind, "animal") for kind in KINDS for item in KINDS[kind].split()]
        store.import_categories(db, pd.DataFrame(rows, columns=["item", "category", "wider"]), "w")

        def of(argument):
            table = workers.judge(db, argument, "cues:tightening=0.5,membership=0.25", explain=True)
            adds = table.groupby("term")["adds"].first()
            assert adds.sum() == approx(table["score"][0])
            return adds

        yield of


def test_overlap_and_tightening_follow_their_formulas(terms):
    chances = pd.DataFrame(WORLD).T
    values = chances / (chances + 10 * (chances.mean() + 1 / len(WORLD))) + chances / 2
    unit = values.div(np.linalg.norm(values, axis=1), axis=0)
    overlap = unit.loc["hawk"] @ unit.loc["robin"]
    lacked = np.linalg.norm((unit.loc["hawk"] - unit.loc["robin"]).clip(lower=0))
    adds = terms("hawk, owl -> robin")
    assert adds["overlap"] == approx(overlap, abs=1e-6)
    assert adds["tightening"] == approx(-0.5 * 5 * lacked**3 * (1 - overlap), abs=1e-6)
    assert terms("hawk -> robin")["tightening"] == terms("hawk, owl -> bird")["tightening"] == 0
    tight = terms("hawk, owl -> hen")
    assert tight["tightening"] == approx(-0.5 * tight["overlap"])


@pytest.mark.parametrize(
    ("argument", "outsiders", "sample"),
    [
        ("robin -> bird", 0, 0),
        ("robin, hen, robins -> bird", 0, 1),
        ("robin, hen, owl, hawk -> bird", 0, 2 + np.log(2)),
        ("robin, hen, owl, cow -> bird", 1, 1),
        ("robin, cow -> hen", 1, 0),
        ("cod, cow -> hen", 0, 0),
        ("cow, whale -> mammal", 0, 1),  # The taxonomy has it under fish alone, but it gives milk.
        ("robin, cow -> animal", 0, 1 / 3),
        ("plum, pear -> fruit", 0, 1),  # The taxonomy has none of these.
        ("plum, cow -> fruit", 1, -1),
    ],
)
def test_premises_count_by_their_kinds(terms, argument, outsiders, sample):
    adds = terms(argument)
    assert (adds["outsiders"], adds["sample"]) == approx((-0.25 * outsiders, 0.25 * sample))
