"""Arguments and choices, each stored once for the whole lab.

In a table an argument is four texts. A folded name holds no tab, so tabs separate the premises,
and a blank property is the empty text.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray
from psycopg.types.multirange import Int8Multirange
from psycopg.types.range import Int8Range

from inductdb.store.db.bulk import copy_frame, read_numbers
from inductdb.store.db.database import Database

FIELDS = ["task", "premises", "conclusion", "property"]
TASKS = ("induction", "similarity")
ARGUMENT_LINE = " || E'\\n' || ".join(FIELDS)
ARGUMENT_KEY = f"md5({ARGUMENT_LINE})::uuid"
Ids = NDArray[np.int64]


def as_ranges(ids: ArrayLike) -> Int8Multirange:
    """Ids as runs. New arguments get consecutive ids, so a million of them are one run."""
    distinct = np.sort(pd.unique(np.asarray(ids, np.int64)))
    starts = distinct[np.diff(distinct, prepend=-2) != 1]
    ends = distinct[np.diff(distinct, append=-1) != 1] + 1
    return Int8Multirange(map(Int8Range, starts.tolist(), ends.tolist()))


def intern_arguments(db: Database, arguments: pd.DataFrame) -> Ids:
    """The id of each row's argument, after storing those that are new."""
    return _intern(db, "arguments", arguments[FIELDS], "key", ARGUMENT_KEY)


def intern_choices(db: Database, options: Iterable[Iterable[int]]) -> Ids:
    """The id of each list of argument ids, after storing those that are new."""
    lists = ["{" + ",".join(map(str, ids)) + "}" for ids in options]
    return _intern(db, "choice_lists", pd.DataFrame({"arguments": lists}), "arguments", "arguments")


def _intern(db: Database, table: str, rows: pd.DataFrame, unique: str, key: str) -> Ids:
    if rows.empty:
        return np.empty(0, np.int64)
    codes = rows.groupby(list(rows.columns), sort=False).ngroup().to_numpy()
    distinct = rows.iloc[np.unique(codes, return_index=True)[1]]
    ids = np.zeros(len(distinct), np.int64)
    # One writer at a time: ids stay consecutive, and overlapping imports cannot deadlock.
    db.lock("arguments")
    if last := db.value(f"SELECT max(id) FROM store.{table}"):
        columns = ", ".join(rows.columns)
        db.execute(f"CREATE TEMP TABLE s AS SELECT id, {columns} FROM store.{table} LIMIT 0")
        copy_frame(db, "s", distinct.assign(id=np.arange(len(distinct))))
        known = read_numbers(
            db,
            {"place": np.int64, "id": np.int64},
            f"SELECT place, id FROM (SELECT id AS place, {key} AS wanted FROM s ORDER BY wanted) s,"
            f" LATERAL (SELECT id FROM store.{table} WHERE {unique} = wanted OFFSET 0) t",
        )
        db.execute("DROP TABLE s")
        ids[known["place"]] = known["id"]
    new = ids == 0
    ids[new] = (last or 0) + 1 + np.arange(new.sum())
    copy_frame(db, f"store.{table}", distinct[new].assign(id=ids[new]))
    return np.asarray(ids[codes])


def within(ranges: str, table: str, column: str = "id", where: str = "true") -> str:
    """A FROM clause for the rows of a table whose ids are in a multirange: one scan a run."""
    return (
        f"unnest({ranges}) run, LATERAL (SELECT * FROM store.{table} WHERE {where}"
        f" AND {column} >= lower(run) AND {column} < upper(run) ORDER BY {column} OFFSET 0) found"
    )


def read_arguments(db: Database, ids: Int8Multirange) -> pd.DataFrame:
    """Arguments by id, fetched as two long values: far cheaper than a row for each."""
    numbers, text = db.connection.execute(
        f"SELECT string_agg(int8send(id), '') AS ids, string_agg({ARGUMENT_LINE}, E'\\n')"
        f" FROM {within('%s::int8multirange', 'arguments')}",
        [ids],
        binary=True,
        prepare=False,
    ).fetchall()[0]
    cells = pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten()
    columns = {
        field: cells.take(np.arange(place, len(cells), len(FIELDS))).to_pandas()
        for place, field in enumerate(FIELDS)
    }
    return pd.DataFrame(columns).set_axis(np.frombuffer(numbers or b"", ">i8").astype(np.int64))


def read_choices(db: Database, ids: Int8Multirange) -> pd.DataFrame:
    """The arguments of choices, indexed by choice id and option."""
    lists = db.rows(f"SELECT * FROM {within('%s::int8multirange', 'choice_lists')}", [ids])
    options = [(row.id, n, id) for row in lists for n, id in enumerate(row.arguments, 1)]
    index = pd.DataFrame(options, columns=["choice", "option", "argument"])
    arguments = read_arguments(db, as_ranges(index["argument"])).loc[index["argument"]]
    return arguments.set_axis(pd.MultiIndex.from_frame(index[["choice", "option"]]))


def names_in(db: Database, work: str, ids: Int8Multirange) -> list[str]:
    """The distinct names in some arguments, or with `work="choices"`, in some choices."""
    if work == "choices":
        options = f"SELECT unnest(arguments) FROM {within('%s::int8multirange', 'choice_lists')}"
        ids = as_ranges(db.column(options, [ids]))
    return db.column(
        "SELECT DISTINCT string_to_table(premises || E'\\t' || conclusion, E'\\t')"
        f" FROM {within('%s::int8multirange', 'arguments')}",
        [ids],
    )
