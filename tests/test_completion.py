"""Completed norms: the regression against a plain one, and the space that it makes."""

import logging

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from inductdb import store, workers
from inductdb.store.arrays import unit_rows
from inductdb.store.datasets.starter import import_starter
from inductdb.store.entities.spaces.completion import chances_from, evidence
from inductdb.store.entities.spaces.kinds import open_space
from inductdb.store.errors import InductDBError, InputError
from inductdb.store.language.names import Vocabulary
from inductdb.workers.backends.completion import fit
from inductdb.workers.backends.neural.lessons import Norms

from .helpers import MINILM, arguments, count, norms, save, scores, settled, tiny_classifier

pytestmark = pytest.mark.xdist_group("completion")


@pytest.fixture(scope="module")
def trained(new_store):
    with new_store() as db:
        import_starter(db)
        workers.train_completion(db, encoder=MINILM)
        db.close()
        yield db.name


@pytest.fixture
def completed(trained, new_store, monkeypatch):
    with new_store(trained) as db:
        monkeypatch.setenv("INDUCTDB_URL", db.url)
        yield db


def world(seed, items=30):
    random = np.random.default_rng(seed)
    embedded = unit_rows(random.normal(size=(items + 5, 6)).astype(np.float32))
    chances = (embedded[:items] @ random.normal(size=(6, 9)) > 0.3).astype(np.float32)
    return [f"w{n:02}" for n in range(items)], embedded[:items], embedded[items:], chances


def regress(known, chances, new):
    kernel = np.exp(1.5 * (known @ known.T - 1.0)) + 0.1 * np.eye(len(known))
    mean = chances.mean(axis=0)
    return np.exp(1.5 * (new @ known.T - 1.0)) @ np.linalg.solve(kernel, chances - mean) + mean


@given(st.integers(0, 1000))
def test_a_vector_follows_the_manuals_formula(seed):
    words, known, new, chances = world(seed)
    vectors = fit(
        words, known, [Norms(words, list("abcdefghi"), chances, True)]
    ).completion.vectors(new)
    usual = chances.mean(axis=0) + 1 / 30
    p, taught = (
        x / (x + 10 * usual) + x / 2 for x in (regress(known, chances, new).clip(0, 1), chances)
    )
    assert vectors[:, :9] == approx(p / np.sqrt((taught**2).sum(axis=1).mean()), abs=1e-4)
    distance = 1 - (new @ known.T).max(axis=1)
    assert np.linalg.norm(vectors[:, 9:], axis=1) == approx(0.15 + 2 * distance, abs=1e-5)


@given(st.integers(0, 1000))
def test_the_variance_explained_is_that_of_fitting_without_each_word(seed):
    words, known, _, chances = world(seed)
    centred, errors = chances - chances.mean(axis=0), 0
    kernel = np.exp(1.5 * (known @ known.T - 1.0)) + 0.1 * np.eye(30)
    for n in range(30):
        rest = np.arange(30) != n
        guess = kernel[n, rest] @ np.linalg.solve(kernel[rest][:, rest], centred[rest])
        errors += ((guess - centred[n]) ** 2).sum()
    (explained,) = fit(words, known, [Norms(words, list("abcdefghi"), chances, True)]).explained
    assert explained == approx(1 - errors / (centred**2).sum(), abs=1e-3)


def test_a_feature_in_two_norms_is_one_feature():
    words, known, new, chances = world(0)
    one = Norms(words, list("abcdefghi"), chances, True)
    turned = Norms(words[::-1], list("ihgfedcba"), chances[::-1, ::-1], True)
    alone, twice = fit(words, known, [one]), fit(words, known, [one, turned])
    assert twice.features == alone.features
    assert twice.completion.vectors(new) == approx(alone.completion.vectors(new), abs=1e-4)


@given(st.floats(0, 1), st.floats(1e-4, 1.3))
def test_a_chance_can_be_read_back_from_its_evidence(chance, usual):
    chance, usual = np.float32([chance]), np.float32([usual])
    assert chances_from(evidence(chance, usual), usual) == approx(chance, abs=2e-4)


def test_new_words_are_judged_and_explained(completed, cli):
    near, far = (
        workers.judge(completed, f"crow, robin -> {item}")["score"].item()
        for item in ("pigeon", "pliers")
    )
    assert near > far + 0.1
    explained = workers.judge(completed, "finch -> pigeon", property="can glide", explain=30)
    assert "has feathers" in list(explained["feature"])
    shown = workers.show(completed, "finch", space="completion", top=20).set_index("name")
    assert 0.5 < shown["value"]["has feathers"] <= 1


def test_every_vector_model_reads_it_and_none_drifts_as_it_grows(completed):
    store.import_arguments(completed, arguments("robin -> crow", "robin -> bird"), "s")
    kinds = ("context", "contrast", "focus", "hybrid", "overlap", "projection", "scm")
    specs = [f"{kind}:space=completion" for kind in kinds]
    assert workers.score(completed, "s", specs)["unscored"].sum() == 0
    workers.judge(completed, "zeppelin -> quark", "overlap:space=completion")
    again = workers.judge(completed, "robin -> crow", specs)["score"]
    assert list(again) == approx(scores(completed, "s")[::2])


