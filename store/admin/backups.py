"""Backups: a zip file with each table as Postgres's binary `COPY`.

`pg_dump` cannot go from the embedded server to an older one, and a lab's server often is older.
"""

import io
import json
import zipfile
from contextlib import closing
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from psycopg import Connection
from psycopg.rows import namedtuple_row
from psycopg.sql import SQL, Composed, Identifier
from sqlalchemy import select

from inductdb.store.admin.users import require_admin
from inductdb.store.db.database import REVISION, Database
from inductdb.store.db.migrate import Migration, migrating
from inductdb.store.db.schema import RESTORES
from inductdb.store.errors import InductDBError, InputError
from inductdb.store.formats.writer import MANIFEST, backup_manifest, replacing
from inductdb.store.progress import progress

BUFFER_BYTES = 2**20
NO_DATA = ("servers", "restores")  # A store that is empty may have rows in these.
IDENTITY = """
SELECT system_identifier || '/' || oid FROM pg_control_system(), pg_database
WHERE datname = current_database()
"""
TABLES = """
SELECT relname::text AS name,
    ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0
        AND NOT attisdropped AND attgenerated = '' ORDER BY attnum) AS columns,
    ARRAY(SELECT relname::text FROM pg_constraint JOIN pg_class p ON p.oid = confrelid
        WHERE conrelid = c.oid) AS parents,
    EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attidentity <> '') AS numbered
FROM pg_class c WHERE relnamespace = 'store'::regnamespace AND relkind = 'r'
    AND relname NOT IN ('alembic_version', 'workers')
"""


def _copy(table: str, columns: list[str], direction: str) -> Composed:
    return SQL("COPY {} ({}) {} (FORMAT binary)").format(
        Identifier("store", table), SQL(", ").join(map(Identifier, columns)), SQL(direction)
    )


def backup(db: Database, out: str | Path) -> None:
    """Save the whole store to the file `out`, as of one moment, while the lab works on.

    The store may have an older format. The file may be an earlier backup, but not another store's.
    """
    _require_store(db)
    require_admin(db, "make a backup")
    _refuse_anothers(db, Path(out).expanduser())
    manifest = {"store": db.value(IDENTITY)}
    with (
        replacing(out, backups=True) as draft,
        db.reading(),
        closing(db.open_connection()) as connection,
    ):
        draft.touch(0o600)  # It holds the pseudonym keys.
        # No upgrade runs meanwhile. The lock comes before the moment is fixed.
        db.execute("SELECT pg_advisory_xact_lock_shared(hashtext('migration'))")
        connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        tables = {name: table.columns for name, table in _tables(connection).items()}
        with (
            zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
            progress("Backing up", len(tables)) as advance,
        ):
            manifest |= {"revision": db.revision(), "tables": tables}
            archive.writestr(MANIFEST, json.dumps(manifest))
            for name, columns in tables.items():
                with (
                    io.BufferedWriter(
                        archive.open(name, "w", force_zip64=True), BUFFER_BYTES
                    ) as file,
                    connection.cursor().copy(_copy(name, columns, "TO STDOUT")) as rows,
                ):
                    file.writelines(rows)
                advance(1)


def _require_store(db: Database) -> None:
    """Where INDUCTDB_URL is unset by mistake, as in cron, the embedded store is new or empty."""
    if db.server and not (
        db.server.data.exists() and db.revision() and db.value("SELECT count(*) FROM store.entries")
    ):
        raise InductDBError(
            f"There is nothing to back up in {db.server.folder.parent}. "
            "Set INDUCTDB_URL, or INDUCTDB_HOME, to the store that you mean."
        )
    if not "" < (db.revision() or "") <= REVISION:
        db.check_revision()


