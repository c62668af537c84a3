"""Vectors that were made elsewhere: an items-by-dimensions table, or a file of word vectors."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from inductdb.store import limits
from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.spaces.storing import add_matrix, add_space
from inductdb.store.entities.spaces.vectors import VectorsSpace, numbered
from inductdb.store.entities.summary import RESCORE, Summary
from inductdb.store.errors import InputError
from inductdb.store.formats.reader import Source, read_table
from inductdb.store.formats.table import Table
from inductdb.store.formats.word_vectors import is_word_vectors, read_word_vectors
from inductdb.store.importers.matrices import ITEM_HEADERS, wide
from inductdb.store.language.names import fold
from inductdb.store.progress import progress

Read = tuple[pd.DataFrame, dict[str, int], dict[str, Any]]
"""The matrix, counts of what was left out, and where it came from."""


@progress("Importing")
def import_vectors(
    db: Database, source: Source, name: str, *, sheet: str | None = None, dry_run: bool = False
) -> Summary:
    """Store vectors as the space `name`.

    `source` is a path or a DataFrame with the item and a column for each dimension, or a GloVe or
    word2vec text file. `sheet` picks a worksheet, and `dry_run` stores nothing. Returns what was
    stored.
    """
    catalogue.check_name(name)
    path = None if isinstance(source, pd.DataFrame) else Path(source).expanduser()
    if path and path.is_file() and is_word_vectors(path):
        matrix, left_out, details = _words(path)
    else:
        matrix, left_out, details = _table(read_table(source, "|".join(ITEM_HEADERS), sheet))
    values = matrix.to_numpy(np.float32) + np.float32(0)  # No -0.0 in the digest.
    if not values.any():
        raise InputError("Every value is 0, so these vectors tell no items apart.")
    scale = max(1.0, float(values.max()))
    with db.transaction(rollback=dry_run):
        features, items = list(matrix.columns), list(matrix.index)
        matrix_id = add_matrix(db, VectorsSpace.kind, features, items, values)
        entry, new = add_space(db, name, matrix_id, scale, scale / 2, details)
    notes = [RESCORE] if new and entry.version > 1 else []
    stored = {"items": len(items), "dimensions": len(features)}
    return Summary(entry, new, stored, left_out, notes, dry_run)


def _words(path: Path) -> Read:
    """Names know no case. Of `Apple` and `apple` the second stays, and of others the first."""
    written, vectors = read_word_vectors(path, limits.MATRIX_CELLS)
    words = pd.DataFrame(
        {"name": map(fold, written), "capitals": [w != w.lower() for w in written]}
    )
    usable = words[words["name"].str.len().between(1, limits.NAME_LENGTH)]
    kept = usable.sort_values("capitals", kind="stable").drop_duplicates("name")
    matrix = pd.DataFrame(vectors[kept.index], kept["name"], numbered(vectors.shape[1]), copy=False)
    left_out = {
        "other spellings of a word": len(usable) - len(kept),
        "blank or overlong words": len(words) - len(usable),
    }
    return matrix, left_out, {"file": path.name}


def _table(table: Table) -> Read:
    matrix, left_out = wide(_with_named_columns(table))
    gaps = matrix.isna()
    if gaps.any(axis=None):
        item = gaps.any(axis=1).idxmax()
        raise InputError(
            f"{table.source} has no value for {item!r} in the column {gaps.loc[item].idxmax()!r}. "
            "A vector needs every value: fill it in, or leave the row out."
        )
    return matrix, left_out, table.provenance


def _with_named_columns(table: Table) -> Table:
    """Numbers in the top row are a header if they count up, and else the first item's vector."""
    top = pd.to_numeric(pd.Series(table.headers[1:]).str.replace(",", "."), errors="coerce")
    if top.empty or top.isna().any():
        return table
    named = replace(table, headers=["item", *numbered(len(top))])
    if top[0] in (0, 1) and (top.diff()[1:] == 1).all():
        return named
    cells = zip(table.headers, table.columns, strict=True)
    columns = [pa.concat_arrays([pa.array([first], rest.type), rest]) for first, rest in cells]
    return replace(
        named, columns=columns, row_numbers=np.r_[table.row_numbers[0] - 1, table.row_numbers]
    )
