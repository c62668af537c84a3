"""Answers, exclusions and imported scores stay on the argument that was shown, in any version."""

import re
from contextlib import nullcontext

import pandas as pd
import pytest

from inductdb import store
from inductdb.store.errors import InputError

from .helpers import arguments, count, norms

SIX = arguments(*(f"robin -> {name}" for name in "uvwxyz"), id=list("abcdef"))


def answers(people="pq", ids="abcdef", **columns):
    rows = [(who, id, ord(id)) for who in people for id in ids]
    return pd.DataFrame(rows, columns=["participant", "id", "value"]).assign(**columns)


def included(db):
    """The number of included answers in each version."""
    query = "SELECT count(*) FILTER (WHERE NOT excluded) FROM response_history"
    return db.column(f"{query} GROUP BY set_version ORDER BY set_version")


@pytest.fixture
def study(db):
    store.import_arguments(db, SIX, "study")
    return db


def test_an_exclusion_and_imported_scores_outlast_a_shorter_version(study):
    store.import_responses(study, answers(), "study")
    store.import_predictions(study, SIX.assign(gpt=range(6)), "study")
    store.import_arguments(study, SIX[:4], "study")
    store.import_responses(study, answers("p", "abcd", excluded=True), "study")
    store.import_arguments(study, SIX, "study")
    assert included(study) == [6, 4, 6]
    assert study.column("SELECT score FROM scores ORDER BY position") == list(range(6))

    store.import_arguments(study, SIX[:4], "study")
    store.import_responses(study, answers("p", "abcd", excluded=False), "study")
    assert included(study) == [12, 8, 12, 8]


def test_an_excluded_participants_later_answers_are_excluded_too(study):
    store.import_responses(study, answers("p", "ab", excluded=True), "study")
    store.import_responses(study, answers("q", "ab", excluded=[True, False]), "study")
    store.import_responses(study, answers(), "study")
    assert included(study) == [5]


def test_only_a_false_lifts_an_exclusion(study):
    for marks, left in [(["x", ""], 1), ([None, "1.0"], 0), (["0.0", "NA"], 1)]:
        store.import_responses(study, answers(ids="a", excluded=marks), "study")
        assert included(study) == [left]


@pytest.mark.parametrize("order", [1, -1])
def test_of_two_files_either_can_exclude(study, order):
    files = [answers(excluded=True), answers(excluded=False)]
    store.import_responses(study, files[::order], "study")
    assert included(study) == [0]


def test_answers_that_do_not_say_what_was_shown_need_the_version(starter):
    for seed in (1, 2):
        store.generate(starter, "similarity", "study", n=4, seed=seed)
    plain = pd.DataFrame({"participant": "p", "id": range(4), "value": 50})
    with pytest.raises(InputError, match=r"-> \w+ in study@1, but .* in study@2.*study@VERSION"):
        store.import_responses(starter, plain, "study")
    store.import_responses(starter, plain, "study@1")
    assert starter.column("SELECT set_version FROM response_history") == [1] * 4


def test_a_qualtrics_export_finds_the_version_that_was_shown(starter, tmp_path, file):
    store.generate(starter, "similarity", "study", n=2, seed=1)
    store.export_experiment(starter, "study", survey := tmp_path / "survey.txt")
    store.generate(starter, "similarity", "study", n=2, seed=2)
    ((field, mark),) = re.findall(r"\[\[ED:(\w+):(\w+)\]\]", survey.read_text())
    export = file(f"ResponseId,0,1,{field}\nResponse ID,Q,Q,{field}\nR_1,9,2,{mark}\n")
    assert "study@1" in str(store.import_responses(starter, export, "study"))
    assert starter.column("SELECT set_version FROM response_history") == [1, 1]
    store.generate(starter, "similarity", "other", n=2, seed=3)
    with pytest.raises(InputError, match="not those of any version"):
        store.import_responses(starter, export, "other")


def test_a_response_file_that_states_its_arguments_finds_them(study):
    store.import_arguments(study, SIX.assign(id=list("fedcba")), "study")
    store.import_arguments(study, SIX[4:], "study")
    stated = answers("p", "ab", premises="Robins", conclusion=["Us", "v"])
    assert store.import_responses(study, stated, "study").entry.version == 1
    with pytest.raises(InputError, match="another argument"):
        store.import_responses(study, stated.assign(participant="q", conclusion="w"), "study")
    sentences = stated.assign(participant="q", conclusion=["So Zs have it.", "So Ys have it."])
    assert store.import_responses(study, sentences, "study").entry.version == 2


