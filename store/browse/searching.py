"""Finding names, items and arguments by what someone typed."""

import re

import pandas as pd
from sqlalchemy import ColumnElement, and_, func, literal_column, or_, select, true

from inductdb.store import limits
from inductdb.store.db.bulk import frame
from inductdb.store.db.database import Database
from inductdb.store.db.schema import ARGUMENTS, ENTRIES, SETS, SPACES, VECTORS
from inductdb.store.db.views import NAMED_MODELS, NEWEST
from inductdb.store.entities.codec import SEPARATOR
from inductdb.store.errors import InputError
from inductdb.store.language.arguments import ARROW
from inductdb.store.language.names import fold, plurals, singulars
from inductdb.store.language.premises import split_premises

Text = ColumnElement[str]
COLUMNS = ["kind", "name", "property", "found_in", "owner"]


def search(db: Database, text: str, top: int = 50) -> pd.DataFrame:
    """What the store has that matches a `text`: a word, or an argument such as `robin -> ostrich`.

    Either side of the arrow may be empty, and plurals make no difference. Returns the `top` names,
    models, items and arguments, shortest first: each one's `kind` and `name`, an argument's
    `property`, the space or version of a set that it is `found_in`, and its `owner`.
    """
    if not fold(text):
        return pd.DataFrame(columns=COLUMNS, dtype="str")
    parts = [] if re.search(ARROW, text) else [_names(db, text, top), _items(db, text, top)]
    found = pd.concat([*parts, _arguments(db, text, top)], ignore_index=True)
    return found.reindex(columns=COLUMNS).astype("str")


def matching(text: str, premises: Text, conclusion: Text, *more: Text) -> ColumnElement[bool]:
    """The condition for an argument. Without an arrow, a word may be anywhere, `more` included."""
    if len(text) > limits.PROPERTY_LENGTH:
        raise InputError(f"Search for at most {limits.PROPERTY_LENGTH:,} characters.")
    left, *right = re.split(ARROW, text, maxsplit=1)
    if not right:
        anywhere = func.concat_ws(literal_column("' '"), premises, conclusion, *more)
        return and_(true(), *(_has(anywhere, word, whole=False) for word in split_premises(left)))
    wanted = [(conclusion, name) for name in split_premises(right[0] + ";")]
    wanted += [(premises, name) for name in split_premises(left)]
    return and_(true(), *(_has(column, name) for column, name in wanted))


def _has(column: Text, name: str, whole: bool = True) -> ColumnElement[bool]:
    """Whether the name is there as whole words, or as the start of them."""
    bare = name.removeprefix("all ")
    forms = [bare, *singulars(bare), *plurals(bare)]
    words = "|".join(re.escape(form).replace(r"\ ", "[ _]") for form in forms if form)
    start = "" if whole else f"|{re.escape(bare)}"
    return column.regexp_match(rf"(^|\W)(({words})($|\W){start})", flags="i")


def _names(db: Database, text: str, top: int) -> pd.DataFrame:
    names = select(*NEWEST.c["kind", "name", "owner"])
    names = names.where(NEWEST.c.name.icontains(text.strip(), autoescape=True))
    models = select(NAMED_MODELS.c.model.label("name"), NAMED_MODELS.c.owner).filter_by(
        current=True
    )
    models = models.where(NAMED_MODELS.c.model.icontains(text.strip(), autoescape=True))
    found = [frame(db, query.order_by("name").limit(top)) for query in (names, models)]
    return pd.concat([found[0], found[1].assign(kind="model")])


def _items(db: Database, text: str, top: int) -> pd.DataFrame:
    query = select(VECTORS.c.item.label("name"), NEWEST.c.name.label("found_in"))
    query = query.join(SPACES, SPACES.c.matrix_id == VECTORS.c.matrix_id)
    query = query.join(NEWEST, NEWEST.c.id == SPACES.c.entry_id)
    query = query.where(_has(VECTORS.c.item, fold(text), whole=False))
    ordered = query.order_by(func.length(VECTORS.c.item), VECTORS.c.item, NEWEST.c.name)
    return frame(db, ordered.limit(top)).assign(kind="item")


def _arguments(db: Database, text: str, top: int) -> pd.DataFrame:
    """A set's ranges say whether it has an argument, so no row of a set is read."""
    written = func.replace(ARGUMENTS.c.premises, SEPARATOR, ", ") + " -> " + ARGUMENTS.c.conclusion
    hits = select(ARGUMENTS.c.id, written.label("name"), ARGUMENTS.c.property)
    hits = hits.where(matching(text, *ARGUMENTS.c["premises", "conclusion", "property"]))
    found = hits.order_by(func.length(written), ARGUMENTS.c.id).limit(10 * top).subquery()
    query = select(
        found.c.name,
        func.nullif(found.c.property, "").label("property"),
        func.concat(ENTRIES.c.name, literal_column("'@'"), func.max(ENTRIES.c.version)).label(
            "found_in"
        ),
        func.min(ENTRIES.c.owner).label("owner"),
    )
    holds = or_(*(ids.op("@>")(found.c.id) for ids in SETS.c["arguments", "options"]))
    query = (
        query.select_from(found).join(SETS, holds).join(ENTRIES, ENTRIES.c.id == SETS.c.entry_id)
    )
    query = query.group_by(found.c.name, found.c.property, ENTRIES.c.name)
    ordered = query.order_by(func.length(found.c.name), found.c.name, ENTRIES.c.name)
    return frame(db, ordered.limit(top)).assign(kind="argument")
