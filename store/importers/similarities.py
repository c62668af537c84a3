"""A table of human pair ratings, which SCM and the generators can use in place of cosines."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from inductdb.store.db.database import Database
from inductdb.store.entities.spaces.storing import add_matrix, add_space
from inductdb.store.entities.summary import Summary
from inductdb.store.errors import InputError, listing
from inductdb.store.formats.reader import Source, read_table
from inductdb.store.formats.table import Table
from inductdb.store.importers.matrices import check_size, known_values, wide
from inductdb.store.progress import progress


@progress("Importing")
def import_similarities(
    db: Database,
    source: Source,
    name: str,
    *,
    scale: float | None = None,
    sheet: str | None = None,
    dry_run: bool = False,
) -> Summary:
    """Store ratings of pairs as the space `name`.

    `source` is a path or a DataFrame: `item 1`, `item 2` and `value`, or a square matrix. A pair
    that is rated one way has that value both ways. `scale` is an item's similarity to itself: by
    default 1, or the largest value if that is more. `sheet` picks a worksheet, and `dry_run`
    stores nothing. Returns what was stored.
    """
    table = read_table(source, "item[12]?", sheet)
    matrix = _square(table) if table.find("item 1") is None else _pairs(table)
    values = matrix.to_numpy(np.float32, copy=True)
    rated = int(np.triu(~np.isnan(values) | ~np.isnan(values.T), 1).sum())
    if not rated:
        raise InputError(f"{table.source} rates no pair of different items.")
    largest = float(np.nanmax(values))
    scale = max(1, largest) if scale is None else scale
    if not np.float32(scale) >= largest > 0:
        raise InputError(f"The largest value is {largest:g}. It must be above 0, and in the scale.")
    if (np.diag(values) < largest / 2).all():
        raise InputError(
            f"In {table.source} items are unlike themselves, so these look like distances. "
            "Turn them into similarities, or leave the diagonal empty."
        )
    values = np.where(np.isnan(values), values.T, values)
    np.fill_diagonal(values, scale)
    items = list(matrix.index)
    with db.transaction(rollback=dry_run):
        matrix_id = add_matrix(db, "similarities", items, items, values)
        entry, new = add_space(db, name, matrix_id, scale, scale / 2, table.provenance)
    notes = [f"An item's similarity to itself is {scale:g}."]
    return Summary(entry, new, {"items": len(items), "pairs": rated}, {}, notes, dry_run)


def _pairs(table: Table) -> pd.DataFrame:
    fix = "Use the header item 1, item 2, value."
    first, second = table.require("item 1"), table.require("item 2", fix=fix)
    value = table.require("value", "similarity", "rating", fix=fix)
    pairs = pd.DataFrame({"a": table.names(first), "b": table.names(second)})
    pairs["value"] = known_values(table.numbers(value))
    clash = pairs.duplicated(["a", "b"]) & ~pairs.duplicated()
    table.refuse(clash, value, "the pair already has another value. Keep one, or their mean")
    items = sorted({*pairs["a"].unique(), *pairs["b"].unique()})
    check_size(table, len(items), len(items))
    square = pairs.drop_duplicates().pivot(index="a", columns="b", values="value")
    return square.reindex(index=items, columns=items)


def _with_row_names(table: Table) -> Table:
    """The rows are in the order of the header."""
    names, columns, numbers = table.headers, table.columns, table.row_numbers
    # A triangle without its diagonal has an empty first or last row, which the reader drops.
    lower, upper = table.is_missing(len(names) - 1).all(), table.is_missing(0).all()
    if len(table) == len(names) - 1 and (lower or upper):
        place = 0 if lower else len(table)
        columns = [pa.concat_arrays([c[:place], pa.array([""]), c[place:]]) for c in columns]
        numbers = np.insert(numbers, place, 0)
    if len(numbers) != len(names):
        return table
    columns = [pa.array(names), *columns]
    return replace(table, headers=["item", *names], columns=columns, row_numbers=numbers)


def _square(table: Table) -> pd.DataFrame:
    layouts = "It needs the header item 1, item 2, value, or to be a square matrix"
    if (table.is_missing(0) | table.text(0).str.fullmatch(r"\W?[\d.,]+(e.\d+)?")).all():
        table = _with_row_names(table)
    if len(table.headers) != len(table) + 1:
        raise InputError(f"{table.source} is not a table of similarities. {layouts}.")
    matrix, _ = wide(table)
    if odd := sorted(set(matrix.index) ^ set(matrix.columns)):
        raise InputError(f"{table.source} lacks a row or a column for {listing(odd)}. {layouts}.")
    return matrix.sort_index(axis="index").sort_index(axis="columns")
