"""The formulas, against values worked out apart from the code."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pytest import approx

from inductdb import store, workers
from inductdb.store.entities.spaces.kinds import KINDS
from inductdb.store.entities.spaces.space import Space
from inductdb.store.errors import InductDBError
from inductdb.store.language.sentences import Wording, agree
from inductdb.workers.modelling.accumulators import compete

from .helpers import arguments, count, norms, scores

WORLD = norms(a=[1, 1, 0], b=[1, 0, 1], c=[1, 0, 0], d=[0, 1, 0], e=[0, 1, 1], empty=[0, 0, 0])


def judged(db, argument, spec, **options):
    result = workers.judge(db, argument, spec, **options).iloc[0]
    return result["reason"] if pd.isna(result["score"]) else result["score"]


@pytest.fixture
def world(db):
    store.import_norms(db, WORLD, "w")
    return db


@pytest.mark.parametrize(
    ("argument", "spec", "expected"),
    [
        ("a, b -> c", "overlap", 0.816),
        ("a, b -> d", "overlap", 0.408),
        ("a, b -> c", "projection", 2),
        ("a, b -> c", "hybrid", 0.893),
        ("a -> c", "contrast", 0.5),
        ("c -> a", "contrast:alpha=1,beta=0", 1),
    ],
)
def test_worked_examples(world, argument, spec, expected):
    assert judged(world, argument, spec) == approx(expected, abs=5e-4)


@given(
    values=arrays(float, (6, 5), elements=st.integers(1, 4)),
    premises=st.lists(st.integers(0, 5), min_size=1, max_size=6),
    conclusion=st.integers(0, 5),
)
def test_formulas_equal_their_plain_definitions(db, values, premises, conclusion):
    names = list("abcdef")
    store.import_norms(db, norms(**dict(zip(names, values, strict=True))), "w", scale=4)
    kinds = pd.DataFrame({"item": names, "category": list("xxxyyy"), "wider": "z"})
    store.import_categories(db, kinds, "w")
    unit = values / np.linalg.norm(values, axis=1, keepdims=True)
    p, c, x = values[premises].sum(0), values[conclusion], values / 4
    nearest = (unit[premises] @ unit.T).max(axis=0)
    sides = {n // 3 for n in (*premises, conclusion)}
    members = [n for n in range(6) if n // 3 in sides]
    weight = np.prod((x[premises] + 0.001) / (x.sum(0) + 0.006), axis=0)
    expected = {
        "overlap": p @ c / np.linalg.norm(p) / np.linalg.norm(c),
        "projection": p @ c / (c @ c),
        "scm:alpha=0.3": 0.3 * nearest[conclusion] + 0.7 * nearest[members].mean(),
        "context": weight @ x[conclusion] / weight.sum(),
    }
    text = f"{', '.join(names[n] for n in premises)} -> {names[conclusion]}"
    assert workers.judge(db, text, list(expected))["score"].tolist() == approx(
        list(expected.values())
    )


def test_a_category_without_a_row_is_the_mean_of_its_members(world):
    store.import_categories(
        world, pd.DataFrame({"item": ["c", "d", "zz"], "category": "thing"}), "t"
    )
    assert judged(world, "a -> All things", "overlap") == approx(1)
    assert judged(world, "c -> thing", "scm") == approx(0.5)
    assert judged(world, "a -> c", "scm") == "the taxonomy has no item 'a'"


def test_a_category_means_one_thing_in_the_singular_and_the_plural(db):
    store.import_norms(db, norms(robin=[1, 1], crow=[1, 0], bird=[0, 1]), "w")
    store.import_categories(db, pd.DataFrame({"item": ["robin", "crow"], "category": "Birds"}), "t")
    for spec, expected in (("overlap", 0.707), ("scm", 0.854)):
        found = [judged(db, f"robin -> {name}", spec) for name in ("bird", "birds", "all birds")]
        assert found == approx([expected] * 3, abs=1e-3)


def test_what_cannot_be_scored_gets_a_reason(world, caplog):
    store.import_arguments(world, arguments("a -> empty", "emptty -> a", "a, b -> c"), "s")
    assert workers.score(world, "s", "contrast")["unscored"].item() == 3
    assert scores(world, "s", "reason") == [
        "'empty' has no features",
        "the space has no item 'emptty' (did you mean 'empty'?)",
        "contrast compares one premise with the conclusion",
    ]
    assert "emptty" in caplog.text


def test_property_weights_follow_the_worked_example(world, file):
    assert "weights=none" in judged(world, "a -> b", "overlap", property="flies")
    store.import_norms(world, WORLD.set_axis(["flying", "red", "big"], axis=1), "w")
    glove = file("flies 1 0\nflying 2 0\nred 0 1\nbig 0 3\n", "glove.txt")
    workers.import_embedding(world, glove, "glove")
    assert judged(world, "a -> b", "overlap", property="flies") == approx(0.632, abs=5e-4)
    assert judged(world, "a -> e", "overlap", property="flies") == approx(0.316, abs=5e-4)
    sharp = np.exp(10) / (np.exp(10) + 1)
    assert judged(world, "a -> b", "overlap:weights=sharp", property="flies") == approx(sharp)
    assert "none of the property's words" in judged(world, "a -> b", "overlap", property="hums")
    assert count(world, "store.feature_embeddings") == 1


def test_a_model_that_cannot_use_a_property_says_so(world):
    store.import_arguments(world, arguments("a -> b", "a -> c", property=["flies", ""]), "s")
    workers.score(world, "s", "context")
    assert scores(world, "s", "note") == ["the model treats the property as blank", None]


def test_only_missing_predictions_are_computed_and_none_goes_stale(world):
    store.import_arguments(world, arguments("a -> b", "a -> c"), "first")
    store.import_arguments(world, arguments("a -> c", "a -> d", "a -> d"), "second")
    assert workers.score(world, "first", "overlap")["computed"].item() == 2
    assert workers.score(world, "second", "overlap")["computed"].item() == 1
    assert workers.score(world, ["first", "second"], "overlap")["computed"].item() == 0
    assert not store.import_norms(world, WORLD[::-1], "w").changed

    store.import_norms(world, WORLD.assign(**{"feature 2": [1, 1, 0, 0, 1, 0]}), "w")
    assert scores(world, "first") == []
    assert workers.score(world, "first", "overlap")["computed"].item() == 2
    assert scores(world, "first") == approx([0.816, 0.577], abs=1e-3)
    assert count(world, "score_history WHERE stimulus_set = 'first'") == 4
    assert workers.score(world, "first", "overlap:space=w@1")["computed"].item() == 0


def test_an_alias_makes_a_new_version_in_which_the_name_is_found(world):
    store.import_arguments(world, arguments("alphas -> a"), "s")
    workers.score(world, "s", "overlap")
    assert (
        store.import_aliases(
            world, pd.DataFrame({"item": ["a"], "alias": ["Alpha"]}), "w"
        ).entry.version
        == 2
    )
    workers.score(world, "s", "overlap")
    assert scores(world, "s") == [approx(1)]


def test_a_label_is_a_spec_that_names_only_what_is_not_the_default(starter):
    store.import_categories(starter, pd.DataFrame({"item": ["robin"], "category": "x"}), "other")
    specs = ["scm:alpha=.50", "hybrid:k=1, weights=none", "scm:taxonomy=other,alpha=0.25"]
    labels = list(workers.score(starter, "starter", specs)["model"])
    assert labels == [
        "scm:space=starter",
        "hybrid:space=starter,k=1,weights=none",
        "scm:space=starter,alpha=0.25,taxonomy=other",
    ]
    assert workers.score(starter, "starter", labels)["computed"].sum() == 0
    assert len(workers.score(starter, "starter", ["context", "context:gamma=1"])) == 1
    assert workers.score(starter, "starter", "context")["computed"].item() == 0
    store.set_default(starter, "taxonomy", "other")
    assert "scm:space=starter,taxonomy=starter" in scores(starter, "starter", "model")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("overlop", "did you mean 'overlap'"),
        ("scm:alpha=2", "alpha should be less than or equal to 1"),
        ("scm:alfa=1", "no parameter of scm 'alfa'"),
        ("scm:alpha", "kind:key=value"),
        ("overlap:space=nowhere", "no space 'nowhere'"),
        ("overlap:space=starter@9", "The newest is starter@1"),
        ("overlap:values=logit", "only a verifier"),
        ("isc-ci", "train isc-ci"),
    ],
)
def test_a_wrong_spec_says_what_is_wrong(starter, spec, message):
    with pytest.raises(InductDBError, match=message):
        workers.score(starter, "starter", spec)
    assert count(starter, "store.jobs") == 0


def test_two_way_similarity_is_the_mean_of_both_directions(world):
    assert judged(world, "a -> c", "projection:direction=both", similarity=True) == approx(0.75)


def test_explanations_put_the_shared_feature_first(starter):
    parts = workers.judge(starter, "eagle, airplane -> bat", "context", explain=2)
    assert set(parts["feature"]) == {"can fly", "has wings"}


def test_scm_reads_a_table_of_similarities(db):
    pairs = pd.DataFrame({"item 1": list("aab"), "item 2": list("bcc"), "value": [0.8, 0.2, 0.4]})
    store.import_similarities(db, pairs, "rated")
    store.import_categories(db, pd.DataFrame({"item": list("abc"), "category": "x"}), "t")
    assert judged(db, "c -> a", "scm") == approx((0.2 + (0.2 + 0.4 + 1) / 3) / 2)
    with pytest.raises(InductDBError, match="needs features"):
        judged(db, "c -> a", "overlap")


def test_accumulators_equal_a_plain_loop():
    from benchmarks.baselines import plain_accumulators

    logits = np.random.default_rng(1).normal(0, 2, (2, 3, 3))
    assert compete(logits) == approx(
        np.array([plain_accumulators(one) for one in logits]), abs=0.04
    )


@pytest.mark.parametrize(
    ("names", "property", "claim"),
    [
        (["robin", "goose"], "", "robins and geese have property X"),
        (["mouse", "foxes", "sheep"], "has a tail", "mice, foxes and sheep have a tail"),
        (["bird"], "usually flies south.", "all birds usually fly south"),
        (["all furniture"], "are heavy", "all furniture is heavy"),
        (["green tea"], "keep people awake", "green tea keeps people awake"),
        (
            ["bat (animal)", "hippopotamus"],
            "washes its young",
            "bats and hippopotamuses wash their young",
        ),
    ],
)
def test_sentences_agree(names, property, claim):
    assert Wording(categories=frozenset(["bird"])).claim(names, property) == claim


@given(st.sampled_from(["fly", "catch", "have", "are", "can", "use", "pass", "do", "require"]))
def test_a_verb_agrees_from_either_number(verb):
    assert agree(agree(f"{verb} it", many=False), many=True) == f"{verb} it"


def test_scm_takes_a_kind_of_spaces_own_similarities(db, monkeypatch):
    class Points(Space):
        def similarities(self, first, second, second_items):
            return np.exp(-np.linalg.norm(first[:, None] - second, axis=2))

    monkeypatch.setitem(KINDS, "norms", Points)
    store.import_norms(db, norms(a=[1, 0], b=[1, 1]), "points")
    store.import_categories(db, pd.DataFrame({"item": ["a", "b"], "category": "c"}), "t")
    assert workers.judge(db, "a -> b", "scm:alpha=1")["score"].item() == approx(np.exp(-1))
