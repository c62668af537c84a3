"""Vectors that were made elsewhere, where the source may be a sentence encoder."""

import re
import tempfile
from pathlib import Path

import pandas as pd

from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue, files
from inductdb.store.entities.spaces.storing import add_matrix, add_space
from inductdb.store.entities.spaces.vectors import EncoderSpace, numbered
from inductdb.store.entities.summary import RESCORE, Summary
from inductdb.store.formats.reader import Source
from inductdb.store.importers import vectors
from inductdb.store.progress import progress
from inductdb.workers.backends.embeddings import copy_embedding

HUB_ID = re.compile(r"[\w-]+/[\w.-]+")
FILE_ENDING = re.compile(r"\.[a-z]+$", re.IGNORECASE)


def import_vectors(
    db: Database, source: Source, name: str, *, sheet: str | None = None, dry_run: bool = False
) -> Summary:
    """Store vectors as the space `name`, unless `dry_run`. Returns what was stored.

    `source` is a path or a DataFrame with the item and a column for each dimension, in any `sheet`,
    or a GloVe or word2vec text file. A sentence encoder's folder or Hugging Face id makes a space
    that takes any word.
    """
    if isinstance(source, pd.DataFrame) or not _is_encoder(str(source)):
        return vectors.import_vectors(db, source, name, sheet=sheet, dry_run=dry_run)
    catalogue.check_name(name)
    with tempfile.TemporaryDirectory() as folder, progress("Storing the encoder"):
        sizes = copy_embedding(Path(source).expanduser().as_posix(), Path(folder))
        with db.transaction(rollback=dry_run):
            network = {"files": files.put_folder(db, Path(folder)), "words": []}
            features = numbered(sizes["dimensions"])
            matrix_id = add_matrix(db, EncoderSpace.kind, features, details=network)
            entry, new = add_space(db, name, matrix_id, 1, 0.5, {"source": Path(source).name})
    notes = [RESCORE] if new and entry.version > 1 else []
    return Summary(entry, new, sizes, notes=notes, dry_run=dry_run)


def _is_encoder(source: str) -> bool:
    if (path := Path(source).expanduser()).exists():
        return path.is_dir()
    return bool(HUB_ID.fullmatch(source)) and not FILE_ENDING.search(source)
