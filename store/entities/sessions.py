"""The people who came to a study, as the owner of one of its sets meets them."""

import hashlib
from collections.abc import Iterable

from sqlalchemy import delete

from inductdb.store.db.database import Database
from inductdb.store.db.schema import SESSIONS, STUDIES, STUDY_KEYS, STUDY_LISTS, STUDY_ROWS
from inductdb.store.language.names import tidy

PSEUDONYMS = """
SELECT store.pseudonym(secret, visitor)
FROM store.study_keys, unnest(%s::bytea[]) WITH ORDINALITY AS v (visitor, n)
WHERE study = %s ORDER BY n
"""
WITH_ID = """
SELECT participant, factors
FROM store.sessions JOIN store.study_keys USING (study) JOIN store.studies ON name = study
WHERE participant = store.pseudonym(secret, %s) AND %s = ANY (sets)
"""
SCALE = """
SELECT scale_low, scale_high FROM store.studies t JOIN store.study_rows r ON r.study = t.name
JOIN store.entries e ON e.id = r.entry_id WHERE e.name = %s AND options = 0 LIMIT 1
"""
MARK = """
UPDATE store.sessions s SET excluded = %(mark)s WHERE participant = ANY (%(people)s) AND (
    %(mark)s OR NOT EXISTS (
        SELECT FROM store.study_rows r JOIN store.set_responses h USING (entry_id, position)
        WHERE (r.study, h.participant) = (s.study, s.participant)
        GROUP BY entry_id HAVING bool_and(h.excluded)
    )
)
"""
ANSWERED_SETS = """
SELECT DISTINCT e.name FROM store.studies t
JOIN store.sessions s ON s.study = t.name AND s.participant = %(who)s
JOIN store.entries e ON e.kind = 'set' AND e.name = ANY (t.sets)
WHERE EXISTS (SELECT FROM store.set_responses WHERE (entry_id, participant) = (e.id, %(who)s))
"""


def visitor(id: str) -> bytes:
    """What stands for a participant's id on its way to the database."""
    return hashlib.sha256(tidy(id).lower().encode()).digest()


def pseudonyms(db: Database, study: str, ids: Iterable[str]) -> list[int]:
    """The number that each id has, or would have, in a study that the caller runs."""
    return db.column(PSEUDONYMS, [list(map(visitor, ids)), study])


def sessions_with_id(db: Database, set_name: str, id: str) -> dict[int, dict[str, str]]:
    """The number and the factors of whoever came with this id to a study of a set."""
    return dict(db.rows(WITH_ID, [visitor(id), set_name]))


def study_scale(db: Database, set_name: str) -> tuple[int, int] | None:
    """The scale of a study that collects ratings for a set, if one does."""
    found: tuple[int, int] | None = db.row(SCALE, [set_name])
    return found


def mark_sessions(db: Database, people: list[int], excluded: bool) -> None:
    """Their further answers to a study get this mark. It stays while any of its sets has it."""
    if people:
        db.execute(MARK, {"people": people, "mark": excluded})


def end_session(db: Database, who: int) -> list[str]:
    """Delete a person's session, unless some sets still have answers from it. Returns those."""
    if not (sets := db.column(ANSWERED_SETS, {"who": who})):
        db.execute(delete(SESSIONS).filter_by(participant=who))
    return sets


def delete_study(db: Database, name: str) -> None:
    """All of it but its entries, and its answers."""
    for table in (SESSIONS, STUDY_LISTS, STUDY_ROWS, STUDY_KEYS):
        db.execute(delete(table).filter_by(study=name))
    db.execute(delete(STUDIES).filter_by(name=name))
