import zipfile

import pandas as pd
import pytest

from inductdb import store
from inductdb.store.errors import InputError

from .helpers import arguments, count, wait_for

CHOICES = "id,premises,conclusion 1,conclusion 2,conclusion 3\nc2,a,b,c,\nc3,a,b,c,d\n"


def long(*rows, **columns):
    return pd.DataFrame(rows, columns=["participant", "id", "value"]).assign(**columns)


def humans(db, view="stimuli", order="position"):
    return db.column(f"SELECT human FROM {view} ORDER BY {order}")


@pytest.fixture
def study(db):
    store.import_arguments(db, arguments("a -> b", "a -> c", id=["a1", "a2"]), "study")
    return db


@pytest.mark.parametrize(
    ("names", "means"),
    [
        (["qualtrics.csv"], [80, 80, 50]),
        (["jspsych_1.json", "jspsych_2.json"], [75, 90, 50]),
        (["psychopy.csv"], [80, None, 60]),
    ],
)
def test_the_tools_exports_give_their_means_and_leave_nothing_personal(
    db, shared, tmp_path, names, means
):
    store.import_arguments(db, shared / "samples/arguments.csv", "study")
    store.import_responses(db, [shared / "samples" / name for name in names], "study")
    assert humans(db) == means
    store.backup(db, tmp_path / "dump")
    with zipfile.ZipFile(tmp_path / "dump") as dump:
        everything = b"".join(map(dump.read, dump.namelist()))
    assert b"sparrow" in everything
    for personal in (
        b"sampleid",
        b"R_sample",
        b"r_sample",
        b"192.0.2",
        b"example.org",
        b"fun, but",
    ):
        assert personal not in everything


def test_a_longer_export_adds_only_what_is_new(study):
    store.import_responses(study, long(("x", "a1", 10)), "study")
    longer = long(("X", "a1", 10), ("x", "a1", 30), ("y", "a2", 50))
    summary = store.import_responses(study, longer, "study")
    assert (summary.stored["responses"], summary.left_out["responses that are stored already"]) == (
        2,
        1,
    )
    assert not store.import_responses(study, [longer, longer], "study").changed
    assert humans(study) == [20, 50]


def test_a_changed_answer_is_refused_and_stores_nothing(study):
    store.import_responses(study, long(("x", "a1", 10)), "study")
    with pytest.raises(InputError, match="'x' already has another answer to 'a1'"):
        store.import_responses(study, long(("y", "a2", 5), ("x", "a1", 11)), "study")
    assert count(study, "responses") == 1


def test_exclusions_can_change_later_and_a_plain_export_leaves_them(study):
    rows = ("x", "a1", 10), ("y", "a1", 90)
    store.import_responses(study, long(*rows), "study")
    store.import_responses(study, long(*rows, excluded=[False, True]), "study")
    store.import_responses(study, long(*rows), "study")
    assert humans(study) == [10, None]
    assert sorted(store.table(study, "responses", "study")["excluded"]) == [False, True]


def test_pseudonyms_differ_between_sets(study):
    store.import_arguments(study, arguments("a -> b", id="a1"), "other")
    for name in ("study", "other"):
        store.import_responses(study, long(("x", "a1", 10)), name)
    assert len(set(study.column("SELECT participant FROM responses"))) == 2


def test_responses_and_imported_scores_follow_rows_that_stay_the_same(study):
    store.import_responses(study, long(("x", "a1", 10), ("x", "a2", 20)), "study")
    store.import_predictions(study, pd.DataFrame({"id": ["a1", "a2"], "mine": [1, 2]}), "study")
    summary = store.import_arguments(study, arguments("a -> d", "a -> b", id=["a2", "a1"]), "study")
    assert "1 responses whose row changed" in str(summary)
    assert study.rows("SELECT id, human, model, score FROM scores") == [
        ("a1", 10, "imported:mine", 1)
    ]
    store.import_arguments(study, arguments("a -> b", "a -> c", id=["a1", "a2"]), "study")
    assert humans(study) == [10, 20]
    store.import_predictions(study, pd.DataFrame({"id": ["a1", "a2"], "mine": [1, 2]}), "study")
    assert count(study, "scores") == 2


def test_choices_take_numbers_letters_codes_and_graded_scales(db, file):
    store.import_arguments(db, file(CHOICES), "study")
    store.import_responses(db, long(("p", "c2", "2"), ("p", "c3", "C")), "study")
    store.import_responses(db, long(("q", "c2", "f")), "study", options=["f", "j"])
    store.import_responses(
        db, long(("r", "c2", 6), ("s", "c2", 7), ("t", "c2", 4)), "study", graded=(1, 7)
    )
    buttons = long(("u", "c3", 0), trial_type="html-button-response").rename(
        columns={"value": "response"}
    )
    store.import_responses(db, buttons, "study")
    assert humans(db, "options", "position, option") == [0.25, 0.75, 0.5, 0, 0.5]
    for wrong in (0, 3):
        with pytest.raises(InputError, match="not an option"):
            store.import_responses(db, long(("v", "c2", wrong)), "study")


