"""Installing what weighs features by a worded property."""

import tempfile
from pathlib import Path

from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue, files
from inductdb.store.entities.labels import scored_without, short_label
from inductdb.store.entities.summary import RESCORE, Summary
from inductdb.store.errors import InductDBError, listing
from inductdb.store.progress import progress
from inductdb.workers.backends.embeddings import copy_embedding
from inductdb.workers.operations.score import score


def import_embedding(
    db: Database, source: str | Path, name: str, *, dry_run: bool = False
) -> Summary:
    """Store an embedding under `name`. With `dry_run`, only check it.

    `source` is a GloVe text file, or a sentence encoder's folder or Hugging Face id. Sets that
    were scored while the store had no embedding are scored again, so their scores stay current.
    """
    catalogue.check_name(name)
    with tempfile.TemporaryDirectory() as folder, progress("Storing the embedding"):
        sizes = copy_embedding(source, Path(folder))
        with db.transaction(rollback=dry_run):
            waiting = scored_without(db, "embedding")
            saved = files.put_folder(db, Path(folder))
            details = {"source": Path(source).name, "files": saved}
            entry, new = catalogue.add(db, "embedding", name, catalogue.digest_of(saved), details)
    summary = Summary(entry, new, sizes, dry_run=dry_run)
    if new and entry.version > 1:
        summary.notes.append(RESCORE)
    if not dry_run:
        summary.notes += [_score_again(db, label, sets) for label, sets in waiting.items() if sets]
    return summary


def _score_again(db: Database, label: str, sets: list[str]) -> str:
    try:
        score(db, sets, label)
    except InductDBError as error:
        return f"{label} needs scoring again, which failed here: {error}"
    return f"Scored {listing(sets)} again with {short_label(db, label)}, which now reads it."