@pytest.mark.parametrize(
    ("stated", "accepted"),
    [
        ({"premises": "Robins, geese and bats have hollow bones."}, True),
        ({"premises": "goose.png; robin.png; bat.png", "conclusion": "All birds"}, True),
        ({"premises": 3, "property": "have hollow bones"}, True),
        ({"premises": r"Robins fly.\nGeese fly.\nBats fly.", "conclusion": "bird1.jpg"}, True),
        ({"premises": "Redbreasts, geese and bats have hollow bones."}, True),
        (
            {
                "premise 1": "robin",
                "premise 2": "goose",
                "premise 3": "bat",
                "premise 4": "undefined",
            },
            True,
        ),
        ({"premises": "Robins, geese, bats and cows have hollow bones."}, False),
        ({"premises": "Cows, robins, geese and bats have hollow bones."}, False),
        ({"property": "have sesamoid bones"}, False),
        ({"property": "do not have hollow bones"}, False),
        ({"premises": "dog", "conclusion": "cat"}, False),
        ({"premises": "robin; goose; bat; dog"}, False),
        ({"premises": "Robins and geese have hollow bones."}, False),
        ({"conclusion": "Therefore, cows have hollow bones."}, False),
        ({"property": "lay eggs"}, False),
    ],
)
def test_what_a_response_file_states_must_mention_the_argument(db, stated, accepted):
    lines = "robin, goose, bat (animal) -> bird", "cow -> horse"
    rows = arguments(*lines, id=["a", "b"], property="has hollow bones")
    shown = pd.DataFrame({"item": ["robin"], "display": "redbreast"})
    store.import_norms(db, norms(robin=[1]), "w", aliases=shown)
    store.import_arguments(db, rows, "s")
    with nullcontext() if accepted else pytest.raises(InputError, match="another argument"):
        store.import_responses(db, answers("p", "a", **stated), "s")
    assert count(db, "responses") == accepted


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize(
    ("name", "reattach", "expected"),
    [("study", False, [12, 8]), ("study@2", False, [4, 8]), ("study", True, [4, 8])],
)
def test_answers_to_rows_that_only_an_old_version_has_are_never_dropped(
    study, wide, name, reattach, expected
):
    store.import_arguments(study, SIX[:4], "study")
    table = (
        answers().pivot(index="participant", columns="id", values="value") if wide else answers()
    )
    store.import_responses(study, table, name, reattach=reattach)
    assert included(study) == expected


def test_a_growing_export_may_span_versions_that_each_lack_a_row(study):
    store.import_responses(study, answers("p"), "study")
    store.import_arguments(study, SIX.assign(id=list("abcdeg")), "study")
    both = pd.concat([answers("p"), answers("q", "abcdeg")])
    export = both.pivot(index="participant", columns="id", values="value")
    assert store.import_responses(study, export, "study").stored["responses"] == 6
    assert included(study) == [6, 11]


def test_an_experiments_own_file_lifts_no_exclusion(study):
    saved = answers(rt=500, excluded=False)
    store.import_responses(study, saved, "study")
    store.import_responses(study, answers("p", excluded=True), "study")
    again = store.import_responses(study, saved, "study")
    assert not again.changed and "--exclude" in str(again)
    lifted = store.import_responses(study, saved, "study", exclude="excluded")
    assert "6 responses are no longer excluded" in str(lifted)


def test_an_answer_that_is_reattached_stays_excluded(study):
    store.import_responses(study, answers(ids="ab", excluded=[True, None, None, None]), "study")
    store.import_arguments(study, SIX.assign(premises="robins"), "study")
    store.import_responses(study, answers(ids="ab"), "study", reattach=True)
    assert included(study) == [3, 3]
    store.import_responses(study, answers("q", "b", excluded=True), "study@1")
    assert included(study) == [2, 2]


def test_a_participant_who_returns_has_the_same_repeats_excluded(study):
    twice = answers("pp", "ab", excluded=[False, False, True, True])
    store.import_responses(study, twice, "study")
    store.remove_participant(study, "study", "p", allow_return=True)
    store.import_responses(study, twice.drop(columns="excluded"), "study")
    assert study.column("SELECT repeat FROM responses") == [0, 0]


@pytest.mark.parametrize("barred_first", [False, True])
def test_a_participant_who_returns_is_excluded_as_before(study, login, barred_first):
    owner = login("member")
    store.import_arguments(owner, SIX, "own")
    store.import_responses(owner, answers("pqr", "ab", excluded=[1, 1, 1, 0, 0, 0]), "own")
    for who in "pqr":
        for allow_return in [False, True] if barred_first else [True]:
            store.remove_participant(owner, "own", who, allow_return=allow_return)
    store.import_responses(owner, answers("pqr", "abc"), "own")
    assert sorted(study.column("SELECT id FROM responses")) == list("abbcc")


