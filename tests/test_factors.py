"""Factors and scales, and who is who when ids start again."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inductdb import store
from inductdb.store.errors import InductDBError, InputError

from .helpers import arguments, count

IDS = list("abcd")
LEFT = {1: [9, 8, 2, 1], 2: [8, 7, 3, 2]}
RIGHT = {1: [3, 4, 5, 6], 2: [4, 3, 6, 5]}


def long(people, **columns):
    rows = [(who, *pair) for who, own in people.items() for pair in zip(IDS, own, strict=False)]
    return pd.DataFrame(rows, columns=["participant", "id", "value"]).assign(**columns)


def both(name):
    return pd.concat([long(LEFT, **{name: "left"}), long(RIGHT, **{name: "right"})])


def sizes(db):
    return count(db, "participants"), count(db, "response_history")


def means(db, name):
    query = "SELECT factors ->> %s, avg(value) FROM responses WHERE id = 'a' GROUP BY 1"
    return dict(db.rows(query, [name]))


@pytest.fixture
def study(db):
    store.import_arguments(db, arguments(*(f"a -> {id}" for id in IDS), id=IDS), "s")
    return db


@pytest.mark.parametrize("name", ["arm", "story"])
def test_ids_that_start_again_are_other_people(study, name):
    with pytest.raises(InputError, match=f"--factor '{name}'"):
        store.import_responses(study, both(name), "s")
    summary = store.import_responses(study, both(name), "s", factors=name)
    assert f"Factor {name}, between people: left, right" in str(summary)
    assert (sizes(study), means(study, name)) == ((4, 16), {"left": 8.5, "right": 3.5})
    assert count(study, f"participants WHERE factors ->> '{name}' = 'left'") == 2
    for again in (both(name)[::-1], long(RIGHT, **{name.upper(): "Right"})):
        assert not store.import_responses(study, again, "s", factors=name).changed
    with pytest.raises(InputError, match=f"Several people .* {name}"):
        store.import_responses(study, long({1: [5] * 4}), "s")
    assert not store.import_responses(study, store.table(study, "responses", "s"), "s").changed


def test_arms_with_stimuli_of_their_own_are_not_merged_either(study):
    table = both("arm").query("(arm == 'left') == (id < 'c')")
    with pytest.raises(InputError, match="'arm'"):
        store.import_responses(study, table, "s")
    store.import_responses(study, table, "s", factors="arm")
    assert sizes(study) == (4, 8)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (both("session"), {"factors": "session"}),
        (both("story"), {"factors": "story", "within": "story"}),
        (both("story").assign(trial=range(16)), {"factors": "story"}),
        (
            both("story").replace({"participant": {1: "5f3a9c0e77b1d2a4", 2: "60aa19c2f7d3e8b1"}}),
            {"factors": "story"},
        ),
    ],
)
def test_one_person_can_have_several_levels(study, table, options):
    for part in (table[8:], table, table[:8]):
        store.import_responses(study, part, "s", **options)
    assert (sizes(study), means(study, options["factors"])) == (
        (2, 16),
        {"left": 8.5, "right": 3.5},
    )
    assert study.column("SELECT DISTINCT factors FROM participants") == [{}]


def test_studies_are_told_apart_and_a_wrong_label_doubles_nobody(study):
    store.import_responses(study, long(LEFT), "s", factors="study=one")
    store.import_responses(study, long(RIGHT), "s", factors={"study": "tow"})
    with pytest.raises(InputError, match="--relabel"):
        store.import_responses(study, long(RIGHT), "s", factors="study=two")
    store.import_responses(study, long(RIGHT), "s", factors="study=two", relabel=True)
    assert (sizes(study), means(study, "study")) == ((4, 16), {"one": 8.5, "two": 3.5})
    assert count(study, "store.cells") == 2
    store.import_responses(study, long(RIGHT), "s", factors="study=3", between="study")
    assert sizes(study) == (6, 24)


def test_a_factor_reaches_answers_that_were_stored_without_it(study):
    store.import_responses(study, long(RIGHT, excluded=[True] * 4 + [None] * 4), "s")
    store.import_arguments(study, arguments(*(f"a -> {id}" for id in "abcde"), id=[*"abcde"]), "s")
    store.import_responses(study, both("arm").assign(rt=500), "s@1", factors="arm")
    assert count(study, "response_history WHERE rt = 500 AND factors ? 'arm'") == 32
    query = "SELECT factors ->> 'arm', answers FROM participants WHERE excluded AND reason > ''"
    assert study.rows(query) == [("right", 4)]


def test_a_second_study_is_not_taken_for_an_unlabelled_first(study):
    store.import_responses(study, long(LEFT), "s")
    store.import_responses(study, long(RIGHT), "s", factors="study=2")
    assert means(study, "study") == {None: 8.5, "2": 3.5}


def test_one_of_two_namesakes_is_removed_with_their_levels_and_stays_out(study):
    table = both("arm").assign(age=[20] * 12 + [87] * 4)
    store.import_responses(study, table, "s", factors=["arm", "age"])
    with pytest.raises(InductDBError, match="2 people"):
        store.remove_participant(study, "s", "2")
    assert store.remove_participant(study, "s", "2", factors="arm=Right") == 4
    store.import_responses(study, table, "s", factors=["arm", "age"])
    assert (sizes(study), means(study, "arm")) == ((3, 12), {"left": 8.5, "right": 3})
    assert count(study, "store.cells WHERE factors ->> 'age' = '87'") == 0
    assert count(study, "store.namesakes WHERE levels::text ~ 'right|\"87\"'") == 0
    store.remove(study, "set", "s")
    assert count(study, "store.cells") == count(study, "store.namesakes") == 0


def test_someone_who_withdrew_does_not_come_back_under_a_factor(study):
    store.import_responses(study, long(LEFT), "s")
    store.remove_participant(study, "s", "1")
    store.import_responses(study, long(LEFT, arm="left"), "s", factors="arm")
    assert means(study, "arm") == {"left": 8}


@pytest.mark.parametrize("name", ["participant", "IPAddress", "contact"])
def test_what_identifies_a_person_is_no_factor(study, name):
    with pytest.raises(InputError, match="identif"):
        store.import_responses(
            study, long(LEFT, IPAddress="x", contact="a@example.org"), "s", factors=name
        )


def test_a_level_that_is_written_once_holds_for_the_person(study):
    store.import_responses(
        study, long(LEFT, story=["x", *[None] * 3, "y", *[None] * 3]), "s", factors="story"
    )
    assert count(study, "responses WHERE factors ->> 'story' = 'y'") == 4


def test_files_can_be_told_apart_by_name(study, file):
    files = [
        file(long(p).to_csv(index=False), n) for p, n in ((LEFT, "may.csv"), (RIGHT, "june.csv"))
    ]
    store.import_responses(study, files, "s", factors="file")
    assert means(study, "file") == {"may": 8.5, "june": 3.5}


def test_two_scales_are_never_averaged_raw(study):
    short, wide = long(LEFT), long({3: [50, 40, 30, 20]})
    with pytest.raises(InputError, match="two scales"):
        store.import_responses(study, [short, wide], "s")
    store.import_responses(study, short, "s")
    for options in ({}, {"scale": (0, 100)}):
        with pytest.raises(InputError, match="--scale"):
            store.import_responses(study, wide, "s", **options)
    store.import_responses(study, short, "s", scale=(1, 9))
    assert study.value("SELECT human FROM stimuli WHERE id = 'a'") == 8.5
    with pytest.raises(InputError, match="--scale"):
        store.import_responses(study, wide, "s")
    store.import_responses(study, wide, "s", scale=(0, 100))
    assert study.value("SELECT human FROM stimuli WHERE id = 'a'") == (100 + 87.5 + 50) / 3
    query = "SELECT value, rescaled FROM responses WHERE id = 'a' ORDER BY 1"
    assert study.rows(query) == [(8, 87.5), (9, 100), (50, 50)]
    with pytest.raises(InputError, match="--relabel"):
        store.import_responses(study, short, "s", scale=(0, 10))


def test_a_slightly_longer_scale_is_noticed_among_many_people(study):
    store.import_responses(study, long({n: [7, 5, 2, 1] for n in range(10)}), "s")
    with pytest.raises(InputError, match="from 1 to 7, and The table from 1 to 9"):
        store.import_responses(study, long({n: [9, 5, 2, 1] for n in range(10, 20)}), "s")


people = st.lists(st.lists(st.integers(1, 3), min_size=4, max_size=4), min_size=1, max_size=3)


@given(
    left=people,
    right=people,
    steps=st.lists(st.sampled_from("lrb"), max_size=3),
    seed=st.integers(0, 9),
)
def test_any_order_of_files_and_rows_stores_each_answer_once(study, left, right, steps, seed):
    parts = {"l": long(dict(enumerate(left)), arm="l"), "r": long(dict(enumerate(right)), arm="r")}
    parts["b"] = pd.concat(parts.values())
    with study.transaction(rollback=True):
        for step in (*steps, "b"):
            table = parts[step].sample(frac=1, random_state=seed)
            store.import_responses(study, table, "s", factors="arm", between="arm")
        assert count(study, "participants") == len(left) + len(right)
        stored = study.rows("SELECT id, value, factors ->> 'arm' FROM responses")
        assert sorted(stored) == sorted(parts["b"][["id", "value", "arm"]].itertuples(index=False))
