"""A file's `excluded` marks, on a set that has several versions.

A version is written as its rows' ids, with a capital for a corrected row. A file is one person's
answers: `a+` is marked true, `a-` false, and `a` has an empty cell.
"""

import pandas as pd
import pytest

from inductdb import store

from .helpers import arguments

MARKS = {"+": True, "-": False, "": None}


def add_versions(db, *versions):
    for rows in versions:
        table = arguments(*(f"item {ord(row)} -> b" for row in rows), id=list(rows.lower()))
        store.import_arguments(db, table, "s")


def respond(db, *files, **options):
    rows = [[("p", one[0], ord(one[0]), MARKS[one[1:]]) for one in file.split()] for file in files]
    tables = [pd.DataFrame(r, columns=["participant", "id", "value", "excluded"]) for r in rows]
    return store.import_responses(db, tables, "s", **options)


def stored(db):
    """As in a file, for each version."""
    return db.column(
        "SELECT string_agg(id || CASE WHEN excluded THEN '+' ELSE '' END, ' ' ORDER BY id)"
        " FROM response_history GROUP BY set_version ORDER BY set_version"
    )


@pytest.mark.parametrize("files", [("a+ b", "a- c"), ("a- b", "a+ c")])
def test_of_two_files_that_disagree_either_excludes(db, files):
    add_versions(db, "ab", "ac")
    respond(db, *files)
    assert stored(db) == ["a+ b", "a+ c"]
    assert not respond(db, *files).changed


def test_an_import_says_when_a_mark_reaches_the_rows_of_other_versions(db):
    add_versions(db, "ab", "cd")
    respond(db, "a b")
    assert "other versions are excluded too" in str(respond(db, "c+ d+"))
    assert stored(db) == ["a+ b+", "c+ d+"]
    assert "other versions count again too" in str(respond(db, "c- d-"))
    assert stored(db) == ["a b", "c d"]


def test_rows_of_another_version_that_the_file_leaves_empty_keep_their_marks(db):
    add_versions(db, "ab", "cd")
    respond(db, "a b")
    assert "other versions" not in str(respond(db, "a b c+ d+"))
    assert stored(db) == ["a b", "c+ d+"]


@pytest.mark.parametrize(("again", "expected"), [("a", ["a+ b", "a+"]), ("a-", ["a b", "a"])])
def test_a_reattached_answer_has_one_mark_and_changes_no_other(db, again, expected):
    add_versions(db, "ab")
    respond(db, "a+ b")
    add_versions(db, "Ac")
    respond(db, again, reattach=True)
    assert stored(db) == expected


def test_marks_from_before_a_removal_hold_when_reattaching(db):
    add_versions(db, "abc")
    respond(db, "a+ b+ c")
    store.remove_participant(db, "s", "p", allow_return=True)
    respond(db, "a c")
    respond(db, "b", reattach=True)
    assert stored(db) == ["a+ b+ c"]


def test_a_mark_from_before_a_removal_stays_lifted(db):
    add_versions(db, "ab")
    respond(db, "a+ b")
    store.remove_participant(db, "s", "p", allow_return=True)
    respond(db, "a b")
    store.exclude(db, "s", "p", lift=True)
    add_versions(db, "Ab")
    respond(db, "a b", reattach=True)
    assert stored(db) == ["a b", "a b"]
