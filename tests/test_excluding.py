"""`exclude`, on imported answers. `test_studies.py` has a study's flags."""

from itertools import chain, product

import numpy as np
import pandas as pd
import pytest

from inductdb import store
from inductdb.store.errors import InductDBError, InputError

from .helpers import arguments, count

STIMULI = arguments(*(f"a{n} -> b" for n in range(6)), group=["high", "low"] * 3)
WORKER = "5f3a9c1e7b2d4a6c8e0f1b3d"


def answers(people, seed=0):
    table = pd.DataFrame([(who, id) for who in people for id in range(6)], columns=["who", "id"])
    values = np.random.default_rng(seed).integers(1, 10, len(table))
    return table.rename(columns={"who": "participant"}).assign(value=values)


@pytest.fixture
def two_studies(db):
    store.import_arguments(db, STIMULI, "s")
    store.import_responses(db, answers("ab"), "s", factors="study=pilot")
    store.import_responses(db, answers("acd", 1), "s", factors="study=main")
    return db


def test_a_person_stays_out_through_imports_and_versions_until_lifted(two_studies, cli):
    db = two_studies
    assert "stay out: 1." in cli("exclude", "C", "--set", "s").stdout
    store.import_arguments(db, STIMULI.assign(note="new"), "s")
    store.import_responses(db, answers("acd", 1), "s", factors="study=main")
    assert count(db, "responses") == 24
    assert store.exclude(db, "s", "c", lift=True) == 1
    assert count(db, "response_history WHERE excluded") == 0


def test_a_pilot_is_said_to_be_pooled_until_it_is_excluded(two_studies, caplog):
    db = two_studies
    caplog.set_level("INFO", "inductdb")
    assert store.effects(db, "s")["participants"].item() == 5
    assert "s pools the studies main, pilot" in caplog.text
    caplog.clear()
    assert store.exclude(db, "s", factors="Study=Pilot") == 2
    assert store.effects(db, "s")["participants"].item() == 3
    assert "pools" not in caplog.text


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({}, "Say whom"),
        ({"participants": "a"}, "2 people in s have the id"),
        ({"participants": ["b", "z"]}, "no responses from 'z'"),
        ({"factors": "study=mian"}, "no answers with study=mian"),
        ({"factors": ["study=main", "study=pilot"]}, "one level"),
        ({"factors": "study=pilot", "lift": True}, "takes only ids"),
        ({"factors": "session=practice"}, "Say whom"),
        ({"flags": "fast"}, "s has none"),
        ({"participants": "b", "factors": "stduy=pilot"}, "no answers with stduy=pilot"),
        ({"flags": "slow"}, "no flag 'slow'"),
    ],
)
def test_a_mistake_excludes_nobody(two_studies, options, problem):
    with pytest.raises(InductDBError, match=problem):
        store.exclude(two_studies, "s", **options)
    assert count(two_studies, "responses") == 30


def test_a_pilot_comes_back_by_the_pseudonyms_that_are_listed(two_studies, cli):
    cli("exclude", "--set", "s", "--factor", "study=pilot")
    refused = cli("exclude", "--set", "s", "--factor", "study=pilot", "--lift", ok=False)
    assert count(two_studies, "responses") == 18
    cli("exclude", "--set", "s", "--lift", *refused.stderr.rpartition(":")[2].split())
    assert count(two_studies, "responses") == 30


def test_someone_who_came_to_the_pilot_too_keeps_their_other_answers(db):
    store.import_arguments(db, STIMULI, "s")
    store.import_responses(db, answers([WORKER, "b" * 24]), "s", factors="study=pilot")
    assert store.exclude(db, "s", factors="study=pilot") == 2
    later = store.import_responses(db, answers([WORKER, "c" * 24], 1), "s", factors="study=main")
    assert "6 responses are excluded with their people" in str(later)
    store.exclude(db, "s", WORKER, factors="study=main", lift=True)
    assert db.column("SELECT factors ->> 'study' FROM responses") == ["main"] * 12
    store.exclude(db, "s", factors="study=pilot")
    assert count(db, "responses") == 12
    with pytest.raises(InputError, match="Not all the answers"):
        store.remove_participant(db, "s", WORKER, factors="study=pilot")


