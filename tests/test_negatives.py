"""Negative premises, from a file to a participant's screen and back."""

import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from inductdb import store, workers
from inductdb.store.entities.codec import decode, encode
from inductdb.store.errors import InputError
from inductdb.store.language.arguments import Argument, Arguments
from inductdb.store.language.sentences import Wording, negate

from .helpers import arguments, norms, scores

NAMES = st.lists(
    st.sampled_from(["cow", "knot", "nothing", "forget-me-not", "sea bird"]), max_size=3
).map(tuple)


@pytest.mark.parametrize(
    "text",
    [
        'premises,conclusion\n"robin, not cow, not eel",raven\nrobin,raven',
        "premises,conclusion\nNOT cow; robin; ¬eel,raven\nrobin,raven",
        "premises,conclusion\nrobin but not cow and not eel,raven\nrobin,raven",
        'premises,conclusion\n"robin, not cow; eel (not)",raven\nrobin,raven',
        "premises,conclusion\nrobin not cow; -eel,raven\nrobin,raven",
        "pos premises,Neg premise(s),conclusion\nrobin,not-cow;not(eel),raven\nrobin,,raven",
        "premise 1,premise 2,premise 3,conclusion\nrobin,!cow,not_eel,raven\nrobin,,,raven",
        "premises,negative premises,conclusion\nrobin,cow; not eel,raven\nrobin,none,raven",
        "premises,Negative Premises,conclusion\nrobin,\"['cow', 'eel']\",raven\nrobin,[],raven",
        "premise,neg premise 1,neg premise 2,conclusion\nrobin,cow,eel,raven\nrobin,,NA,raven",
    ],
)
def test_each_way_of_writing_them_gives_the_same_set_and_so_does_its_export(db, file, text):
    store.import_arguments(db, file(text), "s")
    assert db.column("SELECT premises FROM stimuli") == ["robin, not cow, not eel", "robin"]
    store.import_arguments(db, store.table(db, "arguments", "s"), "again")
    assert db.value("SELECT count(*) FROM store.arguments") == 2


def test_the_options_of_a_choice_may_differ_in_them_alone(db):
    own = {
        "argument 1 negative premises": ["cow", "cow"],
        "argument 2 negative premises": ["owl", ""],
    }
    store.import_arguments(db, arguments("robin -> raven", "crow -> raven", **own), "s")
    assert db.column("SELECT premises FROM stimuli ORDER BY position") == [
        "robin, not cow | robin, not owl",
        "crow, not cow | crow",
    ]


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        (arguments("robin -> not raven"), "only a premise"),
        (arguments("robin, not cow -> raven", task="similarity"), "only a premise"),
        (arguments("robin, cow -> raven", negative_premises="TRUE"), "is no name"),
        (arguments("robin, cow -> raven", premise_2_negative="y"), "is no name"),
        (pd.DataFrame({"premise 1": ["crow, not cow"], "conclusion": "owl"}), "several premises"),
    ],
)
def test_what_cannot_be_a_negative_premise_is_refused(db, table, problem):
    with pytest.raises(InputError, match=problem):
        store.import_arguments(db, table, "s")


@given(st.lists(st.tuples(NAMES, NAMES).filter(any), min_size=1, max_size=6))
def test_they_survive_storage_typing_and_joining(rows):
    listed = [Argument(has, "owl", negatives=lacks) for has, lacks in rows]
    assert list(decode(encode(Arguments.of(listed)))) == listed
    assert [Argument.parse(str(argument)) for argument in listed] == listed
    assert list(Arguments.joined([Arguments.of([one]) for one in listed])) == listed


@pytest.mark.parametrize(
    ("property", "many", "one"),
    [
        ("", "do not have property X", "does not have property X"),
        ("is heavy", "are not heavy", "is not heavy"),
        ("can fly", "cannot fly", "cannot fly"),
        ("often carries a virus", "do not often carry a virus", "does not often carry a virus"),
        ("has been seen", "have not been seen", "has not been seen"),
        ("cannot swim", "can swim", "can swim"),
        ("doesn't sleep", "sleep", "sleeps"),
        ("is not safe", "are safe", "is safe"),
        ("never sleeps", "sleep", "sleeps"),
        ("has no gall bladder", "have gall bladder", "has gall bladder"),
    ],
)
def test_a_property_is_denied_in_english(property, many, one):
    assert (negate(property, True), negate(property, False)) == (many, one)


