"""What the store holds: lists, and the details of one name."""

import pandas as pd
from sqlalchemy import select

from inductdb.store.db.bulk import frame
from inductdb.store.db.database import Database
from inductdb.store.db.views import NAMED_MODELS, NEWEST
from inductdb.store.entities import catalogue
from inductdb.store.entities.catalogue import HOW_TO_ADD, Entry
from inductdb.store.entities.cells import cells_of, levels_of
from inductdb.store.entities.inputs import hide_outdated
from inductdb.store.entities.spaces.kinds import how_to_score_any_word, open_space
from inductdb.store.entities.spaces.space import Space
from inductdb.store.errors import NoVectorError, listing, unknown
from inductdb.store.language.names import Unmatched, feature_text, fold
from inductdb.store.progress import log, progress

IS_DEFAULT = "(e.kind, e.name) IN (SELECT kind, name FROM store.defaults) AS default"
MADE = "e.owner, e.created_at::date::text AS created"
NAMES_ALONE = ("files", "arms", "models", "similarity split")
"""Details whose values are too long to show."""
LISTS = {
    "sets": f"""
        SELECT name, version, (details ->> 'arguments')::int AS arguments,
            (details ->> 'choices')::int AS choices,
            (SELECT count(*) FROM store.set_responses WHERE entry_id = e.id AND NOT excluded)
                AS responses, {MADE}
        FROM store.newest e WHERE kind = 'set' ORDER BY name""",
    "spaces": f"""
        SELECT name, version, m.kind,
            (SELECT count(*) FROM store.vectors WHERE matrix_id = m.id) AS items,
            cardinality(features) AS features, scale, threshold, {IS_DEFAULT}, {MADE}
        FROM store.newest e JOIN store.spaces ON entry_id = e.id
        JOIN store.matrices m ON m.id = matrix_id ORDER BY name""",
    "taxonomies": f"""
        SELECT name, version, counts.*, {IS_DEFAULT}, {MADE} FROM store.newest e, LATERAL (
            SELECT count(DISTINCT category) AS categories, count(*) AS memberships,
                count(typicality) AS typicality_ratings
            FROM store.memberships WHERE entry_id = e.id
        ) counts WHERE kind = 'taxonomy' ORDER BY name""",
    "assets": f"""
        SELECT kind, name, version, {IS_DEFAULT}, {MADE} FROM store.newest e
        WHERE kind NOT IN ('set', 'space', 'taxonomy', 'study') ORDER BY kind, name""",
    "models": f"""
        SELECT model, fingerprint, current, {MADE} FROM store.named_models e ORDER BY model, id""",
    "users": """
        SELECT login, role, (
            SELECT count(*) FROM store.newest WHERE store.name_owner(kind, name) = login
        ) AS names
        FROM store.logins
        FULL JOIN (SELECT DISTINCT owner AS login FROM store.entries) owners USING (login)
        ORDER BY login""",
    "views": """
        SELECT relname::text AS view, obj_description(c.oid) AS description,
            string_agg(attname, ', ' ORDER BY attnum) AS columns
        FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
        WHERE relkind = 'v' AND relnamespace = 'public'::regnamespace GROUP BY c.oid ORDER BY 1""",
}


def stored(db: Database, what: str) -> pd.DataFrame:
    """A row for each thing of one sort. `what` says which:

    - `sets`: `name`, `version`, and its numbers of `arguments`, `choices` and `responses`.
    - `spaces`: `name`, `version`, `kind`, `items`, `features`, `scale`, `threshold` and `default`.
    - `taxonomies`: `name`, `version`, `categories`, `memberships` and `default`.
    - `assets`, which are embeddings, networks, fits and prompts: `kind`, `name` and `version`.
    - `models`: each `model` that has scored, its `fingerprint`, and whether it is `current`.
    - `users`: each `login`, its `role` unless it is gone, and how many `names` it owns.
    - `views`: each SQL `view`, its `description` and its `columns`.
    """
    if what not in LISTS:
        raise unknown("list", what, LISTS)
    hide_outdated(db)
    return frame(db, LISTS[what])


