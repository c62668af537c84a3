"""Models as the store knows them: a fingerprint, and the labels that have meant it."""

from collections.abc import Sequence
from dataclasses import dataclass

from psycopg.types.json import Jsonb
from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert

from inductdb.store.db.database import Database
from inductdb.store.db.schema import LABELS, MODELS, PREDICTIONS, SET_LABELS
from inductdb.store.db.views import NAMED_MODELS
from inductdb.store.entities.catalogue import Entry
from inductdb.store.entities.inputs import Inputs


@dataclass(frozen=True)
class ModelRecord:
    kind: str
    fingerprint: str
    label: str
    spec: str
    """The label with every version pinned, from which any worker builds the same model."""
    defaults: str
    """The parameters that the label leaves out, as in `alpha=0.5,direction=forward`."""
    sources: list[int]
    pinned: list[int]
    lacking: list[str]
    """The kinds of entry that it does without, only because the store has none."""
    inputs: Inputs
    reads_property: bool
    compares: bool
    fitted_on: list[str]


def register(db: Database, model: ModelRecord, sets: Sequence[Entry]) -> int:
    """Make this the meaning of its label, and a model of these sets. Hold the planning lock.

    Returns the model's id.
    """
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
    label_id = db.value(select(LABELS.c.id).filter_by(**meaning).where(is_current))
    if label_id is None:
        reads = {"sources": model.sources, "pinned": model.pinned, "lacking": model.lacking}
        label_id = db.value(insert(LABELS).values(meaning | reads).returning(LABELS.c.id))
    asked = [{"entry_id": s.id, "label_id": label_id, "defaults": model.defaults} for s in sets]
    if asked:
        db.execute(insert(SET_LABELS).values(asked).on_conflict_do_nothing())
    return model_id


def stored_fingerprint(db: Database, model_id: int) -> str:
    return str(db.value(select(MODELS.c.fingerprint).filter_by(id=model_id)))


def may_score(db: Database) -> bool:
    """A reader's login cannot."""
    return bool(db.value(select(func.has_table_privilege(PREDICTIONS.fullname, "INSERT"))))
