"""Bringing a database to this client's format."""

from pathlib import Path

import pgmq
import sqlalchemy
from alembic import command
from alembic.config import Config

import inductdb.migrations.versions
from inductdb.store.database import REVISION, Database
from inductdb.store.jobs.routing import QUEUES

# The folder has no `__init__.py`, which would shadow the library, so a subpackage locates it.
FOLDER = Path(inductdb.migrations.versions.__file__).parent.parent

CREATE_ROLES = """
DO $$
DECLARE name text;
BEGIN
    FOREACH name IN ARRAY '{reader,member,worker,admin}'::text[] LOOP
        IF to_regrole('inductdb_' || name) IS NULL THEN
            EXECUTE format('CREATE ROLE %I', 'inductdb_' || name);
        END IF;
    END LOOP;
    IF NOT pg_has_role('inductdb_admin', 'inductdb_reader', 'MEMBER') THEN
        GRANT inductdb_reader TO inductdb_member;
        GRANT inductdb_reader, inductdb_member, inductdb_worker TO inductdb_admin WITH ADMIN OPTION;
    END IF;
END $$
"""


def engine(db: Database) -> sqlalchemy.Engine:
    return sqlalchemy.create_engine(
        "postgresql+psycopg://", creator=db.open_connection, poolclass=sqlalchemy.NullPool
    )


def upgrade(db: Database, revision: str = REVISION) -> None:
    """Migrate in one transaction, under a lock that also keeps writers out."""
    with engine(db).begin() as connection:
        script = connection.connection.cursor().execute
        script("SELECT pg_advisory_xact_lock(hashtext('migration'))")
        if (db.revision() or "") > REVISION:
            db.check_revision()
        script("CREATE SCHEMA IF NOT EXISTS store")
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
        command.upgrade(config, revision)
        if revision != REVISION:
            return
        if not db.value("SELECT to_regnamespace('pgmq')"):
            script(pgmq.get_embedded_install_sql())
        for queue in QUEUES:
            script("SELECT pgmq.create(%s)", [queue])
        script(CREATE_ROLES)
        for name in ("views.sql", "guards.sql"):
            script((FOLDER / name).read_text())
