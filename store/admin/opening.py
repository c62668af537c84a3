"""Opening a store."""

import time
from pathlib import Path

import psycopg

from inductdb.store.db.database import Database
from inductdb.store.entities.inputs import hide_outdated
from inductdb.store.errors import UnreachableError
from inductdb.store.progress import log


def connect(
    url: str | None = None, home: Path | str | None = None, *, wait: bool = False
) -> Database:
    """Open the store at `url` or in the folder `home`; by default, the one in the settings.

    With `wait`, a server that is down is waited for. One that refuses the login is not.
    """
    db, refused = Database(url, home), False
    while True:
        try:
            return opened(db)
        except UnreachableError, psycopg.OperationalError:
            # It may have come up since, so only a second failure of a live server is a refusal.
            if not wait or ((up := db.answers()) and refused):
                raise
            refused = up
        if not refused:
            log.warning("The database does not answer. Waiting for it.")
            while not db.answers():
                time.sleep(1)


def opened(db: Database) -> Database:
    """A new embedded store gets its tables, and any store must have this client's format."""
    if db.server and db.revision() is None:
        from inductdb.store.db.migrate import upgrade  # Alembic is slow to import.

        upgrade(db)
    db.check_revision()
    hide_outdated(db)
    return db
