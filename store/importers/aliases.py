"""Other names for a space's items, and their forms in sentences."""

import pandas as pd

from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.spaces.kinds import open_space
from inductdb.store.entities.spaces.storing import add_space
from inductdb.store.entities.summary import RESCORE, Summary
from inductdb.store.entities.taxonomies import all_categories
from inductdb.store.errors import listing
from inductdb.store.formats.reader import Source, read_table
from inductdb.store.language.names import fold
from inductdb.store.progress import progress

FORMS = ("alias", "plural", "display")


@progress("Importing")
def import_aliases(
    db: Database, source: Source, space: str, *, sheet: str | None = None, dry_run: bool = False
) -> Summary:
    """Add other names and wordings to a `space`, as a new version of it.

    `source` is a path or a DataFrame, with `item` and any of `alias`, `plural` and `display`.
    `sheet` picks a worksheet, and `dry_run` stores nothing. Returns what was stored.
    """
    forms = read_aliases(source, sheet)
    with db.transaction(rollback=dry_run):
        catalogue.lock_name(db, "space", space)
        old = open_space(db, space)
        items = forms["item"] if old.any_word else old.items()
        # A category has no vector of its own, but it too is put into sentences.
        worded = forms["item"].isin(all_categories(db)) & (forms["form"] != "alias")
        known = forms["item"].isin(items) | worded
        entry, new = add_space(
            db, space, old.matrix_id, old.scale, old.threshold, old.entry.details, forms[known]
        )
    counts = forms[known]["form"].value_counts()
    stored = {f"{form} forms": int(counts.get(form, 0)) for form in FORMS}
    absent = forms[~known]["item"].unique()
    left_out = {f"items that the space lacks ({listing(absent)})": len(absent)}
    return Summary(entry, new, stored, left_out, [RESCORE] if new else [], dry_run)


def read_aliases(source: Source, sheet: str | None = None) -> pd.DataFrame:
    table = read_table(source, "|".join(FORMS), sheet)
    item_column = table.require("item", "name", "concept", "singular")
    items = table.names(item_column)
    table.require(*FORMS, fix="It needs at least one of alias, plural and display.")
    parts = []
    for form in FORMS:
        if (column := table.find(form)) is None:
            continue
        text = table.names(column, required=False) if form == "alias" else table.phrases(column)
        part = pd.DataFrame({"form": form, "item": items, "text": text})
        given = (text != "") & ~part.assign(text=text.map(fold)).duplicated()
        subject = text if form == "alias" else items
        clash = subject.where(given).duplicated() & given
        table.refuse(clash, column, f"{{}} contradicts an earlier row's {form}")
        parts.append(part[given])
    return pd.concat(parts, ignore_index=True)
