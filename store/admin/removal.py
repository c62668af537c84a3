"""Taking things out: an owner's data, and for an admin, results that turned out bad."""

from inductdb.store.admin.users import require_admin
from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.catalogue import HOW_TO_ADD
from inductdb.store.entities.participants import pseudonyms
from inductdb.store.errors import InductDBError, InputError, NotFoundError, unknown
from inductdb.store.jobs.plans import PREDICTIONS
from inductdb.store.progress import progress

PARTS = (
    "set_responses",
    "set_rows",
    "sets",
    "imported_models",
    "item_forms",
    "spaces",
    "memberships",
    "entry_sources",
)
OF_A_SET = ("pseudonym_keys", "removed_participants", "set_labels")
READING_ENTRY = """
SELECT kind, name, owner FROM store.entries JOIN store.entry_sources ON entry_id = id
WHERE source_id = ANY (%(ids)s) AND id <> ALL (%(ids)s) LIMIT 1
"""
READING_MODEL = """
SELECT label FROM store.labels JOIN store.batches USING (model_id)
WHERE sources && %(ids)s::int[] AND state IN ('pending', 'running', 'done') LIMIT 1
"""
# A batch of vectors has a space for its spec, and a training has spaces among its options.
READING_JOB = """
SELECT job_id FROM store.batches b JOIN store.job_batches ON batch_id = b.id,
    (SELECT name || '@' || version AS space FROM store.entries
        WHERE id = ANY (%(ids)s) AND kind = 'space') e
WHERE state IN ('pending', 'running') AND CASE work
    WHEN 'training' THEN jsonb_path_query_array(spec::jsonb, '$[1].*[*]') ? space
    ELSE spec = space END
LIMIT 1
"""


def _versions(db: Database, kind: str, name: str) -> list[int]:
    """The ids of all versions of a name that the caller owns, which is then locked."""
    if kind not in HOW_TO_ADD:
        raise unknown("kind", kind, HOW_TO_ADD)
    if "@" in name:
        raise InputError("This applies to all versions of a name. Leave the @ out.")
    entry = catalogue.lock_name(db, kind, name) or catalogue.find(db, kind, name)
    if not db.value("SELECT store.owns_entry(%s)", [entry.id]):
        raise InductDBError(f"Only its owner or an admin can change the {kind} {name}.")
    return db.column("SELECT id FROM store.entries WHERE (kind, name) = (%s, %s)", [kind, name])


@progress("Removing")
def remove(db: Database, kind: str, name: str) -> int:
    """Remove every version of a set, with its human data, or of anything else that nothing reads.

    Arguments and computed predictions belong to the whole lab, and stay. Returns the versions.
    """
    with db.transaction():
        ids = _versions(db, kind, name)
        db.lock("planning")
        _refuse_if_read(db, kind, name, ids)
        db.execute(
            "DELETE FROM store.imported_scores WHERE imported_id IN"
            " (SELECT id FROM store.imported_models WHERE entry_id = ANY (%s))",
            [ids],
        )
        matrices = db.column("SELECT matrix_id FROM store.spaces WHERE entry_id = ANY (%s)", [ids])
        for table in PARTS:
            db.execute(f"DELETE FROM store.{table} WHERE entry_id = ANY (%s)", [ids])
        _drop_unused(db, matrices)
        for table in OF_A_SET if kind == "set" else ():
            db.execute(f"DELETE FROM store.{table} WHERE set_name = %s", [name])
        db.execute("DELETE FROM store.entries WHERE id = ANY (%s)", [ids])
        db.execute("DELETE FROM store.chosen_defaults WHERE (kind, name) = (%s, %s)", [kind, name])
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
    """Delete norms and similarities that no space has any more. A verifier's batches keep its."""
    unused = db.column(
        "SELECT id FROM store.matrices WHERE id = ANY (%s) AND kind <> 'verifier'"
        " AND id NOT IN (SELECT matrix_id FROM store.spaces)",
        [matrices],
    )
    for table in ("vectors", "feature_embeddings"):
        db.execute(f"DELETE FROM store.{table} WHERE matrix_id = ANY (%s)", [unused])
    db.execute("DELETE FROM store.matrices WHERE id = ANY (%s)", [unused])


