"""The connection to a store."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, urlencode

import psycopg
from psycopg import pq
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.rows import namedtuple_row

from inductdb.store.db.embedded import EmbeddedServer
from inductdb.store.db.statements import Query, Values, as_sql
from inductdb.store.errors import InductDBError, UnreachableError
from inductdb.store.settings import settings

REVISION = "0005"
"""The newest migration. Revisions are numbered, so that a client can tell newer from older."""

DATABASE_DOWN = (psycopg.OperationalError, psycopg.InterfaceError, UnreachableError)
# Nothing is prepared. The right plan for a set of ten rows is wrong for one of ten million, and
# behind PgBouncer the next statement may reach another session.
CONNECTION_OPTIONS: dict[str, Any] = {"client_encoding": "utf8", "prepare_threshold": None}
HIDE = "SELECT set_config('inductdb.outdated', %s::int[]::text, true)"


class Database:
    """A store. Each thread gets its own connection, which is opened again after a failure."""

    def __init__(self, url: str | None = None, home: Path | str | None = None) -> None:
        configured = settings()
        if url is None and home is None and configured.url:
            url = configured.url.get_secret_value()
        self._url = url and url.replace("postgresql+psycopg://", "postgresql://", 1)
        self.server = None if url else EmbeddedServer(Path(home or configured.home))
        self._local = threading.local()
        self._hidden_labels: list[int] = []

    @property
    def url(self) -> str:
        """The address for psql, pandas or R. Asking for it starts the embedded server."""
        return self.server.start() if self.server else str(self._url)

    @property
    def public_url(self) -> str:
        """The address without a lab's password, which clients can get from `~/.pgpass`."""
        options = conninfo_to_dict(self.url)
        public = {key: value for key, value in options.items() if "password" not in key}
        if self.server or public == options:
            return self.url
        user, database = (quote(str(public.pop(key, "")), safe="") for key in ("user", "dbname"))
        return f"postgresql://{user}@/{database}?{urlencode(public, quote_via=quote)}"

    @property
    def connection(self) -> psycopg.Connection[Any]:
        current: psycopg.Connection[Any] | None = getattr(self._local, "connection", None)
        # Reconnecting inside a transaction would commit its second half alone.
        if current is None or (current.closed and not self.in_transaction):
            current = self._local.connection = self.open_connection()
            current.autocommit = True
            current.row_factory = namedtuple_row
            current.execute("SET jit = off; SET cursor_tuple_fraction = 1")
        return current

    def open_connection(self) -> psycopg.Connection[Any]:
        """A connection of the caller's own."""
        try:
            return psycopg.connect(self.conninfo(), **CONNECTION_OPTIONS)
        except psycopg.OperationalError as error:
            raise UnreachableError(
                f"Cannot reach the database: {str(error).splitlines()[0]}\n"
                "Check INDUCTDB_URL and that the server runs, or unset it to use the embedded one."
            ) from None

    def answers(self) -> bool:
        """Whether the server is up, even if it would refuse this login."""
        down = (pq.Ping.REJECT, pq.Ping.NO_RESPONSE)
        return pq.PGconn.ping(self.conninfo().encode()) not in down

    def conninfo(self) -> str:
        """The address with our defaults, as libpq takes it."""
        url = self.url
        # libpq quotes a malformed address in its errors, and a piece of a password with it.
        try:
            options = conninfo_to_dict(url)
            if url.partition("?")[0].count("@") > 1 or "@" in str(options.get("dbname")):
                raise ValueError
        except psycopg.ProgrammingError, ValueError:
            raise UnreachableError(
                "INDUCTDB_URL is not a PostgreSQL address. Write it as "
                "postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with any @, / or % in the "
                "password as %40, %2F or %25."
            ) from None
        defaults: dict[str, Any] = {"connect_timeout": 10, "keepalives_idle": 30}
        return make_conninfo("", **defaults | options)

    @property
    def in_transaction(self) -> bool:
        return bool(getattr(self._local, "in_transaction", False))

    @contextmanager
    def transaction(self, rollback: bool = False) -> Iterator[None]:
        """All or nothing. No migration runs meanwhile, and none has run since this client's."""
        outermost = not self.in_transaction
        with self.connection.transaction(force_rollback=rollback):
            self._local.in_transaction = True
            try:
                if outermost:
                    self.execute("SELECT pg_advisory_xact_lock_shared(hashtext('migration'))")
                    self.check_revision()
                    self._apply_hiding()
                yield
            finally:
                self._local.in_transaction = not outermost

    def hide_labels(self, ids: list[int]) -> None:
        """From now on the current views lack these labels, for this client alone."""
        self._hidden_labels = ids
        if self.in_transaction:
            self.execute(HIDE, [ids])

    @contextmanager
    def reading(self) -> Iterator[None]:
        """A bare transaction, for a cursor. What is set lasts no longer, as PgBouncer needs."""
        with self.connection.transaction():
            self._apply_hiding()
            yield

    def _apply_hiding(self) -> None:
        if self._hidden_labels:
            self.connection.execute(HIDE, [self._hidden_labels])

    def lock(self, name: str) -> None:
        """Wait for a lab-wide lock, and hold it until the transaction ends."""
        self.execute("SELECT pg_advisory_xact_lock(hashtext(%s))", [name])

    def execute(
        self, query: Query, values: Values = None, binary: bool = False
    ) -> psycopg.Cursor[Any]:
        if not self._hidden_labels or self.in_transaction:
            return self.connection.execute(*as_sql(query, values), binary=binary)
        with self.reading():
            return self.connection.execute(*as_sql(query, values), binary=binary)

    def rows(self, query: Query, values: Values = None) -> list[Any]:
        return self.execute(query, values).fetchall()

    def row(self, query: Query, values: Values = None) -> Any:
        return self.execute(query, values).fetchone()

    def column(self, query: Query, values: Values = None) -> list[Any]:
        return [row[0] for row in self.rows(query, values)]

    def value(self, query: Query, values: Values = None) -> Any:
        row = self.row(query, values)
        return row[0] if row else None

    def revision(self) -> str | None:
        if not self.value("SELECT to_regclass('store.alembic_version')"):
            return None
        found: str | None = self.value("SELECT version_num FROM store.alembic_version")
        return found

    def check_revision(self, found: str | None = None) -> None:
        """Raise unless the database has this client's format. `found` is its own, if known."""
        found = found or self.revision()
        if found is None:
            raise InductDBError("This database holds no store yet. Run `inductdb db upgrade`.")
        if found < REVISION:
            raise InductDBError(
                f"The database (format {found}) is older than this InductDB (format {REVISION}). "
                "Upgrade the database: an admin runs `inductdb db upgrade`."
            )
        if found > REVISION:
            raise InductDBError(
                f"The database (format {found}) is newer than this InductDB (format {REVISION}). "
                "Upgrade your client: install the lab's version of InductDB."
            )

    def close(self) -> None:
        """Close this thread's connection."""
        if current := vars(self._local).pop("connection", None):
            current.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
