"""Bringing a database to this client's format, in one transaction."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, cast

import pgmq
import psycopg
import sqlalchemy
from alembic import command
from alembic.config import Config

import inductdb.migrations.versions
from inductdb.store import limits
from inductdb.store.db import hollowing
from inductdb.store.db.database import REVISION, Database
from inductdb.store.db.queues import QUEUES
from inductdb.store.errors import InductDBError, listing
from inductdb.store.language.sentences import BLANK_NOTE

# The folder has no `__init__.py`, which would shadow the library, so a subpackage locates it.
FOLDER = Path(inductdb.migrations.versions.__file__).parent.parent

CREATE_ROLES = """
DO $$
DECLARE name text;
BEGIN
    FOREACH name IN ARRAY '{reader,member,worker,collector,admin}'::text[] LOOP
        IF to_regrole('inductdb_' || name) IS NULL THEN
            EXECUTE format('CREATE ROLE %I', 'inductdb_' || name);
        END IF;
    END LOOP;
    IF NOT pg_has_role('inductdb_admin', 'inductdb_reader', 'MEMBER') THEN
        GRANT inductdb_reader TO inductdb_member;
        GRANT inductdb_reader, inductdb_member, inductdb_worker TO inductdb_admin WITH ADMIN OPTION;
    END IF;
    IF NOT pg_has_role('inductdb_member', 'inductdb_collector', 'MEMBER') THEN
        GRANT inductdb_collector TO inductdb_member;
    END IF;
END $$
"""
LOGINS_ARE_ANOTHERS = """
SELECT FROM pg_proc WHERE oid = to_regproc('store.set_login') AND NOT pg_has_role(proowner, 'USAGE')
"""


@dataclass(frozen=True)
class Migration:
    """A transaction in which no view or guard holds on to the tables."""

    connection: psycopg.Connection[Any]
    advance_to: Callable[[str], None]
    """Runs the migrations up to a revision."""


def engine(db: Database) -> sqlalchemy.Engine:
    return sqlalchemy.create_engine(
        "postgresql+psycopg://", creator=db.open_connection, poolclass=sqlalchemy.NullPool
    )


def upgrade(db: Database) -> None:
    """Create the store, or bring it to this client's format. A failure changes nothing."""
    with migrating(db, "upgrade"):
        pass


@contextmanager
def migrating(db: Database, action: str) -> Iterator[Migration]:
    """Take the views and guards down, run the block, migrate, and put them up again.

    The lock keeps writers out meanwhile. `action` names the work in messages.
    """
    if db.in_transaction:
        raise InductDBError(f"The {action} cannot run inside `db.transaction()`.")
    public = re.findall(r"CREATE OR REPLACE VIEW public\.(\w+)", _script("views"))
    built_on_tables: list[str] = []
    try:
        with engine(db).begin() as wrapped:
            connection = cast(psycopg.Connection[Any], wrapped.connection.driver_connection)
            connection.execute("SELECT pg_advisory_xact_lock(hashtext('migration'))")
            _prepare(db, connection, action)
            built_on_tables = hollowing.take_down(connection, public)
            migration = Migration(connection, partial(_advance, wrapped))
            yield migration
            migration.advance_to(REVISION)
            _put_up(connection, public)
    except InductDBError:
        raise
    except Exception as error:
        raise InductDBError(_explained(error, action, built_on_tables)) from error


def _prepare(db: Database, connection: psycopg.Connection[Any], action: str) -> None:
    query = (
        "SELECT pg_get_userbyid(nspowner), pg_has_role(nspowner, 'USAGE') FROM pg_namespace"
        " WHERE nspname = 'store'"
    )
    if (schema := connection.execute(query).fetchone()) is None:
        connection.execute("CREATE SCHEMA store")
        return
    owner, allowed = schema
    if not allowed:
        who = "an admin" if owner == "inductdb_admin" else f"{owner}, who made this store,"
        raise InductDBError(f"Only {who} can run this {action}.")
    if (db.revision() or "") > REVISION:
        db.check_revision()


def _advance(connection: sqlalchemy.Connection, revision: str) -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    command.upgrade(config, revision)


def _put_up(connection: psycopg.Connection[Any], public: list[str]) -> None:
    if not connection.execute("SELECT FROM pg_namespace WHERE nspname = 'pgmq'").rowcount:
        connection.execute(pgmq.get_embedded_install_sql())
    for queue in QUEUES:
        connection.execute("SELECT pgmq.create(%s)", [queue])
    # IF NOT EXISTS would need a right that only whoever made the store has.
    if not connection.execute("SELECT FROM pg_namespace WHERE nspname = 'collector'").rowcount:
        connection.execute("CREATE SCHEMA collector")
    connection.execute(CREATE_ROLES)
    blank_note = psycopg.sql.Literal(BLANK_NOTE).as_string()
    connection.execute(_script("views").replace(":'blank_note'", blank_note))
    connection.execute(_script("guards"))
    connection.execute(_script("collector").replace(":most_sessions", str(limits.SESSIONS)))
    if not connection.execute(LOGINS_ARE_ANOTHERS).rowcount:
        connection.execute(_script("logins"))
    connection.execute("SELECT set_config('inductdb.views', %s::text[]::text, true)", [public])
    connection.execute(_script("owners"))


def _script(name: str) -> str:
    return (FOLDER / f"{name}.sql").read_text()


def _explained(error: Exception, action: str, built_on_tables: list[str]) -> str:
    cause = getattr(error, "orig", error)  # SQLAlchemy wraps the errors of a migration.
    problem = str(cause).partition("\n")[0]
    message = f"The {action} failed, and changed nothing: {problem}."
    if built_on_tables:
        message += (
            f"\nThese are built on the schema `store`, which it changes: "
            f"{listing(built_on_tables, 50)}. Save their definitions, drop them, and try again."
        )
    return message
