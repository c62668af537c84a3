"""Kemp and Tenenbaum's model, against plain sampling."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from inductdb import store, workers

from .helpers import arguments, norms, scores

ITEMS, KINDS = list("abcdef"), {"kind": "abc", "sort": "def"}
LINES = [
    *(f"{p}, {q} -> {c}" for p, q, c in permutations("abde", 3)),
    *(f"{p}, not {q} -> {c}" for p, q, c in permutations("abde", 3)),
    *("a -> kind", "a, b, d -> kind", "a, not d -> kind", "a, not b -> kind", "a -> a"),
    *("kind -> d", "a, not sort -> b", "not a -> b", "a, b, not d, not e -> c"),
]


def brute_force(similarity, sampling="weak", noise=0.1, threshold=0.0):
    covariance = (1 - noise) * similarity + noise * np.eye(len(ITEMS))
    draws = np.random.default_rng(1).multivariate_normal(np.zeros(len(ITEMS)), covariance, 10**6)
    worlds = pd.DataFrame(draws > threshold, columns=ITEMS).value_counts().reset_index()
    size = worlds[ITEMS].sum(axis=1).clip(lower=1)

    def holds(claim):
        members = worlds[list(KINDS.get(name := claim.removeprefix("not "), name))]
        return members.all(axis=1) if claim == name else ~members.any(axis=1)

    for line in LINES:
        *premises, conclusion = line.replace(" -> ", ", ").split(", ")
        picked = sum(not premise.startswith("not ") for premise in premises)
        weight = worlds["count"] * np.prod([holds(premise) for premise in premises], axis=0)
        weight = weight / size**picked if sampling == "strong" else weight
        yield weight[holds(conclusion)].sum() / weight.sum()


@pytest.fixture
def vectors(db):
    rows = [(item, kind) for kind, members in KINDS.items() for item in members]
    store.import_categories(db, pd.DataFrame(rows, columns=["item", "category"]), "w")
    store.import_arguments(db, arguments(*LINES), "s")
    values = np.random.default_rng(0).random((6, 12)).round(2) ** 3
    values[:3, :3] += 1
    return values / np.linalg.norm(values, axis=1, keepdims=True)


@pytest.mark.parametrize(
    "options", [{}, {"sampling": "strong"}, {"sampling": "strong", "noise": 0.3, "threshold": 0.5}]
)
def test_it_agrees_with_brute_force(db, vectors, options):
    store.import_norms(db, norms(**dict(zip(ITEMS, vectors, strict=True))), "w")
    workers.score(db, "s", "bayes:" + ",".join(f"{key}={value}" for key, value in options.items()))
    assert scores(db, "s") == approx(list(brute_force(vectors @ vectors.T, **options)), abs=0.01)


def test_it_reads_a_table_of_similarities_if_that_is_whole(db, vectors):
    table = pd.DataFrame(7 * vectors @ vectors.T, ITEMS, ITEMS).round(4).rename_axis("item")
    store.import_similarities(db, table, "w")
    workers.score(db, "s", "bayes")
    assert scores(db, "s") == approx(list(brute_force(vectors @ vectors.T)), abs=0.01)
    table.iloc[0, 1] = table.iloc[1, 0] = np.nan
    store.import_similarities(db, table, "w")
    assert "every pair" in workers.judge(db, "a -> c", "bayes")["reason"].item()


def test_a_near_negative_premise_weakens_more_than_a_far_one(starter):
    store.generate(starter, "negative-distance", "s", n=60)
    workers.score(starter, "s", ["bayes", "bayes:sampling=strong", "context"])
    assert list(store.effects(starter, "s")["verdict_paired"]) == 3 * ["shown"]


def test_premises_that_no_draw_fits_get_a_reason(db):
    store.import_norms(db, norms(a=[1, 0], b=[1, 0], c=[0, 1]), "w")
    assert "too unlikely" in workers.judge(db, "a, not b -> c", "bayes:noise=0")["reason"].item()
