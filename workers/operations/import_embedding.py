"""Installing what weighs features by a worded property."""

import tempfile
from pathlib import Path

from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue, files
from inductdb.store.entities.summary import Summary
from inductdb.store.progress import progress
from inductdb.workers.backends.embeddings import copy_embedding


def import_embedding(
    db: Database, source: str | Path, name: str, *, dry_run: bool = False
) -> Summary:
    """Store an embedding under `name`. With `dry_run`, only check it.

    `source` is a GloVe text file, or a sentence encoder's folder or Hugging Face id.
    """
    catalogue.check_name(name)
    with tempfile.TemporaryDirectory() as folder, progress("Storing the embedding"):
        sizes = copy_embedding(source, Path(folder))
        with db.transaction(rollback=dry_run):
            saved = files.put_folder(db, Path(folder))
            details = {"source": Path(source).name, "files": saved}
            entry, new = catalogue.add(db, "embedding", name, catalogue.digest_of(saved), details)
    return Summary(entry, new, sizes, dry_run=dry_run)
