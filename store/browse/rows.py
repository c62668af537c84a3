"""A set as people read it: a row for each argument, with a column for each model."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from sqlalchemy import (
    ColumnElement,
    Double,
    Text,
    cast,
    false,
    func,
    literal_column,
    null,
    select,
    union_all,
)

from inductdb.store.browse.searching import matching
from inductdb.store.db.bulk import CHUNK_ROWS, frame, long_frame
from inductdb.store.db.database import Database
from inductdb.store.db.statements import among
from inductdb.store.db.views import ROW_SCORES, STIMULUS_ROWS
from inductdb.store.entities import catalogue
from inductdb.store.entities.covariates import covariate_columns, covariate_names
from inductdb.store.entities.labels import current_models
from inductdb.store.entities.scores import KEYS, scores_of, set_models
from inductdb.store.entities.sets import row_count
from inductdb.store.errors import unknown
from inductdb.store.formats.writer import write_table
from inductdb.store.progress import progress

LEADING = "id option premises conclusion property condition human".split()
LATER = ["human_n", "effect", "pair"]
"""The scores go between the two, so that they stand beside the human means."""
OWN = LEADING + LATER
NUMBERED = ("id", "pair")
"""They are text, but 10 is to come after 9."""
ROW = STIMULUS_ROWS.c


def set_rows(
    db: Database,
    name: str,
    *,
    search: str = "",
    sort: str = "",
    descending: bool = False,
    start: int = 0,
    count: int | None = None,
) -> pd.DataFrame:
    """The arguments of the set `name`, with their `human` means and a column for each model.

    `search` keeps the rows that have some words, or that match as in `robin -> ostrich`. `sort`
    names a column, which may be `descending`. A choice's options stay together. It skips `start`
    rows, and gives at most `count`. The result's `attrs["total"]` says how many there are in all.
    """
    rows = Rows(db, name)
    positions, total = rows.find(search, sort, descending, start, count)
    table = pd.concat(rows.pieces(positions), ignore_index=True)
    table.attrs["total"] = total
    return table


def export_set_rows(
    db: Database,
    name: str,
    out: str | Path,
    *,
    search: str = "",
    sort: str = "",
    descending: bool = False,
) -> int:
    """Write what `set_rows` gives for a `name`, `search`, `sort` and `descending` to a file.

    `out` is its path. Returns the number of rows.
    """
    rows = Rows(db, name)
    return write_table(rows.pieces(rows.find(search, sort, descending)[0]), out)


class Rows:
    """Postgres filters and sorts, so that only the rows that are wanted have to be held."""

    def __init__(self, db: Database, name: str) -> None:
        self.db, self.entry = db, catalogue.find(db, "set", name)
        self.models = current_models(db, self.entry)
        self.headers = covariate_names(self.entry, [*OWN, "position", *self.models])
        self.columns = [*ROW[*OWN], *covariate_columns(self.entry, STIMULUS_ROWS)]
        self.keys: dict[str, ColumnElement[Any]] = dict.fromkeys(self.models, cast(null(), Double))
        self.keys |= {self.headers.get(column.name, column.name): column for column in self.columns}
        """What each column is sorted by. A model's scores are not in the set's own rows."""

    def find(
        self, search: str, sort: str, descending: bool, start: int = 0, count: int | None = None
    ) -> tuple[list[int], int]:
        """Some positions in order, and the number of all that match."""
        if not (search.strip() or sort):
            every = range(row_count(self.entry))
            return list(every[:: -1 if descending else 1][start:][:count]), len(every)
        if sort and sort not in self.keys:
            raise unknown("column", sort, self.keys)
        texts = ROW["premises", "conclusion", "property", "id", "effect", "condition"]
        values = func.jsonb_path_query_array(ROW.covariates, literal_column("'$.*'"))
        is_wanted = matching(search, *texts, cast(values, Text)).label("is_wanted")
        rows = select(ROW.position, is_wanted, self.keys.get(sort, ROW.position).label("key"))
        parts = [rows.filter_by(entry_id=self.entry.id)]
        if sort in self.models:  # Not a join, for which the planner might probe each row's scores.
            scores = select(ROW_SCORES.c.position, false(), ROW_SCORES.c.score)
            parts.append(scores.filter_by(entry_id=self.entry.id, model=sort, model_current=True))
        position, wanted, key = union_all(*parts).subquery().c
        query = select(position, func.count().over().label("total"))
        query = query.group_by(position).having(func.bool_or(wanted))
        for value in [func.length(key), key] if sort in NUMBERED else [key]:
            # A choice goes by its most extreme option.
            order = func.max(value).desc() if descending else func.min(value).asc()
            query = query.order_by(order.nulls_last())
        found = long_frame(self.db, query.order_by(position).offset(start).limit(count))
        return found["position"].tolist(), int(found["total"].iloc[0]) if len(found) else 0

    def pieces(self, positions: list[int]) -> Iterator[pd.DataFrame]:
        with progress("Reading rows", len(positions)) as advance:
            for start in range(0, len(positions) or 1, CHUNK_ROWS):
                yield self._piece(some := positions[start : start + CHUNK_ROWS])
                advance(len(some))

    def _piece(self, positions: list[int]) -> pd.DataFrame:
        query = select(*KEYS, *(column for column in self.columns if column.name != "option"))
        query = query.filter_by(entry_id=self.entry.id).where(among(ROW.position, positions))
        table = frame(self.db, query)
        known = set_models(self.db, self.entry)
        scores = {m: scores_of(self.db, known[m], table)["score"] for m in self.models}
        table = pd.concat([table, pd.DataFrame(scores, table.index)], axis="columns")
        table["position"] = pd.Index(positions).get_indexer(table["position"])
        table = table.sort_values(["position", "option"], ignore_index=True)
        first = [name for name in LEADING if name != "option" or self.entry.details["choices"]]
        return table[[*first, *self.models, *LATER, *self.headers]].rename(columns=self.headers)
