"""What follows a row from one version of a set to another.

Two versions have the same row where the id and the argument are both the same. What is known about
a row reaches every later version that has it, however many versions between them lack it.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pandas as pd
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.dialects.postgresql import insert

from inductdb.store.db.bulk import content_digest, copy_numbers, read_numbers
from inductdb.store.db.database import Database
from inductdb.store.db.schema import IMPORTED_MODELS, IMPORTED_SCORES
from inductdb.store.db.statements import among
from inductdb.store.entities.catalogue import Entry
from inductdb.store.language.names import fold

SAME_ROWS = """
CREATE TEMP TABLE same AS
SELECT old.entry_id, old.position, new.position AS new_position
FROM store.set_rows new
JOIN store.set_rows old ON old.id = new.id
    AND coalesce(old.argument_id, -old.choice_id) = coalesce(new.argument_id, -new.choice_id)
WHERE new.entry_id = %s AND old.entry_id = ANY (%s)
"""
RESPONSES = """
INSERT INTO store.set_responses (entry_id, position, participant, repeat, value, option, excluded)
SELECT DISTINCT ON (new_position, participant, repeat)
    %(target)s, new_position, participant, repeat, value, option, excluded
FROM same JOIN store.set_responses USING (entry_id, position)
WHERE %(people)s::bigint[] IS NULL OR participant = ANY (%(people)s)
ORDER BY new_position, participant, repeat, entry_id DESC
ON CONFLICT DO NOTHING
"""
SCORES = """
SELECT new_position AS position, option, score, rank FROM (
    SELECT *, min(rank) OVER (PARTITION BY new_position) AS best
    FROM unnest(%s::int[], %s::int[]) WITH ORDINALITY AS m (entry_id, imported_id, rank)
    JOIN same USING (entry_id)
) rows JOIN store.imported_scores USING (imported_id, position) WHERE rank = best
"""
SCORE_TYPES: dict[str, type] = {"position": np.int32, "option": np.int16, "score": np.float64}


@contextmanager
def same_rows(db: Database, target: Entry, sources: Sequence[Entry]) -> Iterator[None]:
    """In the block, the table `same` pairs the sources' rows with the target's `new_position`."""
    # The planner has not seen new rows, and would take a million of them for one.
    db.execute("SET LOCAL enable_nestloop = off")
    db.execute(SAME_ROWS, [target.id, [source.id for source in sources]])
    db.execute("ANALYZE same")
    yield
    db.execute("DROP TABLE same; RESET enable_nestloop")


def carry_responses(db: Database, target: Entry, participants: list[int] | None = None) -> int:
    """Inside `same_rows`, give the target the responses that it lacks. Returns their number."""
    return db.execute(RESPONSES, {"target": target.id, "people": participants}).rowcount


def carry_scores(db: Database, target: Entry, sources: Sequence[Entry], model: str) -> bool:
    """Inside `same_rows`, give the target an imported model's scores. Says if that changed any.

    Each row's come from the first of the sources to have both the row and the model.
    """
    query = select(IMPORTED_MODELS.c.entry_id, func.max(IMPORTED_MODELS.c.id)).filter_by(name=model)
    newest = dict(db.rows(query.where(_imported_for(sources)).group_by("entry_id")))
    ranked = [source.id for source in sources if source.id in newest]
    scores = read_numbers(db, SCORE_TYPES, SCORES, [ranked, [newest[id] for id in ranked]])
    return bool(len(scores) or target.id in newest) and store_scores(db, target, model, scores)


def imported_models(db: Database, versions: Sequence[Entry]) -> dict[str, str]:
    """The imported models of a set, from the folded name to the name as it was first spelt."""
    query = select(IMPORTED_MODELS.c.name).where(_imported_for(versions))
    return {fold(name): name for name in db.column(query.order_by(IMPORTED_MODELS.c.id.desc()))}


def _imported_for(versions: Sequence[Entry]) -> ColumnElement[bool]:
    return among(IMPORTED_MODELS.c.entry_id, (entry.id for entry in versions))


def store_scores(db: Database, entry: Entry, model: str, scores: pd.DataFrame) -> bool:
    """Add `position`, `option` and `score` as the model's newest, unless they are that already."""
    scores = scores.sort_values(["position", "option"])
    digest = content_digest(scores)
    stored = select(IMPORTED_MODELS.c.digest).filter_by(entry_id=entry.id, name=model)
    if db.value(stored.order_by(IMPORTED_MODELS.c.id.desc()).limit(1)) == digest:
        return False
    row = insert(IMPORTED_MODELS).values(entry_id=entry.id, name=model, digest=digest)
    imported_id = db.value(row.returning(IMPORTED_MODELS.c.id))
    columns = {name: scores[name].to_numpy(kind) for name, kind in SCORE_TYPES.items()}
    ids = {"imported_id": np.full(len(scores), imported_id, np.int32)}
    copy_numbers(db, IMPORTED_SCORES, ids | columns)
    return True
