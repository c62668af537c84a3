"""Models as the store knows them: a fingerprint, and the labels that have meant it."""

from dataclasses import dataclass

from psycopg.types.json import Jsonb
from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from inductdb.store.db.database import Database
from inductdb.store.db.schema import LABELS, MODELS
from inductdb.store.db.views import NAMED_MODELS
from inductdb.store.entities.inputs import Inputs


@dataclass(frozen=True)
class ModelRecord:
    kind: str
    fingerprint: str
    label: str
    spec: str
    """The label with every version pinned, from which any worker builds the same model."""
    sources: list[int]
    pinned: list[int]
    lacking: list[str]
    """The kinds of entry that it does without, only because the store has none."""
    inputs: Inputs
    reads_property: bool
    compares: bool
    fitted_on: list[str]


def register(db: Database, model: ModelRecord) -> int:
    """Make this the meaning of its label, and return the model's id. Hold the planning lock."""
    model_id: int | None = db.value(
        select(MODELS.c.id).filter_by(fingerprint=model.fingerprint, retired=False)
    )
    if model_id is None:
        facts = ("fingerprint", "kind", "reads_property", "compares", "fitted_on")
        row = insert(MODELS).values({fact: getattr(model, fact) for fact in facts})
        model_id = int(db.value(row.returning(MODELS.c.id)))
    meaning = {
        "label": model.label,
        "model_id": model_id,
        "spec": model.spec,
        "inputs": Jsonb(model.inputs),
    }
    is_current = LABELS.c.id.in_(select(NAMED_MODELS.c.id).where(NAMED_MODELS.c.current))
    if not db.rows(select(LABELS.c.id).filter_by(**meaning).where(is_current)):
        reads = {"sources": model.sources, "pinned": model.pinned, "lacking": model.lacking}
        db.execute(insert(LABELS).values(meaning | reads))
    return model_id


def stored_fingerprint(db: Database, model_id: int) -> str:
    return str(db.value(select(MODELS.c.fingerprint).filter_by(id=model_id)))
