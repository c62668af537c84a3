"""Deleting computed results that turned out bad."""

from dataclasses import dataclass, field

from sqlalchemy import Text, any_, cast, delete, select, update

from inductdb.store.admin.removal import owned_versions
from inductdb.store.admin.users import require_admin
from inductdb.store.db.database import Database
from inductdb.store.db.schema import (
    BATCHES,
    CHOICE_PREDICTIONS,
    FEATURE_EMBEDDINGS,
    LABELS,
    LLM_REPLIES,
    PREDICTIONS,
    SPACES,
    VECTORS,
)
from inductdb.store.db.statements import among
from inductdb.store.db.views import NAMED_MODELS
from inductdb.store.entities.spaces.kinds import KINDS
from inductdb.store.errors import InputError, NotFoundError, unknown
from inductdb.store.progress import progress

SHORTEST_FINGERPRINT = 12
JOINS_OF = """
SELECT DISTINCT m.id, m.kind, e.name FROM store.spaces part
JOIN store.entry_sources link ON link.source_id = part.entry_id
JOIN store.spaces whole ON whole.entry_id = link.entry_id
JOIN store.matrices m ON m.id = whole.matrix_id JOIN store.entries e ON e.id = whole.entry_id
WHERE part.matrix_id = ANY (%(matrices)s) AND m.id <> ALL (%(matrices)s)
"""


@dataclass
class Tainted:
    """The ids of what a name stands for."""

    batches: list[int] = field(default_factory=list)
    matrices: list[int] = field(default_factory=list)
    models: list[int] = field(default_factory=list)


@progress("Withdrawing")
def withdraw(db: Database, what: str, name: str) -> int:
    """As an admin, delete some results and all that was computed from them.

    `what` is batch, model or space, and `name` is the batch's id, the model's label or fingerprint,
    or the space's name. The next `score` computes them afresh. Returns the number of batches.
    """
    require_admin(db, "withdraw results")
    with db.transaction():
        db.lock("planning")
        tainted = _tainted(db, what, name)
        _add_joins(db, tainted)
        readers = select(LABELS.c.model_id).join(
            SPACES, SPACES.c.entry_id == any_(LABELS.c.sources)
        )
        tainted.models += db.column(readers.where(among(SPACES.c.matrix_id, tainted.matrices)))

        # Marking comes first: it waits for a batch that is just being stored, and stops the rest.
        bad = among(BATCHES.c.id, tainted.batches) | among(BATCHES.c.model_id, tainted.models)
        marking = (
            update(BATCHES).where(bad, BATCHES.c.state != "withdrawn").values(state="withdrawn")
        )
        withdrawn = db.rows(marking.returning(BATCHES.c.id, BATCHES.c.model_id))
        ids = [batch.id for batch in withdrawn]
        models = {batch.model_id for batch in withdrawn if batch.model_id}
        for table in (PREDICTIONS, CHOICE_PREDICTIONS):
            db.execute(
                delete(table).where(among(table.c.model_id, models), among(table.c.batch_id, ids))
            )
        db.execute(delete(VECTORS).where(among(VECTORS.c.batch_id, ids)))
        embedded = among(FEATURE_EMBEDDINGS.c.matrix_id, tainted.matrices)
        db.execute(delete(FEATURE_EMBEDDINGS).where(embedded))

        # The replies stay on record, but are not used again.
        asked = among(LLM_REPLIES.c.batch_id, ids)
        if what == "model":
            respondents = db.column(select(LLM_REPLIES.c.fingerprint).where(asked).distinct())
            asked = among(LLM_REPLIES.c.fingerprint, respondents)
        db.execute(update(LLM_REPLIES).where(asked).values(readable=False))
    return len(ids)


def _add_joins(db: Database, tainted: Tainted) -> None:
    """A join copies its parts' vectors, so its own go with them."""
    while tainted.batches and (joins := db.rows(JOINS_OF, {"matrices": tainted.matrices})):
        for join in joins:
            if not KINDS[join.kind].any_word:
                raise InputError(
                    f"The space {join.name} has a copy of those vectors. "
                    "Remove it first, and join its parts again afterwards."
                )
            tainted.matrices.append(join.id)
            tainted.batches += db.column(select(BATCHES.c.id).filter_by(matrix_id=join.id))


def _tainted(db: Database, what: str, name: str) -> Tainted:
    if what == "batch":
        query = select(*BATCHES.c["id", "matrix_id"]).where(cast(BATCHES.c.id, Text) == str(name))
        if not (batch := db.row(query)):
            raise NotFoundError(f"There is no batch {name}. The view `scores` has batch_id.")
        return Tainted(batches=[batch.id], matrices=[batch.matrix_id] if batch.matrix_id else [])
    if what == "model":
        known = db.rows(select(*NAMED_MODELS.c["model", "fingerprint", "model_id"]))
        models = [
            model_id
            for label, fingerprint, model_id in known
            if label == name or (len(name) >= SHORTEST_FINGERPRINT and fingerprint.startswith(name))
        ]
        if not models:
            raise unknown("model", name, {row.model for row in known})
        return Tainted(models=models)
    if what != "space":
        raise unknown("thing to withdraw", what, ["batch", "model", "space"])
    versions = [version.id for version in owned_versions(db, "space", name)]
    matrices = db.column(select(SPACES.c.matrix_id).where(among(SPACES.c.entry_id, versions)))
    batches = db.column(select(BATCHES.c.id).where(among(BATCHES.c.matrix_id, matrices)))
    return Tainted(batches, matrices)
