"""Many ids as a few runs, so that a million of them are as cheap to plan with as ten."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from psycopg.types.multirange import Int8Multirange
from psycopg.types.range import Int8Range
from sqlalchemy import TableClause

Ranges = Int8Multirange


def as_ranges(ids: ArrayLike) -> Ranges:
    """Ids as runs. New arguments get consecutive ids, so a million of them are one run."""
    distinct = np.sort(pd.unique(np.asarray(ids, np.int64)))
    starts = distinct[np.diff(distinct, prepend=-2) != 1]
    ends = distinct[np.diff(distinct, append=-1) != 1] + 1
    return Ranges(map(Int8Range, starts.tolist(), ends.tolist(), strict=True))


def count(ids: Ranges) -> int:
    return sum((run.upper or 0) - (run.lower or 0) for run in ids)


def split(ids: Ranges, size: int) -> Iterator[Ranges]:
    """Pieces of at most `size` ids each."""
    piece, room = Ranges(), size
    for run in ids:
        start, end = run.lower or 0, run.upper or 0
        while start < end:
            stop = min(end, start + room)
            piece.append(Int8Range(start, stop))
            start, room = stop, room - (stop - start)
            if not room:
                yield piece
                piece, room = Ranges(), size
    if piece:
        yield piece


def within(ranges: str, table: TableClause, column: str = "id", where: str = "true") -> str:
    """A FROM clause for the rows of a table whose ids are in a multirange: one scan a run."""
    return (
        f"unnest({ranges}::int8multirange) run,"
        f" LATERAL (SELECT * FROM {table.fullname} WHERE {where}"
        f" AND {column} >= lower(run) AND {column} < upper(run) ORDER BY {column} OFFSET 0) found"
    )
