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


@pytest.mark.parametrize(
    ("name", "correction", "people"),
    [("story", {"within": "story"}, 2), ("block", {"between": "block"}, 4)],
)
def test_correcting_who_is_who_moves_answers_and_doubles_none(study, name, correction, people):
    answers = both(name)
    marked = answers.assign(excluded=(answers["value"] == 6).map({True: "true", False: ""}))
    store.import_responses(study, marked, "s", factors=name)
    assert sizes(study) == (6 - people, 16)
    assert store.import_responses(study, answers, "s", factors=name, **correction).changed
    assert sizes(study) == (people, 16)
    assert (count(study, "responses"), means(study, name)) == (14, {"left": 8.5, "right": 3.5})
    assert not store.import_responses(study, answers, "s", factors=name, **correction).changed
    which = [f"{name}=right"] * (people == 4)
    assert store.remove_participant(study, "s", "1", factors=which) == 16 / people


@pytest.mark.parametrize("correction", [{"relabel": True}, {"between": "story"}])
def test_people_who_were_taken_for_one_can_be_parted(study, correction):
    store.import_responses(study, both("story").drop(columns="story"), "s")
    store.import_responses(study, both("story"), "s", factors="story", **correction)
    assert (sizes(study), means(study, "story")) == ((4, 16), {"left": 8.5, "right": 3.5})


def test_a_stray_repeat_hides_no_arm(study):
    answers = pd.concat([both("story"), long({1: [7]}, story="right")])
    with pytest.raises(InputError, match="under more than one 'story'"):
        store.import_responses(study, answers, "s")


def test_ids_that_come_again_with_other_stimuli_need_a_word(study):
    answers = both("story").query("(story == 'left') == (id < 'c')")
    with pytest.raises(InputError, match="--between 'story'"):
        store.import_responses(study, answers, "s", factors="story")
    store.import_responses(study, answers, "s", factors="story", between="story")
    assert sizes(study) == (4, 8)


def test_people_without_a_level_are_not_those_with_one(study):
    answers = both("region").replace({"right": "NA"})
    summary = store.import_responses(study, answers, "s", factors="region")
    assert sizes(study) == (4, 16)
    assert "8 answers have no level" in str(summary)


def test_a_platforms_ids_are_no_factor_under_any_name(study):
    answers = long(LEFT).assign(code=lambda t: t["participant"].map("{:024x}".format))
    with pytest.raises(InputError, match="identifies people"):
        store.import_responses(study, answers, "s", factors="code")
    store.import_responses(study, answers.assign(code="a" * 24), "s", factors="code")


def test_a_person_with_a_unique_id_is_removed_with_their_level_named(study):
    store.import_responses(study, long({10**8: [2, 1]}, story="x"), "s", factors="story")
    assert store.remove_participant(study, "s", "100000000", factors="story=x") == 2


def test_jspsychs_buttons_count_from_the_low_end_of_the_scale(study):
    answers = long({1: [0, 3, 6, 2]}, trial_type="survey-likert", rt=[900, "timeout", 800, 700])
    store.import_responses(study, answers.rename(columns={"value": "response"}), "s", scale=(1, 7))
    stored = study.rows("SELECT value, rt FROM responses ORDER BY id")
    assert stored == [(1, 900), (4, None), (7, 800), (3, 700)]


def test_practice_on_a_real_stimulus_is_not_taken_for_a_repeat(study, file):
    log = file("participant,id,prac.response,slider.response\n1,a,9,\n1,a,,2\n1,b,,3\n")
    with pytest.raises(InputError, match=r"several of prac\.response, slider"):
        store.import_responses(study, log, "s")
    store.import_responses(study, log, "s", value="slider.response")
    assert study.column("SELECT value FROM responses ORDER BY id") == [2, 3]


def test_a_label_may_have_a_comma(study):
    labels = 'No,"Well, maybe",Yes'
    store.import_responses(study, long({1: ["Yes", "Well, maybe"]}), "s", options=labels)
    assert study.column("SELECT value FROM responses ORDER BY id") == [3, 2]
