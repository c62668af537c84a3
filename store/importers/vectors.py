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
from inductdb.store.formats.numbers import BadNumber, parse_numbers
from inductdb.store.formats.reader import Source, read_table
from inductdb.store.formats.table import Table
from inductdb.store.formats.word_vectors import is_word_vectors, read_word_vectors
from inductdb.store.importers.matrices import ITEM_HEADERS, wide
from inductdb.store.language.names import fold
from inductdb.store.progress import progress

# No header is looked for below the top, since in a table without one `word` may be just a word.
NO_HEADER = "(?!)"
OTHER_LAYOUT = "or else a word and its numbers on each line, with spaces between and no header"
Read = tuple[pd.DataFrame, dict[str, int], dict[str, Any]]
"""The matrix, counts of what was left out, and where it came from."""


@progress("Importing")
def import_vectors(
    db: Database, source: Source, name: str, *, sheet: str | None = None, dry_run: bool = False
) -> Summary:
    """`workers.import_vectors`, for a table or a file of word vectors."""
    catalogue.check_name(name)
    path = None if isinstance(source, pd.DataFrame) else Path(source).expanduser()
    if path and path.is_file() and is_word_vectors(path):
        matrix, left_out, details = _words(path)
    else:
        matrix, left_out, details = _table(read_table(source, NO_HEADER, sheet))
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
    named = _with_named_columns(table)
    matrix, left_out = wide(named, other_layout=OTHER_LAYOUT)
    left_out["top row of whole numbers, taken as the header"] = int(
        named is not table and len(named) == len(table) and table.keys[0] != ""
    )
    gaps = matrix.isna()
    if gaps.any(axis=None):
        item = gaps.any(axis=1).idxmax()
        raise InputError(
            f"{table.source} has no value for {item!r} in the column {gaps.loc[item].idxmax()!r}. "
            "A vector needs every value: fill it in, or leave the row out."
        )
    return matrix, left_out, table.provenance


def _with_named_columns(table: Table) -> Table:
    """A top row of numbers is a header if they are labels, and else the first item's vector."""
    top = np.array([_number(header) for header in table.headers[1:]])
    is_number = ~np.isnan(top)
    if is_number.sum() <= len(top) / 2:
        return table
    named = replace(table, headers=["item", *numbered(len(top))])
    counting_up = top[0] in (0, 1) and (np.diff(top) == 1).all()
    if counting_up or (table.keys[0] in ("", *ITEM_HEADERS) and (top[is_number] % 1 == 0).all()):
        return named if is_number.all() else table
    cells = zip(table.headers, table.columns, strict=True)
    columns = [pa.concat_arrays([pa.array([first], rest.type), rest]) for first, rest in cells]
    rows = np.r_[table.row_numbers[0] - 1, table.row_numbers]
    return replace(named, columns=columns, row_numbers=rows)


def _number(cell: str) -> float:
    try:
        return float(parse_numbers(pa.array([cell]), commas_expected=True)[0])
    except BadNumber:
        return np.nan