def versions(db: Database, name: str, kind: str = "set") -> pd.DataFrame:
    """Each `version` of a `name` of some `kind`, newest first.

    It has the `owner` who made it, when it was `created`, a set's `arguments` and `choices`, and
    the `source`: a file, a generated effect or a citation.
    """
    query = """
        SELECT version, owner, to_char(created_at, 'YYYY-MM-DD HH24:MI') AS created,
            (details ->> 'arguments')::int AS arguments, (details ->> 'choices')::int AS choices,
            coalesce(details ->> 'citation', details ->> 'file', details #>> '{recipe,effect}')
                AS source
        FROM store.entries WHERE (kind, name) = (%s, %s) ORDER BY version DESC"""
    return frame(db, query, [kind, catalogue.find(db, kind, name).name])


@progress("Reading")
def show(db: Database, name: str, *, space: str | None = None, top: int = 10) -> pd.DataFrame:
    """The `kind`, `fact` and `value` of all that is stored under a `name`.

    Any other name is taken for an item of the default space, or of `space`. It then returns the
    `kind`, `name` and `value` of the item's `top` features, and of as many nearest items.
    """
    entries = [] if space else [e for k in HOW_TO_ADD if (e := catalogue.lookup(db, k, name))]
    facts = [(entry.kind, *fact) for entry in entries for fact in _facts(db, entry)]
    hide_outdated(db)
    models = db.rows(select(NAMED_MODELS).filter_by(model=name, current=True))
    facts += [("model", key, getattr(m, key)) for m in models for key in ("spec", "fingerprint")]
    if facts:
        return pd.DataFrame(facts, columns=["kind", "fact", "value"]).astype("str")
    names = db.column(select(NEWEST.c.name))
    if not (space or catalogue.default_name(db, "space")):
        raise unknown("name", name, names)
    try:
        return _item(open_space(db, space), fold(name), top)
    except Unmatched as reason:
        raise unknown(
            "name", name, names, f"As an item, {reason}. {how_to_score_any_word(db)}."
        ) from None


def _facts(db: Database, entry: Entry) -> list[tuple[str, object]]:
    made = db.row(f"SELECT {MADE} FROM store.entries e WHERE id = %s", [entry.id])
    facts = {"name": entry.pinned_name, "digest": entry.digest} | made._asdict()
    if entry.kind == "space":
        space = open_space(db, entry.pinned_name)
        facts |= {"holds": space.kind, "items": len(space.items()), "features": len(space.features)}
        facts |= {"scale": space.scale, "threshold": space.threshold}
    if entry.kind == "set":
        cells = cells_of(db, entry.name)
        for factor, levels in levels_of(cells).items():
            facts[f"factor {factor}"] = listing(sorted(levels.dropna().unique()))
        scales = sorted({cell.scale for cell in cells.values() if cell.scale})
        facts["scale"] = listing(f"{low:g} to {high:g}" for low, high in scales)
    for key, value in entry.details.items():
        if key == "covariates":
            value = [name for name, _ in value]
        if isinstance(value, dict):
            value = listing(
                value if key in NAMES_ALONE else (f"{k}={v}" for k, v in value.items()), 20
            )
        facts[key] = listing(value) if isinstance(value, list) else value
    return [(key, value) for key, value in facts.items() if value not in ("", None)]


def _item(space: Space, name: str, top: int) -> pd.DataFrame:
    item, items = space.vocabulary().match(name), space.items()
    if item not in items:
        raise NoVectorError(
            f"{space.entry.name} has no vector for {item!r} yet. Scoring computes it."
        )
    for caution in space.cautions([item]):
        log.warning("%s.", caution)
    values = space.values(items)
    own = values[[items.index(item)]]
    likeness = pd.Series(space.similarities(own, values, items)[0], items).drop(item)
    if space.has_features:
        # A completion's values have weights in them, and its chances are easier to read.
        shown = space.probabilities(own) if space.any_word and not space.signed else own
        features = pd.Series(shown[0], map(feature_text, space.features), float)
        parts = {"feature": features[features > 0], "near item": likeness}
    else:
        parts = {"similar item": likeness}
    best = {kind: part.nlargest(top) for kind, part in parts.items()}
    return pd.concat(best, names=["kind", "name"]).reset_index(name="value")
