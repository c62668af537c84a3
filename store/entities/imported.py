"""Scores made elsewhere. Each change to a model's scores is kept as a whole new list."""

from collections.abc import Sequence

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

SCORES = """
SELECT new_position AS position, option, score, rank FROM (
    SELECT *, min(rank) OVER (PARTITION BY new_position) AS best
    FROM unnest(%s::int[], %s::int[]) WITH ORDINALITY AS m (entry_id, imported_id, rank)
    JOIN same USING (entry_id)
) rows JOIN store.imported_scores USING (imported_id, position) WHERE rank = best
"""
SCORE_TYPES: dict[str, type] = {"position": np.int32, "option": np.int16, "score": np.float64}


def imported_models(db: Database, versions: Sequence[Entry]) -> dict[str, str]:
    """The imported models of a set, from the folded name to the name as it was first spelt."""
    query = select(IMPORTED_MODELS.c.name).where(_imported_for(versions))
    return {fold(name): name for name in db.column(query.order_by(IMPORTED_MODELS.c.id.desc()))}


def _imported_for(versions: Sequence[Entry]) -> ColumnElement[bool]:
    return among(IMPORTED_MODELS.c.entry_id, (entry.id for entry in versions))


def carry_scores(db: Database, target: Entry, sources: Sequence[Entry], model: str) -> None:
    """Inside `same_rows`, give a new version an imported model's scores.

    Each row's come from the first of the sources to have both the row and the model.
    """
    query = select(IMPORTED_MODELS.c.entry_id, func.max(IMPORTED_MODELS.c.id)).filter_by(name=model)
    newest = dict(db.rows(query.where(_imported_for(sources)).group_by("entry_id")))
    ranked = [source.id for source in sources if source.id in newest]
    scores = read_numbers(db, SCORE_TYPES, SCORES, [ranked, [newest[id] for id in ranked]])
    if len(scores):
        _store_scores(db, target, model, scores)


def merge_scores(db: Database, entry: Entry, model: str, given: pd.DataFrame) -> tuple[bool, int]:
    """Give some rows a model's `score`, or with NaN take it away. Other rows keep theirs.

    Says whether that changed anything, and how many scores were kept.
    """
    newest = select(func.max(IMPORTED_MODELS.c.id)).filter_by(entry_id=entry.id, name=model)
    query = select(IMPORTED_SCORES).filter_by(imported_id=db.value(newest))
    stored = read_numbers(db, SCORE_TYPES, query)
    keys = ["position", "option"]
    kept = stored[~stored.set_index(keys).index.isin(given.set_index(keys).index)]
    scores = pd.concat([kept, given.dropna()])
    if scores.empty and stored.empty:
        return False, 0
    return _store_scores(db, entry, model, scores), len(kept)


def _store_scores(db: Database, entry: Entry, model: str, scores: pd.DataFrame) -> bool:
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