def test_predictions_add_to_a_models_earlier_ones_and_an_empty_cell_takes_one_away(study):
    store.import_predictions(study, pd.DataFrame({"id": list("abc"), "m": [1, 2, 3]}), "study")
    store.import_arguments(study, SIX[::-1], "study")
    store.import_predictions(study, pd.DataFrame({"id": ["f"], "m": [6]}), "study")
    more = pd.DataFrame({"id": list("bcd"), "m": [None, 30, 4]})
    assert "keeps 1 scores" in str(store.import_predictions(study, more, "study@1"))
    assert dict(study.rows("SELECT id, score FROM scores")) == {"a": 1, "c": 30, "d": 4, "f": 6}
    store.import_predictions(study, pd.DataFrame({"id": ["f"], "m": [None]}), "study")
    assert count(study, "scores") == 3


def test_the_order_of_stated_premises_tells_versions_apart(db):
    for premises in ("cat, ant", "ant, cat"):
        store.import_arguments(db, arguments(f"{premises} -> dog", id="a"), "study")
    stated = answers("p", "a", premises="cat; ant", conclusion="dog")
    assert store.import_responses(db, stated, "study").entry.version == 1


def test_data_for_an_old_version_reaches_the_same_rows_of_later_ones_once(study):
    store.import_arguments(study, SIX[3:], "study")
    store.import_responses(study, answers("p", "d", excluded=True), "study")
    store.import_responses(study, answers(ids="ad"), "study@1")
    assert (included(study), count(study, "response_history")) == ([2, 1], 6)
    with pytest.raises(InputError, match="another answer"):
        store.import_responses(study, answers("q", "d", value=0), "study")
    store.import_predictions(study, pd.DataFrame({"id": ["a", "d"], "gpt": [1, 2]}), "study@1")
    assert study.rows("SELECT id, score FROM scores") == [("d", 2)]


def test_an_exclusion_reaches_answers_to_rows_that_have_changed(study):
    store.import_responses(study, answers(), "study")
    store.import_arguments(study, SIX.assign(premises="crow"), "study")
    store.import_responses(study, answers("p", excluded=True), "study")
    assert included(study) == [6]


@pytest.mark.parametrize(
    "wrong",
    [
        {"conclusion": list("vuwxyz")},
        {"premises": "robin; crow"},
        {"premises": "unheard of"},
        {"property": "flies"},
    ],
)
def test_predictions_whose_arguments_contradict_their_ids_are_refused(study, wrong):
    with pytest.raises(InputError, match=r"row 1.*this id is robin -> u"):
        store.import_predictions(study, SIX.assign(gpt=1, **wrong), "study")
    assert store.import_predictions(study, SIX.assign(gpt=1, premises="Robins"), "study").changed


def test_predictions_are_checked_option_by_option(db):
    choice = pd.DataFrame({"premises": ["a"], "conclusion 1": "b", "conclusion 2": "c"})
    store.import_arguments(db, choice, "s")
    scores = pd.DataFrame({"id": 0, "option": [1, 2], "conclusion": ["c", "b"], "gpt": [1, 0]})
    with pytest.raises(InputError, match="another argument"):
        store.import_predictions(db, scores, "s")
    assert store.import_predictions(db, scores.assign(option=[2, 1]), "s").changed


def test_predictions_that_cannot_tell_two_properties_apart_are_refused(db):
    store.import_arguments(db, arguments("a -> b", "a -> b", property=["flies", "swims"]), "s")
    with pytest.raises(InputError, match="several properties"):
        store.import_predictions(db, arguments("a -> b", "a -> b", gpt=[1, 2]), "s")


@pytest.mark.parametrize(
    ("votes", "message"),
    [
        ({"votes 1": 5, "votes 2": -1}, "'-1' is not a count"),
        ({"votes 1": 0.75, "votes 2": 0.25}, "is not a count"),
        ({"votes 1": 5, "votes 2": 1, "votes 3": 4}, "no such option"),
        ({"votes 1": 5, "votes 2": 1, "votes 4": 4}, "no such option"),
        ({"votes 1": 5}, "no column 'votes 2'"),
        ({"votes 2": 5, "votes 3": 0}, "no column 'votes 1'"),
        ({"votes 1": 5, "votes 2": None}, "count is missing"),
    ],
)
def test_votes_are_a_count_for_each_option(db, votes, message):
    choice = {"premises": ["a"], "conclusion 1": "b", "conclusion 2": "c"}
    with pytest.raises(InputError, match=message):
        store.import_arguments(db, pd.DataFrame(choice | votes), "s")


@pytest.mark.parametrize("option", ["trials", "checks", "save_to"])
def test_a_qualtrics_file_refuses_what_it_cannot_hold(study, tmp_path, option):
    with pytest.raises(InputError, match=f"--{option.replace('_', '-')}"):
        store.export_experiment(study, "study", tmp_path / "survey.txt", **{option: 3})
