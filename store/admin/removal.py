"""Taking an owner's data out of the store."""

from sqlalchemy import delete, select

from inductdb.store.db.database import Database
from inductdb.store.db.schema import (
    CELLS,
    CHOSEN_DEFAULTS,
    ENTRIES,
    ENTRY_SOURCES,
    FEATURE_EMBEDDINGS,
    IMPORTED_MODELS,
    IMPORTED_SCORES,
    ITEM_FORMS,
    MATRICES,
    MEMBERSHIPS,
    NAMESAKES,
    OPEN,
    PSEUDONYM_KEYS,
    REMOVED_PARTICIPANTS,
    SET_LABELS,
    SET_RESPONSES,
    SET_ROWS,
    SETS,
    SPACES,
    VECTORS,
)
from inductdb.store.db.statements import among
from inductdb.store.entities import catalogue
from inductdb.store.entities.catalogue import HOW_TO_ADD, Entry
from inductdb.store.entities.sessions import delete_study
from inductdb.store.entities.spaces.kinds import KINDS
from inductdb.store.errors import InputError, unknown
from inductdb.store.progress import progress

PARTS = (
    *(SET_RESPONSES, SET_ROWS, SETS, SET_LABELS, IMPORTED_MODELS),
    *(ITEM_FORMS, SPACES, MEMBERSHIPS, ENTRY_SOURCES),
)
OF_A_SET = (PSEUDONYM_KEYS, REMOVED_PARTICIPANTS, CELLS, NAMESAKES)
READING_ENTRY = """
SELECT kind, name, owner FROM store.entries JOIN store.entry_sources ON entry_id = id
WHERE source_id = ANY (%(ids)s) AND id <> ALL (%(ids)s) LIMIT 1
"""
READING_MODEL = f"""
SELECT label FROM store.labels JOIN store.batches USING (model_id)
WHERE sources && %(ids)s::int[] AND ({OPEN} OR state = 'done') LIMIT 1
"""
# A batch of vectors has a space for its spec, and a training has spaces among its options.
READING_JOB = f"""
SELECT job_id FROM store.batches b JOIN store.job_batches ON batch_id = b.id,
    (SELECT name || '@' || version AS space FROM store.entries
        WHERE id = ANY (%(ids)s) AND kind = 'space') e
WHERE {OPEN} AND CASE work
    WHEN 'training' THEN jsonb_path_query_array(spec::jsonb, '$[1].*[*]') ? space
    ELSE spec = space END
LIMIT 1
"""


def owned_versions(db: Database, kind: str, name: str) -> list[Entry]:
    """All versions of a name that the caller owns, which is then locked."""
    if kind not in HOW_TO_ADD:
        raise unknown("kind", kind, HOW_TO_ADD)
    if "@" in name:
        raise InputError("This applies to all versions of a name. Leave the @ out.")
    entry = catalogue.lock_name(db, kind, name) or catalogue.find(db, kind, name)
    catalogue.require_owner(db, entry)
    return catalogue.versions(db, kind, name)


@progress("Removing")
def remove(db: Database, kind: str, name: str, *, dry_run: bool = False) -> int:
    """Remove every version of a `name`, unless something reads it. Returns how many there were.

    `kind` is set, space, taxonomy, embedding, network, fit, prompt or study. A set's human data
    goes with it, and a study's stays in its sets. Arguments and computed predictions belong to the
    whole lab, and stay. With `dry_run` nothing is removed, but what would be refused is.
    """
    with db.transaction():
        ids = [version.id for version in owned_versions(db, kind, name)]
        db.lock("planning")
        _refuse_if_read(db, kind, name, ids)
        if dry_run:
            return len(ids)
        imported = db.column(
            select(IMPORTED_MODELS.c.id).where(among(IMPORTED_MODELS.c.entry_id, ids))
        )
        db.execute(delete(IMPORTED_SCORES).where(among(IMPORTED_SCORES.c.imported_id, imported)))
        matrices = db.column(select(SPACES.c.matrix_id).where(among(SPACES.c.entry_id, ids)))
        for table in PARTS:
            db.execute(delete(table).where(among(table.c.entry_id, ids)))
        _drop_unused(db, matrices)
        if kind == "set":
            for table in OF_A_SET:
                db.execute(delete(table).filter_by(set_name=name))
        if kind == "study":
            delete_study(db, name)
        db.execute(delete(ENTRIES).where(among(ENTRIES.c.id, ids)))
        db.execute(delete(CHOSEN_DEFAULTS).filter_by(kind=kind, name=name))
    return len(ids)


def _refuse_if_read(db: Database, kind: str, name: str, ids: list[int]) -> None:
    if entry := db.row(READING_ENTRY, {"ids": ids}):
        raise InputError(
            f"The {entry.kind} {entry.name}, of {entry.owner}, reads the {kind} {name}. "
            f"Import a new version instead, or have that {entry.kind} removed first."
        )
    if model := db.value(READING_MODEL, {"ids": ids}):
        raise InputError(
            f"The model {model} reads the {kind} {name}. Import a new version instead, "
            f"or have an admin withdraw the models that read it."
        )
    if job := db.value(READING_JOB, {"ids": ids}):
        raise InputError(f"Job {job} reads the {kind} {name}. Wait for it, or have it cancelled.")


def _drop_unused(db: Database, matrices: list[int]) -> None:
    """Delete the matrices that no space has any more. Batches keep those that they computed."""
    imported = [kind for kind, space in KINDS.items() if not space.any_word]
    query = select(MATRICES.c.id).where(
        among(MATRICES.c.id, matrices), among(MATRICES.c.kind, imported)
    )
    unused = db.column(query.where(MATRICES.c.id.not_in(select(SPACES.c.matrix_id))))
    for table in (VECTORS, FEATURE_EMBEDDINGS):
        db.execute(delete(table).where(among(table.c.matrix_id, unused)))
    db.execute(delete(MATRICES).where(among(MATRICES.c.id, unused)))
