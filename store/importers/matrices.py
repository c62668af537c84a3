"""Reading a table that has a row for each item and a column for each feature."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from inductdb.store import limits
from inductdb.store.arrays import Floats
from inductdb.store.errors import InputError, listing
from inductdb.store.formats.numbers import is_unanswered
from inductdb.store.formats.table import Table
from inductdb.store.language.names import fold

ITEM_HEADERS = ("item", "concept", "name", "word", "cue")
REMARKS = ("note", "notes", "comment", "comments", "remark", "remarks", "source", "id", "plural")
TICKS = {"x", "yes", "no", "y", "n", "true", "false", "t", "f", "✓", "✔", "+", "-", "?", "inf"}
LONG_LAYOUT = "or the columns item, feature and value"
TOTALS = ("total", "totals", "sum", "mean", "average")


def check_size(table: Table, rows: int, columns: int) -> None:
    if rows * columns > limits.MATRIX_CELLS:
        raise InputError(
            f"{table.source} makes a matrix of {rows:,} by {columns:,}, which is over the limit "
            f"of {limits.MATRIX_CELLS:,} cells. Leave out rare items or features."
        )


def known_values(values: Floats) -> Floats:
    return np.where(is_unanswered(values), np.nan, values)


def _is_description(table: Table, column: int) -> bool:
    """Whether a column holds words alone, such as each item's class. Ticks are meant as values."""
    for cells in (table.columns[column][:20], table.columns[column]):
        if pc.any(pc.match_substring_regex(cells, r"^\W?[\d.,]+")).as_py():
            return False
    words = set(table.text(column)[~table.is_missing(column)].str.lower())
    return bool(words) and words.isdisjoint(TICKS)


def wide(
    table: Table, item: int | None = None, other_layout: str = LONG_LAYOUT
) -> tuple[pd.DataFrame, dict[str, int]]:
    """A row for each item and a column for each feature, and counts of what is left out."""
    named = [column for column, key in enumerate(table.keys) if key in ("", *ITEM_HEADERS)]
    first = named[0] if named and not table.is_numeric(named[0]) else 0
    first = first if item is None else item
    others = [column for column in range(len(table.keys)) if column != first]
    columns = [c for c in others if table.keys[c] not in REMARKS + TOTALS]
    columns = [column for column in columns if column > first] or columns
    columns = [column for column in columns if not _is_description(table, column)] or columns
    if not columns or table.is_numeric(first):
        raise InputError(
            f"{table.source} needs a column of item names and then a column for each feature, "
            f"{other_layout}."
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
    matrix = pd.DataFrame(known_values(table.block(columns)), items, features)
    at_the_bottom = np.arange(len(items)) >= max(2, len(items) - 2)
    footer = matrix.index.isin(TOTALS) & at_the_bottom
    unread = [table.headers[column] for column in sorted(set(others) - set(columns))]
    left_out = {
        "rows of totals": int(footer.sum()),
        f"other columns ({listing(unread)})": len(unread),
    }
    return matrix[~footer], left_out
