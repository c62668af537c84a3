"""Exclusions. They belong to a set's name, and so hold in all of its versions.

A participant is excluded when all of their answers are. That covers their answers to rows that the
version in hand lacks, and those that they give later.
"""

from collections.abc import Sequence

import pandas as pd

from inductdb.store.db.database import Database
from inductdb.store.entities.catalogue import Entry
from inductdb.store.entities.versions import same_rows

PEOPLE = """
SELECT participant FROM store.set_responses WHERE entry_id = ANY (%s) AND participant = ANY (%s)
GROUP BY participant HAVING bool_and(excluded = %s)
"""
MARK_ANSWERS = """
UPDATE store.set_responses r SET excluded = mark
FROM unnest(%s::int[], %s::bigint[], %s::int[], %s::bool[]) AS m (new_position, who, n, mark)
JOIN same USING (new_position)
WHERE (r.entry_id, r.position, participant, repeat) = (same.entry_id, same.position, who, n)
"""
MARK_PEOPLE = """
UPDATE store.set_responses SET excluded = %(mark)s
WHERE entry_id = ANY (%(versions)s) AND participant = ANY (%(people)s) AND excluded <> %(mark)s
"""


def wholly(db: Database, versions: Sequence[Entry], people: list[int], excluded: bool) -> list[int]:
    """Those of the people whose answers in these versions are all excluded, or else all not."""
    ids = [entry.id for entry in versions]
    return db.column(PEOPLE, [ids, people, excluded]) if people else []


def mark_answers(
    db: Database, entry: Entry, versions: Sequence[Entry], answers: pd.DataFrame
) -> None:
    """Give answers of one version their `excluded`, in every version that has them."""
    if len(answers):
        columns = ("position", "participant", "repeat", "excluded")
        with same_rows(db, entry, versions):
            db.execute(MARK_ANSWERS, [answers[name].tolist() for name in columns])


def mark_people(
    db: Database, entry: Entry, versions: Sequence[Entry], people: list[int], excluded: bool
) -> None:
    """Whoever has this mark on all their answers in one version gets it in all the others."""
    if len(versions) > 1 and (people := wholly(db, [entry], people, excluded)):
        ids = [version.id for version in versions]
        db.execute(MARK_PEOPLE, {"mark": excluded, "versions": ids, "people": people})