def test_participants_read_them_and_their_answers_must_state_them(starter, tmp_path):
    lines = "robin, not cow, not bird -> raven", "not cow -> raven"
    store.import_arguments(starter, arguments(*lines), "s")
    store.export_experiment(starter, "s", tmp_path / "survey.txt")
    seen = "Robins have property X, but cows and birds do not have property X."
    assert f"{seen} Therefore, ravens have" in (text := (tmp_path / "survey.txt").read_text())
    assert "Cows do not have property X. Therefore" in text
    answer = {"participant": ["p"], "id": 0, "value": 3}
    for wrong in ("robin", "robin, cow, bird", "Robins, cows and birds have property X."):
        with pytest.raises(InputError, match="states another argument"):
            store.import_responses(starter, pd.DataFrame(answer | {"premises": wrong}), "s")
    for right in (seen, "Robins, not cows, not birds"):
        store.import_responses(starter, pd.DataFrame(answer | {"premises": right}), "s")
    store.import_arguments(starter, arguments("robin, cow, bird -> raven"), "positive")
    with pytest.raises(InputError, match="states another argument"):
        store.import_responses(starter, pd.DataFrame(answer | {"premises": seen}), "positive")
    assert Wording().given(Argument.parse("not milk -> tea", "is hot")) == "milk is not hot"


@pytest.mark.parametrize("property", ["cannot swim", "does not fly", "has no legs"])
@pytest.mark.parametrize("premises", ["robin, not cow", "not cow"])
def test_a_sentence_may_deny_a_negative_property(db, premises, property):
    store.import_arguments(db, arguments(f"{premises} -> owl", property=property), "s")

    def answer(stated):
        seen = Wording().given(Argument.parse(f"{stated} -> owl", property))
        table = pd.DataFrame({"participant": ["p"], "id": 0, "value": 3, "premises": seen})
        store.import_responses(db, table, "s")

    with pytest.raises(InputError, match="states another argument"):
        answer(premises.replace("not ", ""))
    bare = {"participant": ["p"], "id": 0, "value": 3, "premises": premises.replace("not ", "")}
    with pytest.raises(InputError, match="states another argument"):
        store.import_responses(db, pd.DataFrame(bare), "s")
    answer(premises)
    assert db.column("SELECT value FROM responses") == [3]


def test_context_multiplies_by_the_chance_of_lacking_the_feature(db):
    store.import_norms(db, norms(a=[1, 1], b=[1, 0], c=[0, 1], d=[0, 1]), "w")
    store.import_arguments(db, arguments("a, not b -> c", "not b -> c", "a, not a -> c"), "s")
    workers.score(db, "s", "context")
    weights = [1.001 / 2.004 * 0.001, 1.001 / 3.004 * 1.001]
    assert scores(db, "s") == [approx(weights[1] / sum(weights)), approx(1.001 / 1.002), None]
    assert "both a positive and a negative" in scores(db, "s", "reason")[2]


def test_a_choice_with_one_is_not_decided_without_it(starter):
    options = {f"conclusion {n}": name for n, name in enumerate(["crow", "cow", "bus"], 1)}
    store.import_arguments(
        starter, pd.DataFrame({"premises": ["robin, not bat", "robin"], **options}), "s"
    )
    workers.score(starter, "s", ["overlap:choice=accumulators", "context:choice=accumulators"])
    query = "SELECT count(score) FROM choices GROUP BY model, position ORDER BY model, position"
    assert starter.column(query) == [3, 3, 0, 3]


def test_judge_turns_to_a_model_that_can_use_one(starter, cli):
    table = pd.read_csv(
        io.StringIO(cli("judge", "robin, not cow -> crow", "--format", "csv").stdout)
    )
    assert table["model"].item() == "bayes:space=starter"
