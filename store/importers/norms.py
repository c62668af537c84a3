"""Feature norms, wide or long."""

import math
import re

import numpy as np
import pandas as pd

from inductdb.store import limits
from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.spaces.kinds import open_space
from inductdb.store.entities.spaces.norms import NormsSpace
from inductdb.store.entities.spaces.storing import add_matrix, add_space
from inductdb.store.entities.summary import RESCORE, Summary
from inductdb.store.errors import InputError, listing
from inductdb.store.formats.reader import Source, read_table
from inductdb.store.formats.table import Table, header_key
from inductdb.store.importers.aliases import read_aliases
from inductdb.store.importers.matrices import ITEM_HEADERS, check_size, known_values, wide
from inductdb.store.language.names import fold
from inductdb.store.progress import progress


@progress("Importing")
def import_norms(
    db: Database,
    source: Source,
    name: str,
    *,
    scale: float | None = None,
    threshold: float | None = None,
    item: str | None = None,
    feature: str | None = None,
    value: str | None = None,
    aliases: Source | None = None,
    sheet: str | None = None,
    dry_run: bool = False,
) -> Summary:
    """Store feature norms as the space `name`.

    `source` is a path or a DataFrame: the item and a column for each feature, or the columns
    `item`, `feature` and `value`, for which those arguments give other names. `scale` is the value
    that means "surely true", by default the largest. A feature is present from `threshold` up, by
    default half the scale. Once given, both hold for later versions. `aliases` is a second table,
    as `import_aliases` takes. `sheet` picks a worksheet, and `dry_run` stores nothing. Returns
    what was stored.
    """
    named = [re.escape(header_key(name)) for name in (item, feature) if name]
    table = read_table(source, "|".join(["item|concept|feature", *named]), sheet)
    if feature or value or table.find("feature") is not None:
        matrix, left_out = _long(table, item, feature, value)
    else:
        matrix, left_out = wide(table, table.require(item, fix="Check --item.") if item else None)
    gaps = int(matrix.isna().to_numpy().sum())
    values = matrix.fillna(0).to_numpy(np.float32) + np.float32(0)  # No -0.0 in the digest.
    given = _settings(db, name, float(values.max()), scale, threshold)
    scale = float(given.get("scale", values.max()))
    threshold = float(given.get("threshold", scale / 2))
    details = table.provenance | {"given": given}
    if not (0 < scale < math.inf and math.isfinite(threshold)):
        raise InputError(f"The scale is {scale:g}, and must be a number above 0. Check the values.")
    forms = None if aliases is None else read_aliases(aliases)
    with db.transaction(rollback=dry_run):
        matrix_id = add_matrix(db, "norms", list(matrix.columns), list(matrix.index), values)
        entry, new = add_space(db, name, matrix_id, scale, threshold, details, forms)
    notes = [f"The scale is {scale:g}, and a feature is present from {threshold:g}."]
    if gaps:
        notes.append(f"{gaps:,} cells are empty or missing, and count as 0.")
    if new and entry.version > 1:
        notes.append(RESCORE)
    stored = {"items": len(matrix), "features": matrix.shape[1]}
    return Summary(entry, new, stored, left_out, notes, dry_run)


def _settings(
    db: Database, name: str, largest: float, scale: float | None, threshold: float | None
) -> dict[str, float]:
    """The `scale` and `threshold` that were given, now or for the version before."""
    typed = {"scale": scale, "threshold": threshold}
    given = {key: value for key, value in typed.items() if value is not None}
    if len(given) == 2 or not catalogue.lookup(db, "space", name):
        return given
    if not isinstance(before := open_space(db, name), NormsSpace):
        return given
    was_largest = float(before.values(before.items()).max())
    kept = dict(before.entry.details.get("given", {}))
    if before.scale != was_largest:  # Format 0001 did not record what was given.
        kept["scale"] = before.scale
    if before.threshold != before.scale / 2:
        kept["threshold"] = before.threshold
    if scale is not None:  # A threshold is on its scale, so it lapses with that.
        return (kept if scale == before.scale else {}) | given
    same_unit = was_largest / 2 < largest <= max(was_largest, before.scale)
    if not same_unit and kept.keys() - given.keys():
        raise InputError(
            f"{before.entry.pinned_name} has the scale {before.scale:g} and the threshold "
            f"{before.threshold:g}, but the largest value has gone from {was_largest:g} to "
            f"{largest:g}. Give --scale, to say whether the unit is the same."
        )
    return kept | given


def _long(
    table: Table, item: str | None, feature: str | None, value: str | None
) -> tuple[pd.DataFrame, dict[str, int]]:
    item_column = table.require(*[item] if item else ITEM_HEADERS, fix="Name it with --item.")
    feature_column = table.require(feature or "feature", fix="Name it with --feature.")
    value_column = table.require(value, fix="Check --value.") if value else table.find("value")
    if value_column is None:
        for column in set(range(len(table.headers))) - {item_column, feature_column}:
            if table.is_numeric(column):
                raise InputError(
                    f"{table.source} has no column 'value', but {table.headers[column]!r} holds "
                    "numbers. Name it with --value, or remove it to count each feature as 1."
                )
    table.check_length(feature_column, limits.PROPERTY_LENGTH)
    features = table.mapped(feature_column, fold)
    table.refuse(features == "", feature_column, "the feature is missing")
    values = np.ones(len(table)) if value_column is None else table.numbers(value_column)
    rows, items = table.names(item_column).factorize()
    columns, names = features.factorize()
    cells = pd.DataFrame({"row": rows, "column": columns, "value": values})
    clash = cells.duplicated(["row", "column"]) & ~cells.duplicated()
    table.refuse(clash, feature_column, "the item already has another value for {}. Keep one")
    check_size(table, len(items), len(names))
    matrix = np.zeros((len(items), len(names)), np.float32)
    matrix[rows, columns] = known_values(values)
    used = (item_column, feature_column, value_column)
    unread = [header for column, header in enumerate(table.headers) if column not in used]
    return pd.DataFrame(matrix, items, names), {f"other columns ({listing(unread)})": len(unread)}
