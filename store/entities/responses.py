"""People's answers to one version of a set."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sqlalchemy import func, select, table

from inductdb.store.db.bulk import copy_numbers, joining_many_rows, read_numbers
from inductdb.store.db.database import Database
from inductdb.store.db.schema import SET_RESPONSES
from inductdb.store.db.statements import among
from inductdb.store.entities.catalogue import Entry

RESPONSE_TYPES: dict[str, type] = {
    "position": np.int32,
    "participant": np.int64,
    "repeat": np.int32,
    "value": np.float64,
    "option": np.int16,
    "excluded": np.bool_,
    "cell": np.int32,
    "rt": np.float64,
    "trial": np.int32,
}
NO_TRIAL = -1
ANNOTATE = """
UPDATE store.set_responses r SET cell = n.cell, rt = n.rt, trial = n.trial FROM annotated n
WHERE r.entry_id = %s
    AND (r.position, r.participant, r.repeat) = (n.position, n.participant, n.repeat)
"""
MOVE = """
UPDATE store.set_responses r SET participant = m.new_who, repeat = m.new_n
FROM unnest(%s::int[], %s::int[], %s::bigint[], %s::int[], %s::bigint[], %s::int[])
    AS m (entry, place, who, n, new_who, new_n)
WHERE (r.entry_id, r.position, r.participant, r.repeat) = (m.entry, m.place, m.who, m.n)
"""
RATERS = """
SELECT participant, cell, max(value) AS top, min(value) AS bottom, count(*) AS answers
FROM store.set_responses r
WHERE entry_id = %(entry)s AND NOT excluded AND option = 0
    AND position NOT IN (
        SELECT position FROM store.set_rows
        WHERE %(choices)s AND entry_id = %(entry)s AND choice_id IS NOT NULL
    )
GROUP BY participant, cell
"""


def stored_responses(db: Database, entry_id: int, people: list[int]) -> pd.DataFrame:
    """All that these people answered, with the columns of `RESPONSE_TYPES`."""
    query = select(SET_RESPONSES).filter_by(entry_id=entry_id)
    return read_numbers(db, RESPONSE_TYPES, query.where(among(SET_RESPONSES.c.participant, people)))


def annotate_responses(db: Database, entry_id: int, answers: pd.DataFrame) -> None:
    """Give stored answers another `cell`, `rt` and `trial`."""
    names = ["position", "participant", "repeat", "cell", "rt", "trial"]
    columns = {name: answers[name].to_numpy(RESPONSE_TYPES[name]) for name in names}
    like = f"SELECT {', '.join(names)} FROM store.set_responses LIMIT 0"
    db.execute(f"CREATE TEMP TABLE annotated AS {like}")
    copy_numbers(db, table("annotated"), columns)
    with joining_many_rows(db):
        db.execute(ANNOTATE, [entry_id])
    db.execute("DROP TABLE annotated")


def raters(db: Database, versions: Sequence[Entry]) -> pd.DataFrame:
    """For each `participant` and `cell`, the `bottom` and `top` rating and how many `answers`."""
    types: dict[str, type] = {"participant": np.int64, "cell": np.int32, "answers": np.int64}
    types |= {"bottom": np.float64, "top": np.float64}
    found = [
        read_numbers(db, types, RATERS, {"entry": e.id, "choices": e.details["choices"] > 0})
        for e in versions
    ]
    return pd.concat(found).drop_duplicates(["participant", "cell"], ignore_index=True)


def answer_count(db: Database, entry: Entry) -> int:
    return int(db.value(select(func.count()).where(SET_RESPONSES.c.entry_id == entry.id)))


def move_responses(db: Database, answers: pd.DataFrame) -> None:
    """Give stored answers their `new participant` and `new repeat`. All else of them stays."""
    names = ["entry", "position", "participant", "repeat", "new participant", "new repeat"]
    with joining_many_rows(db):
        db.execute(MOVE, [answers[name].tolist() for name in names])
