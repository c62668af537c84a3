"""A taxonomy.

The columns item, category and optionally typicality. Wider levels may follow the category.
"""

from graphlib import CycleError

import numpy as np
import pandas as pd

from inductdb.store import limits
from inductdb.store.db.bulk import content_digest, copy_frame
from inductdb.store.db.database import Database
from inductdb.store.db.schema import MEMBERSHIPS
from inductdb.store.entities import catalogue
from inductdb.store.entities.labels import scored_without
from inductdb.store.entities.summary import RESCORE, Summary
from inductdb.store.entities.taxonomies import contents_of
from inductdb.store.errors import InputError
from inductdb.store.formats.reader import Source, read_table
from inductdb.store.formats.table import Table
from inductdb.store.importers.matrices import ITEM_HEADERS, REMARKS
from inductdb.store.language.names import singulars
from inductdb.store.progress import progress


@progress("Importing")
def import_categories(
    db: Database, source: Source, name: str, *, sheet: str | None = None, dry_run: bool = False
) -> Summary:
    """Store a taxonomy under `name`.

    `source` is a path or a DataFrame, with `item`, `category` and then any wider levels. A higher
    `typicality` is more typical of the narrowest category. `sheet` picks a worksheet, and
    `dry_run` stores nothing. Returns what was stored.
    """
    table = read_table(source, r"item|concept|category\d*|typicality", sheet)
    if len(table) > limits.TAXONOMY_ITEMS:
        raise InputError(f"{table.source} is over the limit of {limits.TAXONOMY_ITEMS:,} rows.")
    first, levels, ignored = _layout(table)
    memberships = _memberships(table, first, levels)
    try:
        categories = contents_of(memberships)
    except CycleError as error:
        circle = " in ".join(map(repr, error.args[1]))
        raise InputError(f"{table.source} puts a category inside itself: {circle}.") from None
    with db.transaction(rollback=dry_run):
        digest = content_digest(memberships)
        without_one = scored_without(db, "taxonomy")
        entry, new = catalogue.add(db, "taxonomy", name, digest, table.provenance)
        if new:
            copy_frame(db, MEMBERSHIPS, memberships.assign(entry_id=entry.id))
    stored = {
        "items": len(set(memberships["item"]) - set(categories)),
        "categories": len(categories),
        "typicality ratings": int(memberships["typicality"].count()),
    }
    left_out = {f"other columns ({', '.join(ignored)})": len(ignored)}
    notes = [f"The levels are: {', '.join(table.headers[level] for level in levels)}."]
    if new and (entry.version > 1 or without_one):
        notes.append(RESCORE)
    return Summary(entry, new, stored, left_out, notes, dry_run)


def _layout(table: Table) -> tuple[int, list[int], list[str]]:
    """The item's column, the levels' columns from the narrowest, and the headers of the rest."""
    named = table.find(*ITEM_HEADERS, "exemplar", "member")
    first, typicality = named or 0, table.find("typicality")
    others = [column for column in range(len(table.keys)) if column not in (first, typicality)]
    levels = [c for c in others if table.keys[c] not in REMARKS and not table.is_numeric(c)]
    if named is None and not any(table.keys[level].startswith("category") for level in levels):
        table.require("item", fix="Use the header item, category.")
    if not levels:
        table.require("category")
        raise InputError(f"{table.source} has numbers for categories. Give their names.")
    return first, levels, [table.headers[column] for column in others if column not in levels]


def _memberships(table: Table, first: int, levels: list[int]) -> pd.DataFrame:
    """A row for each `item` and the `category` that directly holds it, with its `typicality`."""
    rated = table.find("typicality")
    typicality = np.full(len(table), np.nan) if rated is None else table.numbers(rated)
    member, links = table.names(first), []
    for level in levels:
        is_wider = level != levels[0]
        category = table.names(level, required=not is_wider)
        link = pd.DataFrame({"item": member, "category": category, "typicality": typicality})
        clash = link.duplicated(["item", "category"]) & ~link.duplicated()
        table.refuse(clash, first, "{} already has another typicality in this category")
        link = link[category != ""]
        if is_wider:
            _require_wider(table, level, link)
            link = link[link["item"] != link["category"]]
        links.append(link)
        # At the next level, this one's categories are the members.
        member, typicality = category.where(category != "", member), np.full(len(table), np.nan)
    memberships = pd.concat(links)
    named = set(memberships["category"])  # `Birds` beside `bird` is the same category.
    same = {name: singular for name in named for singular in singulars(name) if singular in named}
    memberships = memberships.replace(same).drop_duplicates(["item", "category"])
    return memberships.sort_values(["category", "item"], ignore_index=True)


def _require_wider(table: Table, level: int, link: pd.DataFrame) -> None:
    """A column is no wider level if it splits every category of the one before."""
    if (link.groupby("item")["category"].nunique() > 1).all():
        raise InputError(
            f"{table.source}: {table.headers[level]!r} is not a wider level than the column "
            "before it. Put the narrowest level first, and remove columns that are no levels."
        )
