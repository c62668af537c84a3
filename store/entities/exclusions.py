"""Exclusions. They belong to a set's name, and so hold in all of its versions.

A participant is excluded when all of their answers are. That covers their answers to rows that the
version in hand lacks, and those that they give later.
"""

from collections.abc import Sequence

import pandas as pd
from sqlalchemy import ColumnElement, Text, and_, cast, func, select, update

from inductdb.store.db.bulk import joining_many_rows
from inductdb.store.db.database import Database
from inductdb.store.db.schema import SET_RESPONSES, SET_ROWS
from inductdb.store.db.statements import among
from inductdb.store.entities.catalogue import Entry

ExcludedAnswers = dict[int, list[str] | None]
"""For each of some people, their excluded answers as `REPEAT ID`, or None if the person is out."""

MARK_ANSWERS = """
UPDATE store.set_responses r SET excluded = mark
FROM unnest(%s::text[], %s::bigint[], %s::int[], %s::float8[], %s::bool[])
    AS m (id, who, n, answer, mark)
JOIN store.set_rows s USING (id)
WHERE s.entry_id = ANY (%s) AND r.entry_id = ANY (%s)
    AND (r.entry_id, r.position) = (s.entry_id, s.position)
    AND (participant, repeat, value) = (who, n, answer)
"""


def wholly(db: Database, versions: Sequence[Entry], people: list[int], excluded: bool) -> list[int]:
    """Those of the people whose answers in these versions are all excluded, or else all not."""
    query = select(SET_RESPONSES.c.participant).where(_given_by(people, versions))
    query = query.group_by("participant").having(
        func.bool_and(SET_RESPONSES.c.excluded == excluded)
    )
    return db.column(query) if people else []


def answers_marked(
    db: Database, versions: Sequence[Entry], people: list[int], excluded: bool
) -> dict[int, list[str]]:
    """For each of the people who has any, their answers with this mark, as `REPEAT ID`."""
    same_row = and_(*(SET_ROWS.c[key] == SET_RESPONSES.c[key] for key in ("entry_id", "position")))
    answer = cast(SET_RESPONSES.c.repeat, Text) + " " + SET_ROWS.c.id
    query = select(SET_RESPONSES.c.participant, func.array_agg(answer.distinct()))
    query = query.join(SET_ROWS, same_row).where(
        _given_by(people, versions), SET_RESPONSES.c.excluded == excluded
    )
    return dict(db.rows(query.group_by(SET_RESPONSES.c.participant))) if people else {}


def mark_answers(db: Database, versions: Sequence[Entry], answers: pd.DataFrame) -> None:
    """Give answers their `excluded` in every version that has them, reattached or not."""
    if len(answers):
        columns = [
            answers[name].tolist() for name in ("id", "participant", "repeat", "value", "excluded")
        ]
        ids = [entry.id for entry in versions]
        with joining_many_rows(db):
            db.execute(MARK_ANSWERS, [*columns, ids, ids])


def mark_all(
    db: Database,
    versions: Sequence[Entry],
    people: list[int],
    excluded: bool,
    cells: list[int] | None = None,
) -> int:
    """Mark all of their answers, or all that are in some cells. Returns how many people changed."""
    theirs = update(SET_RESPONSES).where(_given_by(people, versions))
    if cells is not None:
        theirs = theirs.where(among(SET_RESPONSES.c.cell, cells))
    changed = theirs.filter_by(excluded=not excluded).values(excluded=excluded)
    whose = changed.returning(SET_RESPONSES.c.participant).cte().c.participant
    return int(db.value(select(func.count(whose.distinct())))) if people else 0


def _given_by(people: list[int], versions: Sequence[Entry]) -> ColumnElement[bool]:
    in_versions = among(SET_RESPONSES.c.entry_id, (entry.id for entry in versions))
    return in_versions & among(SET_RESPONSES.c.participant, people)
