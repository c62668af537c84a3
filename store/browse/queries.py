"""Reading the store: SQL, and a set's rows as tables."""

from collections.abc import Collection, Iterator, Sequence

import pandas as pd
import psycopg
from psycopg.sql import SQL, Composable, Identifier, Literal

from inductdb.store.db.bulk import frames
from inductdb.store.db.database import Database, Values
from inductdb.store.entities import catalogue
from inductdb.store.entities.catalogue import Entry
from inductdb.store.entities.inputs import hide_outdated
from inductdb.store.errors import InputError
from inductdb.store.language.names import several

Pieces = Iterator[pd.DataFrame]


def sql_pieces(db: Database, query: str, values: Values = None) -> Pieces:
    """As `sql`, in pieces of bounded size. `db` stays free for other work between them."""
    if db.in_transaction:  # Only this connection can see what the transaction has done.
        yield from list(_pieces(db, query, values))
        return
    with Database(db.url) as own:
        yield from _pieces(own, query, values)


def sql(db: Database, query: str, values: Values = None) -> pd.DataFrame:
    """The result of one read-only query. Give `values` for its %s placeholders."""
    return pd.concat(_pieces(db, query, values), ignore_index=True)


def _pieces(db: Database, query: str, values: Values) -> Pieces:
    hide_outdated(db)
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


def of_set(entry: Entry) -> Composable:
    return SQL("stimulus_set = {} AND set_version = {}").format(entry.name, entry.version)


def with_covariates(entry: Entry, columns: Sequence[str]) -> Composable:
    """A select list: these columns, and then one for each covariate of the set.

    Postgres cuts a name at 63 bytes, so covariates are numbered. `covariate_names` names them.
    """
    selected: list[Composable] = [Identifier(column) for column in columns]
    for number, (name, kind) in enumerate(entry.details["covariates"]):
        cast, label = SQL("float8" if kind == "float8" else "text"), Identifier(f"c{number}")
        selected.append(SQL("(covariates ->> {})::{} AS {}").format(Literal(name), cast, label))
    return SQL(", ").join(selected)


def covariate_names(entry: Entry, taken: Sequence[str]) -> dict[str, str]:
    """From the columns of `with_covariates` to their names, none of which is `taken`."""
    names = [name for name, _ in entry.details["covariates"]]
    return {f"c{n}": set_apart(name, taken, names) for n, name in enumerate(names)}


def set_apart(name: str, taken: Collection[str], others: Collection[str] = ()) -> str:
    """A covariate's name beside the product's own columns: `note` as `note (covariate)`."""
    if name in taken:
        while name in taken or name in others:
            name += " (covariate)"
    return name


def find_sets(db: Database, names: str | Sequence[str]) -> list[Entry]:
    """The sets by these names, or with no name, all of them."""
    return [catalogue.find(db, "set", name) for name in several(names)] or catalogue.newest(
        db, "set"
    )
