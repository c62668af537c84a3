"""Which of the store's models a typed name means, for one set.

The answer never depends on what was scored for another set.
"""

from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import func, select

from inductdb.store.db.database import Database
from inductdb.store.db.views import NAMED_IMPORTS
from inductdb.store.entities import catalogue
from inductdb.store.entities.catalogue import Entry
from inductdb.store.entities.inputs import hide_outdated
from inductdb.store.errors import InputError, listing, unknown
from inductdb.store.language.names import several

CURRENT = """
SELECT model, imported_id IS NOT NULL OR model IN (
    SELECT store.short_label(label) FROM store.set_labels WHERE set_name = %s
) AS own
FROM store.set_models WHERE entry_id = %s AND current ORDER BY model
"""


def note_scored(db: Database, set_names: Sequence[str], label: str) -> None:
    """Record that someone asked for a model's scores on these sets."""
    db.execute(
        "INSERT INTO store.set_labels SELECT unnest(%s::text[]), %s ON CONFLICT DO NOTHING",
        [list(set_names), label],
    )


def short_label(db: Database, label: str) -> str:
    """A label as users see it: without the taxonomy and embedding that are the store's defaults."""
    return str(db.value(select(func.store.short_label(label))))


def imported_labels(db: Database, entry: Entry) -> list[str]:
    return db.column(select(NAMED_IMPORTS.c.model).filter_by(entry_id=entry.id))


def current_models(
    db: Database, entry: Entry, wanted: str | Sequence[str] = (), *, borrowed: bool = False
) -> list[str]:
    """The labels of the wanted models, or else of all that the set was scored with.

    With `borrowed`, "all" takes in those that were asked only for other sets.
    """
    hide_outdated(db)
    labels = dict(db.rows(CURRENT, [entry.name, entry.id]))
    own = [label for label in labels if labels[label]]
    chosen = [_meant(db, name, list(labels), own) for name in several(wanted)]
    return list(dict.fromkeys(chosen)) or (list(labels) if borrowed else own)


def _meant(db: Database, name: str, labels: list[str], own: list[str]) -> str:
    """The label itself, or what `score` would take the name for.

    Failing that, it is the shortest label that has those parts, among the set's own models.
    """
    for label in (name, f"imported:{name}", f"fitted:fit={name}"):
        if label in own or (label in labels and (label != name or "space=" in name)):
            return label
    kind, colon, rest = name.partition(":")
    for stored, model_kind in (("fit", "fitted"), ("network", "isc-ci")):
        if catalogue.lookup(db, stored, kind):
            name = f"{model_kind}:{stored}={kind}{',' * bool(colon)}{rest}"
    parts = _parts(short_label(db, name))
    space = f"space={catalogue.default_name(db, 'space')}"
    fitting = [label for label in own if parts <= _parts(label)]
    fitting = fitting or [label for label in labels if _parts(label) in (parts, parts | {space})]
    if not fitting:
        raise unknown("scored model", name, own, "`inductdb score` adds one.")
    fitting = [label for label in fitting if space in _parts(label)] or fitting
    fewest = min(len(_parts(label)) for label in fitting)
    if len(fitting := [label for label in fitting if len(_parts(label)) == fewest]) > 1:
        raise InputError(f"{name!r} could be any of these. Name it in full: {listing(fitting)}")
    return fitting[0]


def _parts(label: str) -> set[str]:
    kind, _, rest = label.partition(":")
    pairs = [[side.strip() for side in part.split("=", 1)] for part in rest.split(",") if part]
    for pair in pairs:
        if pair[0] == "model" and pair[-1] and Path(pair[-1]).is_dir():
            pair[-1] = str(Path(pair[-1]).resolve())
    return {kind.strip(), *map("=".join, pairs)}
