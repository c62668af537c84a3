"""Arguments and choices, each stored once for the whole lab."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sqlalchemy import Table, func, select, table

from inductdb.store.db.bulk import copy_frame, read_numbers
from inductdb.store.db.database import Database
from inductdb.store.db.ranges import Ranges, as_ranges, within
from inductdb.store.db.schema import (
    ARGUMENT_FIELDS,
    ARGUMENT_KEY,
    ARGUMENTS,
    CHOICE_LISTS,
)
from inductdb.store.entities.codec import ALL_LINES, EACH_NAME, decode_lines
from inductdb.store.language.arguments import Arguments

Ids = NDArray[np.int64]
INCOMING = table("incoming")


def intern_arguments(db: Database, texts: pd.DataFrame) -> Ids:
    """The id of each encoded argument, after storing those that are new."""
    return _intern(db, ARGUMENTS, texts[ARGUMENT_FIELDS], "key", ARGUMENT_KEY)


def intern_choices(db: Database, options: Iterable[Iterable[int]]) -> Ids:
    """The id of each list of argument ids, after storing those that are new."""
    lists = ["{" + ",".join(map(str, ids)) + "}" for ids in options]
    return _intern(db, CHOICE_LISTS, pd.DataFrame({"arguments": lists}), "arguments", "arguments")


def _intern(db: Database, into: Table, rows: pd.DataFrame, unique: str, key: str) -> Ids:
    """`unique` is the table's indexed column, and `key` the SQL that gives a row's value of it."""
    if rows.empty:
        return np.empty(0, np.int64)
    codes = rows.groupby(list(rows.columns), sort=False).ngroup().to_numpy()
    distinct = rows.iloc[np.unique(codes, return_index=True)[1]]
    ids = np.zeros(len(distinct), np.int64)
    # One writer at a time: ids stay consecutive, and overlapping imports cannot deadlock.
    db.lock("arguments")
    if last := db.value(select(func.max(into.c.id))):
        columns = ", ".join(rows.columns)
        db.execute(f"CREATE TEMP TABLE incoming AS SELECT id, {columns} FROM {into} LIMIT 0")
        copy_frame(db, INCOMING, distinct.assign(id=np.arange(len(distinct))))
        known = read_numbers(
            db,
            {"place": np.int64, "id": np.int64},
            f"""
            SELECT place, id
            FROM (SELECT id AS place, {key} AS wanted FROM incoming ORDER BY wanted) sorted,
                LATERAL (SELECT id FROM {into} WHERE {unique} = wanted OFFSET 0) stored
            """,
        )
        db.execute("DROP TABLE incoming")
        ids[known["place"]] = known["id"]
    new = ids == 0
    ids[new] = (last or 0) + 1 + np.arange(new.sum())
    copy_frame(db, into, distinct[new].assign(id=ids[new]))
    return np.asarray(ids[codes])


def arguments_within(db: Database, ids: Ranges) -> tuple[pd.Index, Arguments]:
    """The ids and their arguments, fetched as two long values: far cheaper than a row for each."""
    query = (
        f"SELECT string_agg(int8send(id), '') AS ids, {ALL_LINES} FROM {within('%s', ARGUMENTS)}"
    )
    numbers, lines = db.execute(query, [ids], binary=True).fetchall()[0]
    return pd.Index(np.frombuffer(numbers or b"", ">i8").astype(np.int64)), decode_lines(lines)


def read_arguments(db: Database, ids: ArrayLike) -> Arguments:
    """The argument of each id, in that order."""
    found, arguments = arguments_within(db, as_ranges(ids))
    return arguments.take(found.get_indexer(ids))


def choices_within(db: Database, ids: Ranges) -> tuple[pd.MultiIndex, Arguments]:
    """Each option of these choices as its choice's id and its number, and the arguments."""
    lists = db.rows(f"SELECT * FROM {within('%s', CHOICE_LISTS)}", [ids])
    places = [(row.id, n) for row in lists for n in range(1, len(row.arguments) + 1)]
    options = [argument_id for row in lists for argument_id in row.arguments]
    return pd.MultiIndex.from_tuples(places), read_arguments(db, options)


def names_in(db: Database, work: str, ids: Ranges) -> list[str]:
    """The distinct names in some arguments, or with `work="choices"`, in some choices."""
    if work == "choices":
        options = f"SELECT unnest(arguments) FROM {within('%s', CHOICE_LISTS)}"
        ids = as_ranges(db.column(options, [ids]))
    return db.column(f"SELECT DISTINCT {EACH_NAME} FROM {within('%s', ARGUMENTS)}", [ids])
