"""Reading a table that has a row for each item and a column for each feature."""

import numpy as np
import pandas as pd

from inductdb.store import limits
from inductdb.store.errors import InputError, listing
from inductdb.store.formats.table import Table
from inductdb.store.language.names import fold

ITEM_HEADERS = ("item", "concept", "name", "word")
REMARKS = ("note", "notes", "comment", "comments", "remark", "remarks", "source", "id", "plural")
TOTALS = ("total", "totals", "sum", "mean", "average")


def check_size(table: Table, rows: int, columns: int) -> None:
    if rows * columns > limits.MATRIX_CELLS:
        raise InputError(
            f"{table.source} makes a matrix of {rows:,} by {columns:,}, which is over the limit "
            f"of {limits.MATRIX_CELLS:,} cells. Leave out rare items or features."
        )


def wide(table: Table) -> tuple[pd.DataFrame, dict[str, int]]:
    """A row for each item and a column for each feature, and counts of what is left out."""
    named = [column for column, key in enumerate(table.keys) if key in ("", *ITEM_HEADERS)]
    first = named[0] if named and not table.is_numeric(named[0]) else 0
    others = [column for column in range(len(table.keys)) if column != first]
    columns = [c for c in others if c > first and table.keys[c] not in REMARKS + TOTALS]
    if not columns or table.is_numeric(first):
        raise InputError(
            f"{table.source} needs a column of item names and then a column for each feature, "
            "or the columns item, feature and value."
        )
    for column in columns:
        table.check_header(column)
    items = table.names(first)
    table.refuse(items.duplicated(), first, "{} already has a row. Keep one of them")
    features = pd.Index([fold(table.headers[column]) for column in columns])
    if features.has_duplicates:
        twice = features[features.duplicated()][0]
        raise InputError(f"{table.source} has two columns named {twice!r}. Rename or remove one.")
    if pd.to_numeric(features, errors="coerce").notna().all():
        raise InputError(
            f"{table.source} has numbers for a header. Add a row that names the columns."
        )
    check_size(table, len(items), len(features))
    matrix = pd.DataFrame(table.block(columns), items, features)
    at_the_bottom = np.arange(len(items)) >= max(2, len(items) - 2)
    footer = matrix.index.isin(TOTALS) & at_the_bottom
    unread = [table.headers[column] for column in sorted(set(others) - set(columns))]
    left_out = {
        "rows of totals": int(footer.sum()),
        f"other columns ({listing(unread)})": len(unread),
    }
    return matrix[~footer], left_out