def remove_participant(
    db: Database, stimulus_set: str, participant: str, *, allow_return: bool = False
) -> int:
    """Delete one participant's responses, by their own id or their pseudonym, from all versions.

    Later imports leave them out, unless `allow_return`. Returns the number deleted.
    """
    with db.transaction():
        ids = _versions(db, "set", stimulus_set)
        candidates = pseudonyms(db, stimulus_set, [participant]).tolist()
        found = db.column(
            "DELETE FROM store.set_responses WHERE entry_id = ANY (%s) AND participant = ANY (%s)"
            " RETURNING participant",
            [ids, candidates],
        )
        barred = db.column(
            "DELETE FROM store.removed_participants WHERE set_name = %s AND participant = ANY (%s)"
            " RETURNING participant",
            [stimulus_set, candidates],
        )
        if not found + barred:
            raise NotFoundError(f"{stimulus_set} has no responses from {participant!r}.")
        if not allow_return:
            query = "INSERT INTO store.removed_participants VALUES (%s, %s)"
            db.execute(query, [stimulus_set, (found + barred)[0]])
    return len(found)


@progress("Withdrawing")
def withdraw(db: Database, what: str, name: str) -> int:
    """Delete the results of a `batch`, `model` or `space`, and all that was computed from them.

    The next `score` computes them afresh. Returns the number of batches.
    """
    require_admin(db, "withdraw results")
    with db.transaction():
        db.lock("planning")
        batches, matrices, models = _tainted(db, what, name)
        models += db.column(
            "SELECT model_id FROM store.labels JOIN store.spaces ON entry_id = ANY (sources)"
            " WHERE matrix_id = ANY (%s)",
            [matrices],
        )
        # Marking comes first: it waits for a batch that is just being stored, and stops the rest.
        withdrawn = db.rows(
            "UPDATE store.batches SET state = 'withdrawn' WHERE state <> 'withdrawn'"
            " AND (id = ANY (%s) OR model_id = ANY (%s)) RETURNING id, model_id",
            [batches, models],
        )
        ids, touched = [b.id for b in withdrawn], list({b.model_id or 0 for b in withdrawn})
        for table, _ in PREDICTIONS.values():
            query = f"DELETE FROM store.{table} WHERE model_id = ANY (%s) AND batch_id = ANY (%s)"
            db.execute(query, [touched, ids])
        db.execute("DELETE FROM store.vectors WHERE batch_id = ANY (%s)", [ids])
        db.execute("DELETE FROM store.feature_embeddings WHERE matrix_id = ANY (%s)", [matrices])
        # The replies stay on record, but are not used again.
        db.execute(
            """
            UPDATE store.llm_replies SET readable = false
            WHERE batch_id = ANY (%(ids)s) OR %(whole model)s AND fingerprint IN (
                SELECT fingerprint FROM store.llm_replies WHERE batch_id = ANY (%(ids)s)
            )
            """,
            {"ids": ids, "whole model": what == "model"},
        )
    return len(ids)


def _tainted(db: Database, what: str, name: str) -> tuple[list[int], list[int], list[int]]:
    """The ids of the batches, matrices and models that a name stands for."""
    if what == "batch":
        query = "SELECT id, matrix_id FROM store.batches WHERE id::text = %s"
        if not (batch := db.row(query, [name])):
            raise NotFoundError(f"There is no batch {name}. The view `scores` has batch_id.")
        return [batch.id], [batch.matrix_id] if batch.matrix_id else [], []
    if what == "model":
        known = db.rows("SELECT model, fingerprint, model_id FROM store.named_models")
        by_print = len(name) >= 12
        models = [m[2] for m in known if m[0] == name or (by_print and m[1].startswith(name))]
        if not models:
            raise unknown("model", name, {m.model for m in known})
        return [], [], models
    if what != "space":
        raise unknown("thing to withdraw", what, ["batch", "model", "space"])
    query = "SELECT matrix_id FROM store.spaces WHERE entry_id = ANY (%s)"
    matrices = db.column(query, [_versions(db, "space", name)])
    batches = db.column("SELECT id FROM store.batches WHERE matrix_id = ANY (%s)", [matrices])
    return batches, matrices, []