def test_a_known_words_chances_are_near_its_norms(completed):
    space, taught = open_space(completed, "completion"), open_space(completed, "starter")
    workers.judge(completed, "robin -> crow", "overlap:space=completion")
    truth = taught.probabilities(taught.values(["robin"]))[0]
    values = space.values(["robin"])
    assert space.probabilities(values)[0, : len(truth)] == approx(truth, abs=0.25)
    assert (space.present(values)[0, : len(truth)][truth == 1] == 1).all()


def test_a_word_far_from_the_norms_is_named(completed, caplog):
    store.import_arguments(completed, arguments("robin, sparrows -> quantitative easing"), "s")
    for _ in range(2):  # Also once its score is stored.
        caplog.clear()
        workers.score(completed, "s", "overlap:space=completion")
        assert "are guesses: quantitative easing." in caplog.text
    caplog.clear()
    workers.judge(completed, "robin -> crow", "overlap:space=completion")
    assert not [record for record in caplog.records if record.levelno > logging.INFO]


def test_a_sense_changes_a_words_vector(completed):
    bird, machine = (
        workers.judge(completed, f"crane ({sense}) -> robin")["score"].item()
        for sense in ("bird", "construction machine")
    )
    assert bird > machine + 0.05
    store.import_aliases(
        completed, pd.DataFrame({"item": ["crane (bird)"], "alias": "crane"}), "completion"
    )
    assert workers.judge(completed, "crane -> robin")["score"].item() == approx(bird)


def test_a_word_without_norms_gets_the_command_that_scores_it(starter, completed, caplog):
    workers.judge(starter, "espresso -> robin")
    assert "`inductdb train completion`" in caplog.text
    store.import_arguments(completed, arguments("espresso -> robin"), "s")
    workers.score(completed, "s", "overlap")
    assert "overlap:space=completion" in caplog.text
    with pytest.raises(InductDBError, match="inductdb train completion"):
        workers.show(starter, "espresso")


def test_a_worker_trains_for_a_member_and_computes_each_vector_once(
    starter, login, spawn, tmp_path, file, caplog
):
    workers.import_embedding(starter, file("a 1 0\n", "glove.txt"), "glove")
    senses = norms(**{"bat (animal)": [1, 0], "bat (club)": [0, 1], "owl": [1, 1]})
    store.import_norms(starter, senses, "senses")
    store.import_norms(starter, norms(a=[-1], b=[1]), "signed")
    member, folder = login("member"), save(tmp_path / "tiny", *tiny_classifier())
    spawn("worker", INDUCTDB_URL=login("worker").url, INDUCTDB_HOME=str(tmp_path / "elsewhere"))
    workers.train_completion(member, "c", encoder=folder, queue=True)
    assert settled(member) == ["done"]
    assert open_space(member, "c").entry.details["recipe"]["norms"] == ["senses@1", "starter@1"]
    workers.join(member, ["c", "senses"], "closed")
    for n in range(2):
        store.import_arguments(member, arguments(f"word{n}, word{n + 1} -> Bats"), f"s{n}")
        workers.score(member, f"s{n}", "overlap:space=c", queue=True)
    assert set(settled(member)) == {"done"}
    computed = starter.column("SELECT unnest(items) FROM store.batches")
    assert sorted(computed) == [
        "bat",
        "bat (animal)",
        "bat (club)",
        "owl",
        "word0",
        "word1",
        "word2",
    ]
    assert count(starter, "scores WHERE score IS NOT NULL") == 2
    assert "bat (animal) or bat (club)" in caplog.text


def test_what_cannot_be_learnt_from_is_refused(db):
    with pytest.raises(InductDBError, match="import dataset leuven"):
        workers.train_completion(db)
    store.import_norms(db, norms(a=[1], b=[0]), "two")
    store.import_norms(db, norms(a=[1], b=[1], c=[1]), "same")
    store.import_norms(db, norms(a=[-1], b=[1], c=[1]), "signed")
    for name, problem in [
        ("two", "has 2 items"),
        ("same", "same features"),
        ("signed", "negative"),
    ]:
        with pytest.raises(InductDBError, match=problem):
            workers.train_completion(db, norms=name)
    with pytest.raises(InputError, match="another name"):
        workers.train_completion(db, "two")


@pytest.mark.parametrize(
    ("typed", "known"),
    [("james", None), ("rates", None), ("rats", "rat"), ("foxes", "fox"), ("potatoes", "potato"),
     ("finches", "finch"), ("buses", "bus"), ("dishes", "dish")],
)  # fmt: skip
def test_only_a_real_plural_becomes_a_known_word(typed, known):
    words = ["jam", "rat", "fox", "potato", "finch", "bus", "dish"]
    assert Vocabulary(words).get(typed) == known
    assert Vocabulary(words, open_ended=True).get(typed) == (known or typed)


def test_a_network_learns_the_taxonomy_whatever_has_been_scored(completed):
    workers.judge(completed, "democracy -> anger")
    network = workers.train_isc_ci(completed, "n", space="completion", networks=1, episodes=1)
    assert network.details["items"] == open_space(completed, "starter").items()
