"""Reading the store: SQL, and a set's rows as tables."""

from collections.abc import Iterator, Sequence

import pandas as pd
import psycopg
from psycopg.sql import SQL, Composable, Identifier, Literal

from inductdb.store import catalogue
from inductdb.store.bulk import frames
from inductdb.store.catalogue import Entry
from inductdb.store.database import Database, Values
from inductdb.store.errors import InputError, unknown
from inductdb.store.names import several

Pieces = Iterator[pd.DataFrame]


def sql_pieces(db: Database, query: str, values: Values = None) -> Pieces:
    try:
        with db.transaction(rollback=True):
            db.execute("SET TRANSACTION READ ONLY")
            # Read-only still lets a superuser read files and end sessions. A reader cannot.
            if db.value("SELECT rolsuper FROM pg_roles WHERE rolname = current_user"):
                db.execute("SET LOCAL ROLE inductdb_reader")
            yield from frames(db, query, values)
    except psycopg.OperationalError:
        raise
    except psycopg.Error as error:
        problem = error.diag.message_primary or str(error)
        hint = error.diag.message_hint or "`inductdb list views` names the views and their columns."
        raise InputError(f"The query failed: {problem}.\nIt must be one SELECT. {hint}") from None


def sql(db: Database, query: str, values: Values = None) -> pd.DataFrame:
    """The result of one read-only query. Give `values` for its %s placeholders."""
    return pd.concat(sql_pieces(db, query, values), ignore_index=True)


def of_set(entry: Entry) -> Composable:
    return SQL("stimulus_set = {} AND set_version = {}").format(entry.name, entry.version)


def with_covariates(entry: Entry, columns: Sequence[str]) -> Composable:
    """A select list: these columns, and then one for each covariate of the set."""
    selected: list[Composable] = [Identifier(column) for column in columns]
    for name, kind in entry.details["covariates"]:
        label = Identifier(f"{name} (covariate)" if name in columns else name)
        cast = SQL("float8" if kind == "float8" else "text")
        selected.append(SQL("(covariates ->> {})::{} AS {}").format(Literal(name), cast, label))
    return SQL(", ").join(selected)


def current_models(db: Database, entry: Entry, wanted: str | Sequence[str] = ()) -> list[str]:
    """The labels of the models that may have scored a set, or of those among them that are wanted.

    A model may be named by its label, or by any part of it that begins with its kind.
    """
    query = "SELECT model FROM store.set_models WHERE entry_id = %s AND current ORDER BY model"
    labels = db.column(query, [entry.id])
    chosen = []
    for name in several(wanted):
        short = {name, f"imported:{name}", f"fitted:fit={name}"}
        exact = [label for label in labels if label in short or f"network={name}" in _parts(label)]
        loose = [label for label in labels if _parts(name) <= _parts(label)]
        if not loose + exact:
            raise unknown("scored model", name, labels, "`inductdb score` adds one.")
        fewest = min(len(_parts(label)) for label in exact or loose)
        chosen += [label for label in exact or loose if len(_parts(label)) == fewest]
    return list(dict.fromkeys(chosen)) or labels


def _parts(label: str) -> set[str]:
    kind, _, rest = label.replace(" ", "").partition(":")
    return {kind, *filter(None, rest.split(","))}


def find_sets(db: Database, names: str | Sequence[str]) -> list[Entry]:
    """The sets by these names, or with no name, all of them."""
    return [catalogue.find(db, "set", name) for name in several(names)] or catalogue.newest(
        db, "set"
    )