def test_nobody_is_deleted_against_a_factor(two_studies):
    db = two_studies
    piloted = db.value("SELECT participant FROM responses WHERE factors ->> 'study' = 'pilot'")
    for who, factor in [(piloted, "study=main"), ("c", "stduy=pilot")]:
        with pytest.raises(InputError, match="Not all the answers"):
            store.remove_participant(db, "s", who, factors=factor)
    with pytest.raises(InductDBError, match=r"no answers from p.* with study=main"):
        store.exclude(db, "s", piloted, factors="study=main")
    assert count(db, "responses") == 30


def test_an_import_says_when_it_counts_an_excluded_persons_new_answers(db):
    store.import_arguments(db, STIMULI, "s")
    given = answers("ab").assign(excluded=False)
    store.import_responses(db, given.query("id < 4"), "s")
    store.exclude(db, "s", "a")
    summary = store.import_responses(db, given.query("id >= 4"), "s")
    assert "2 responses of excluded people count" in str(summary)


@pytest.mark.parametrize("was_out", [False, True])
def test_marks_in_a_file_that_spans_two_versions_mean_what_they_do_in_one(db, was_out):
    store.import_arguments(db, STIMULI.assign(id=range(6)).iloc[[0, 1]], "s")
    store.import_arguments(db, STIMULI.assign(id=range(6)).iloc[[0, 2]], "s")
    marks = list(product([True, False, None], repeat=2))  # Of the two rows that one version lacks.
    given = answers(people := range(len(marks)))
    if was_out:
        store.import_responses(db, given.query("id == 0").assign(excluded=True), "s")
    summary = store.import_responses(
        db, given.query("id in (1, 2)").assign(excluded=[*chain(*marks)], value=range(18)), "s"
    )
    stored = db.column("SELECT excluded FROM response_history WHERE id <> '0' ORDER BY value")
    assert stored == [was_out if mark is None else mark for n in people for mark in marks[n]]
    assert ("6 responses of excluded people count" in str(summary)) == was_out
    assert ("people" in str(summary)) == was_out


def test_an_import_says_that_someone_who_returns_is_still_excluded(two_studies):
    store.exclude(db := two_studies, "s", "b")
    store.remove_participant(db, "s", "b", allow_return=True)
    summary = store.import_responses(db, answers("ab"), "s", factors="study=pilot")
    assert "6 responses are excluded with their people" in str(summary)


def test_someone_who_was_removed_is_not_said_to_be_excluded(two_studies):
    store.remove_participant(two_studies, "s", "b", allow_return=True)
    with pytest.raises(InductDBError, match="they were removed"):
        store.exclude(two_studies, "s", "b")


def test_a_lifted_mark_does_not_come_back_with_a_removed_person(db):
    store.import_arguments(db, STIMULI, "s")
    store.import_responses(db, answers([1, 2]).assign(excluded=[True] + [False] * 11), "s")
    for counted in (11, 12):
        store.remove_participant(db, "s", 1, allow_return=True)
        store.import_responses(db, answers([1, 2]), "s")
        assert count(db, "responses") == counted
        store.exclude(db, "s", [1], lift=True)


def test_a_condition_that_was_not_kept_is_not_taken_for_high_and_low(two_studies):
    with pytest.raises(InputError, match="--factor Condition"):
        store.effects(two_studies, "s", by="Condition")


def test_a_bundles_people_do_not_come_again_under_their_own_ids(two_studies, tmp_path):
    store.export_bundle(db := two_studies, "s", tmp_path / "bundle")
    store.import_bundle(db, tmp_path / "bundle", prefix="their-")
    with pytest.raises(InputError, match="would count twice"):
        store.import_responses(db, answers("acde", 1), "their-s")
    assert count(db, "responses") == 60