def _refuse_anothers(db: Database, path: Path) -> None:
    """A restored store is another one, since it may be a trial while the first goes on."""
    if (manifest := backup_manifest(path)) is None:
        return
    ours = (
        manifest["store"] == db.value(IDENTITY)
        if "store" in manifest
        else _made_by_this_store(db, path)
    )
    if not ours:
        raise InductDBError(
            f"{path} is a backup of another store, and stays. Check INDUCTDB_URL and "
            "INDUCTDB_HOME. If they are right, move that file away or choose another."
        )


def _made_by_this_store(db: Database, path: Path) -> bool:
    """A backup of format 0001 does not name its store, so its content has to tell."""
    if db.revision() != "0001" and db.rows(select(RESTORES)):
        return False
    with zipfile.ZipFile(path) as archive, db.connection.transaction(force_rollback=True):
        db.execute(
            "CREATE TEMP TABLE saved (id int, kind text, name text, version int, digest text,"
            " details jsonb, owner text, created_at timestamptz)"
        )
        with db.connection.cursor().copy("COPY saved FROM STDIN (FORMAT binary)") as rows:
            rows.write(archive.read("entries"))
        return not db.rows(
            "SELECT id, created_at FROM saved EXCEPT SELECT id, created_at FROM store.entries"
        )


def restore(db: Database, file: str | Path) -> None:
    """Fill an empty store from a backup `file`, all or nothing, and bring it to today's format."""
    try:
        with zipfile.ZipFile(file) as archive:
            manifest = json.loads(archive.read(MANIFEST))
            if (revision := manifest["revision"]) > REVISION:
                raise InductDBError(
                    f"The backup has the newer format {revision}. Upgrade your client."
                )
            for name in manifest["tables"]:
                archive.getinfo(name)
            with migrating(db, "restore") as migration:
                _start_afresh(migration, revision)
                _load(migration.connection, archive, manifest["tables"])
                migration.advance_to(REVISION)
                migration.connection.execute("INSERT INTO store.restores DEFAULT VALUES")
    except (OSError, KeyError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(f"{file} is not a whole InductDB backup: {error}.") from None


def _tables(connection: Connection[Any]) -> dict[str, Any]:
    rows: list[Any] = connection.cursor(row_factory=namedtuple_row).execute(TABLES).fetchall()
    return {row.name: row for row in rows}


def _start_afresh(migration: Migration, revision: str) -> None:
    """Give an empty store the tables of the backup's format."""
    connection = migration.connection
    names = list(_tables(connection))
    tables = [Identifier("store", name) for name in names]
    for name, table in zip(names, tables, strict=True):
        if name in NO_DATA:
            connection.execute(SQL("DELETE FROM {}").format(table))
        if connection.execute(SQL("SELECT FROM {} LIMIT 1").format(table)).rowcount:
            raise InductDBError(
                "This store has data, and a restore never overwrites any. "
                "Point INDUCTDB_URL at an empty database, or INDUCTDB_HOME at a new folder."
            )
    later = "SELECT FROM store.alembic_version WHERE version_num > %s"
    if tables and connection.execute(later, [revision]).rowcount:
        drop = SQL("DROP TABLE {}, store.workers, store.alembic_version")
        connection.execute(drop.format(SQL(", ").join(tables)))
    migration.advance_to(revision)


def _load(
    connection: Connection[Any], archive: zipfile.ZipFile, columns: dict[str, list[str]]
) -> None:
    tables = _tables(connection)
    order = TopologicalSorter({name: table.parents for name, table in tables.items()})
    with progress("Restoring", len(tables)) as advance:
        for name in order.static_order():
            statement = _copy(name, columns[name], "FROM STDIN")
            with archive.open(name) as file, connection.cursor().copy(statement) as rows:
                while data := file.read(BUFFER_BYTES):
                    rows.write(data)
            if tables[name].numbered:
                query = SQL("SELECT setval(pg_get_serial_sequence({}, 'id'), max(id)) FROM {}")
                connection.execute(query.format(f"store.{name}", Identifier("store", name)))
            advance(1)
