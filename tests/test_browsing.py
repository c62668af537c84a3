"""Searching the store, and reading a set a piece at a time."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inductdb import store, workers
from inductdb.store.browse import rows
from inductdb.store.db import bulk

from .helpers import arguments

LINES = ["Robins -> ostriches", "goose, robin -> ostrich", "elephant -> beetle", "ant -> bee"]


@pytest.fixture
def small(starter):
    table = arguments(
        *LINES, "bat (animal) -> all mice", rating=[3, 1, None, 2, 2], site=list("xyxyz")
    )
    store.import_arguments(starter, table.assign(id=[10, 9, 8, 100, 7]), "s")
    return starter


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("robin -> ostrich", "10 9"),
        ("Robins, geese \u2192", "9"),
        ("ant -> bee", "100"),
        ("-> mouse", "7"),
        ("bat (animal)", "7"),
        ("bee", "8 100"),
        ("y, rob", "9"),
        ("ostrich -> robin", ""),
        (".*", ""),
    ],
)
def test_a_search_knows_plurals_and_sides(small, text, ids):
    assert list(store.set_rows(small, "s", search=text)["id"]) == ids.split()


def test_a_search_says_where_things_are(small):
    found = store.search(small, "robin -> ostrich")
    assert found[["name", "found_in"]].to_numpy().tolist() == [
        ["robins -> ostriches", "s@1"],
        ["goose, robin -> ostrich", "s@1"],
    ]
    workers.score(small, "s", "overlap")
    assert list(store.search(small, "START")["kind"]) == ["space", "taxonomy", "set", "model"]
    assert store.search(small, "robins").iloc[0].dropna().tolist() == ["item", "robin", "starter"]


def test_any_text_can_be_searched_for(small):
    @given(st.text(st.sampled_from("\\%_'\"()[]{}*+?|^$.,;->= ab\u00e9\u9ce5\n"), max_size=12))
    def check(text):
        assert len(store.search(small, text).columns) == 5

    check()


def test_rows_are_sorted_and_paged_and_exported_in_that_order(small, tmp_path, monkeypatch):
    def ids(**options):
        return " ".join(store.set_rows(small, "s", **options)["id"])

    assert ids(start=3) == "100 7" and ids(sort="id") == "7 8 9 10 100"
    assert (
        ids(sort="human") == "9 100 7 10 8"
        and ids(sort="human", descending=True, count=2) == "10 100"
    )
    assert store.set_rows(small, "s", search="ostrich", count=1).attrs["total"] == 2
    store.import_predictions(small, pd.DataFrame({"id": [7, 9, 100], "m": [0.5, 0.25, 1]}), "s")
    monkeypatch.setattr(rows, "CHUNK_ROWS", 2)
    out = tmp_path / "rows.csv"
    assert store.export_set_rows(small, "s", out, sort="imported:m") == 5
    saved = pd.read_csv(out).fillna({"imported:m": -1})
    assert saved[["id", "imported:m"]].to_numpy().tolist() == [
        [9, 0.25],
        [7, 0.5],
        [100, 1],
        [10, -1],
        [8, -1],
    ]


def test_a_choice_keeps_its_options_together(starter):
    store.generate(starter, "similarity-context", "c", n=6)
    workers.score(starter, "c", "overlap")
    table = store.set_rows(starter, "c", sort="overlap:space=starter", descending=True)
    tops = table.groupby("id", sort=False)["overlap:space=starter"].max()
    assert list(table["option"]) == [1, 2, 3] * 6
    assert tops.is_monotonic_decreasing and len(tops) == table.attrs["total"]


def test_an_export_has_just_the_scores_of_the_views(starter, monkeypatch):
    monkeypatch.setattr(bulk, "CHUNK_ROWS", 4)
    store.generate(starter, "similarity-context", "choices", n=4)
    table = arguments("robin -> crow", "robin -> yeti", "cow -> crow", "robin -> crow", "a -> b")
    store.import_arguments(starter, table.assign(property=["", "", "hums", "", ""]), "s")
    workers.score(starter, "starter", "context")  # It shares a few arguments with the others.
    workers.score(starter, ["s", "choices"], ["scm", "overlap:choice=accumulators"])
    store.import_predictions(starter, pd.DataFrame({"id": [4, 1], "m": [0.5, 2]}), "s")
    columns = "stimulus_set model position option score reason note fingerprint".split()
    query = "SELECT *, NULL::int AS option FROM scores"
    viewed = pd.concat([store.sql(starter, query), store.sql(starter, "TABLE choices")])
    viewed, exported = (
        one[columns].sort_values(columns[:4], ignore_index=True).astype({"option": "Int64"})
        for one in (viewed, store.table(starter, "predictions"))
    )
    pd.testing.assert_frame_equal(exported, viewed)
    assert exported[["reason", "note", "option"]].count().min() > 0
