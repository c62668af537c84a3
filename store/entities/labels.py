"""Which of the store's models a typed name means, for one set.

The answer never depends on what was scored for another set.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from sqlalchemy import func, select

from inductdb.store.db.database import Database
from inductdb.store.db.views import NAMED_IMPORTS
from inductdb.store.entities import catalogue
from inductdb.store.entities.catalogue import HOW_TO_ADD, Entry
from inductdb.store.entities.inputs import hide_outdated
from inductdb.store.errors import InputError, listing, unknown
from inductdb.store.language.names import several
from inductdb.store.progress import log

# A model is a set's own if versions of the set that hold all these rows were scored with it, and
# from the same sources. So no scoring of another set makes it so.
MODELS_OF_A_SET = """
WITH asked AS (
    SELECT store.short_label(l.label) AS model, l.model_id, l.sources,
        string_agg(DISTINCT defaults, ',') AS defaults, range_agg(s.arguments) AS arguments,
        range_agg(s.options) AS options, range_agg(s.choices) AS choices
    FROM store.entries e JOIN store.sets s ON s.entry_id = e.id
    JOIN store.set_labels USING (entry_id) JOIN store.labels l ON l.id = label_id
    WHERE e.name = %(name)s GROUP BY 1, 2, 3
)
SELECT model, m.current, a.model IS NOT NULL AS asked, coalesce(a.defaults, '') AS defaults,
    m.current AND CASE WHEN m.compares THEN s.arguments <@ a.arguments AND s.choices <@ a.choices
        ELSE s.arguments + s.options <@ a.arguments + a.options END IS TRUE AS own
FROM store.named_models m LEFT JOIN asked a USING (model, model_id, sources), store.sets s
WHERE s.entry_id = %(entry)s
UNION ALL
SELECT model, true, true, '', true FROM store.named_imports WHERE entry_id = %(entry)s AND current
ORDER BY model
"""
SCORED_WITHOUT = """
SELECT label, ARRAY(
    SELECT DISTINCT name || '@' || version FROM store.entries e
    JOIN store.set_labels ON entry_id = e.id JOIN store.labels asked ON asked.id = label_id
    WHERE (asked.label, asked.model_id) = (l.label, l.model_id)
)
FROM store.named_models JOIN store.labels l USING (id) WHERE current AND %s = ANY (lacking)
"""


def scored_without(db: Database, kind: str) -> dict[str, list[str]]:
    """The current labels that would read an entry of this kind, were there one, and their sets."""
    return dict(db.rows(SCORED_WITHOUT, [kind]))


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
    models = db.rows(MODELS_OF_A_SET, {"name": entry.name, "entry": entry.id})
    current = list(dict.fromkeys(model.model for model in models if model.current))
    own = {model.model: model.defaults for model in models if model.own}
    if several(wanted):
        return list(dict.fromkeys(_meant(db, name, current, own) for name in several(wanted)))
    if borrowed:
        return current
    if lapsed := sorted({model.model for model in models if model.asked} - own.keys()):
        log.info("Left out of %s until it is scored again: %s.", entry.name, listing(lapsed))
    return list(own)


def _meant(db: Database, name: str, current: list[str], own: dict[str, str]) -> str:
    """Among the set's own models, the shortest label that has all the name's parts.

    Only if there is none may it be the very label of a model that was asked for another set.
    """
    for label in (f"imported:{name}", f"fitted:fit={name}"):
        if label in own:
            return label
    if name in own:
        return name
    kind, _, rest = name.partition(":")
    for stored, model_kind in (("fit", "fitted"), ("network", "isc-ci")):
        if catalogue.lookup(db, stored, kind):
            name = f"{model_kind}:{stored}={kind},{rest}".rstrip(",")
    parts = _parts(short_label(db, name))
    space = f"space={catalogue.default_name(db, 'space')}"
    fitting = [label for label in own if parts <= _parts(label) | _parts(f":{own[label]}")]
    # A bundle's models keep their labels, after `imported:`.
    fitting = fitting or [one for one in own if parts <= _parts(one.removeprefix("imported:"))]
    fitting = fitting or [label for label in current if _parts(label) in (parts, parts | {space})]
    if not fitting:
        raise unknown("scored model", name, own, "`inductdb score` adds one.")
    fitting = [label for label in fitting if space in _parts(label)] or fitting
    fewest = min(len(_parts(label)) for label in fitting)
    fitting = [label for label in fitting if len(_parts(label)) == fewest]
    if any(_parts(label) != _parts(fitting[0]) for label in fitting):
        raise InputError(f"{name!r} could be any of these. Name it in full: {listing(fitting)}")
    return fitting[0]


def _parts(label: str) -> set[str]:
    """The kind and each `key=value`, with numbers and folders written in one way."""
    kind, _, rest = label.partition(":")
    parts = {kind.strip()}
    for part in filter(None, rest.split(",")):
        key, _, value = map(str.strip, part.partition("="))
        if key == "model" and value and Path(value).is_dir():
            value = str(Path(value).resolve())
        elif key not in HOW_TO_ADD:  # A space may be called 1.0, and another 1.
            with suppress(ValueError):
                value = repr(float(value))
        parts.add(f"{key}={value}")
    return parts
