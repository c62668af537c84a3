"""A user's own SQL."""

from collections.abc import Iterator

import pandas as pd
import psycopg

from inductdb.store.db.bulk import frames
from inductdb.store.db.database import Database
from inductdb.store.db.statements import Values
from inductdb.store.entities.inputs import hide_outdated
from inductdb.store.errors import InputError

Pieces = Iterator[pd.DataFrame]


def sql_pieces(db: Database, query: str, values: Values = None) -> Pieces:
    """What `sql` gives for a `query` and its `values`, as DataFrames of bounded size.

    The store stays free for other work between them.
    """
    if db.in_transaction:  # Only this connection can see what the transaction has done.
        yield from list(_pieces(db, query, values))
        return
    with Database(db.url) as own:
        yield from _pieces(own, query, values)


def sql(db: Database, query: str, values: Values = None) -> pd.DataFrame:
    """The result of one read-only `query`. Give `values` for its %s placeholders."""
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