def test_a_set_of_choices_with_votes_exports_as_it_imports(db, file, tmp_path):
    votes = "premises,conclusion 1,conclusion 2,votes 1,votes 2\na,b,c,30,10\n"
    store.import_arguments(db, file(votes), "first")
    store.export(db, "arguments", "first", tmp_path / "out.csv")
    store.import_arguments(db, tmp_path / "out.csv", "second")
    assert db.rows(
        "SELECT conclusion, human, human_n FROM options ORDER BY stimulus_set, option"
    ) == 2 * [
        ("b", 0.75, 40),
        ("c", 0.25, 40),
    ]


def test_a_bad_last_row_names_itself_and_stores_nothing(study, file):
    with pytest.raises(InputError, match=r"file\.csv, row 3, column 'id'.*no id 'a9'"):
        store.import_responses(study, file("participant,id,value\nx,a1,1\nx,a9,2\n"), "study")
    assert count(study, "responses") == 0


def test_a_dry_run_reports_and_stores_nothing(study):
    summary = store.import_responses(
        study, long(("x", "a1", 1), ("x", "a2", None)), "study", dry_run=True
    )
    assert str(summary).startswith("Would store set study@1: 1 responses")
    assert "1 empty answers" in str(summary)
    assert count(study, "responses") == count(study, "store.pseudonym_keys") == 0


def test_an_import_killed_halfway_leaves_nothing(db, file, spawn):
    blocker = db.open_connection()
    blocker.execute("LOCK store.set_rows")  # The last table that the import writes.
    process = spawn("import", "arguments", file("premises,conclusion\na,b\n"), "--name", "killed")
    wait_for(lambda: db.value("SELECT count(*) FROM pg_locks WHERE NOT granted"))
    process.kill()
    process.wait()
    blocker.close()
    store.import_arguments(db, arguments("c -> d"), "next")
    assert db.column("SELECT conclusion FROM store.arguments") == ["d"]
    assert db.column("SELECT name FROM store.entries") == ["next"]


def test_a_removed_participant_stays_out_of_later_imports(study):
    rows = long(("x", "a1", 10), ("y", "a1", 30))
    store.import_responses(study, rows, "study")
    assert store.remove_participant(study, "study", "x") == 1
    store.import_responses(study, rows, "study")
    assert humans(study) == [30, None]
    store.remove_participant(study, "study", study.value("SELECT participant FROM responses"))
    assert count(study, "response_history") == 0


def test_imported_scores_belong_to_rows_even_when_an_argument_repeats(db):
    store.import_arguments(db, arguments("a -> b", "c -> d", "a -> b"), "study")
    store.import_predictions(db, arguments("A -> B", "a -> b", GPT=[1, 2]), "study")
    store.import_predictions(db, arguments("a -> b", "a -> b", GPT=[3, 4]), "study")
    assert db.rows("SELECT position, score, imported FROM scores ORDER BY 1") == [
        (0, 3, True),
        (2, 4, True),
    ]
    assert count(db, "score_history") == 4


def test_old_answers_never_land_on_a_changed_row_unasked(study):
    answers = long(("x", "a1", 10), ("x", "a2", 20))
    store.import_responses(study, answers, "study")
    store.import_arguments(study, arguments("a -> b", "a -> z", id=["a1", "a2"]), "study")
    assert "1 responses to rows that have changed" in str(
        store.import_responses(study, answers, "study")
    )
    assert humans(study) == [10, None]
    store.import_responses(study, answers, "study", reattach=True)
    assert humans(study) == [10, 20]


def test_exported_responses_import_as_the_same_people(study):
    store.import_responses(study, long(("x", "a1", 10), ("x", "a1", 12), ("y", "a2", 20)), "study")
    assert not store.import_responses(
        study, store.table(study, "responses", "study"), "study"
    ).changed


def test_a_wide_table_takes_any_slider_suffix_and_no_row_of_means(study, file):
    store.import_responses(study, file("subject,a1_4,A2\n1,5,6\nMean,5,6\n"), "study")
    assert study.column("SELECT value FROM responses ORDER BY 1") == [5, 6]
    with pytest.raises(InputError, match="a1_1, a1_2"):
        store.import_responses(study, file("subject,a1_1,a1_2\n2,5,6\n"), "study")
