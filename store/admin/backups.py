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

from inductdb.store.admin.users import require_admin
from inductdb.store.database import REVISION, Database
from inductdb.store.errors import InductDBError, InputError
from inductdb.store.migrate import Migration, migrating
from inductdb.store.output import replacing
from inductdb.store.progress import progress

BUFFER_BYTES = 2**20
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
    """Save the whole store as it is at one moment, while the lab goes on working."""
    require_admin(db, "make a backup")
    with replacing(out) as draft, closing(db.open_connection()) as connection:
        draft.touch(0o600)  # It holds the pseudonym keys.
        connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        tables = {name: columns for name, columns, *_ in connection.execute(TABLES)}
        with (
            zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
            progress("Backing up", len(tables)) as advance,
        ):
            archive.writestr(
                "store.json", json.dumps({"revision": db.revision(), "tables": tables})
            )
            for name, columns in tables.items():
                with (
                    io.BufferedWriter(
                        archive.open(name, "w", force_zip64=True), BUFFER_BYTES
                    ) as file,
                    connection.cursor().copy(_copy(name, columns, "TO STDOUT")) as rows,
                ):
                    file.writelines(rows)
                advance(1)


def restore(db: Database, file: str | Path) -> None:
    """Fill an empty store from a backup, all or nothing, and bring it to this client's format."""
    try:
        with zipfile.ZipFile(file) as archive:
            manifest = json.loads(archive.read("store.json"))
            if (revision := manifest["revision"]) > REVISION:
                raise InductDBError(
                    f"The backup has the newer format {revision}. Upgrade your client."
                )
            for name in manifest["tables"]:
                archive.getinfo(name)
            with migrating(db, "restore") as migration:
                _start_afresh(migration, revision)
                _load(migration.connection, archive, manifest["tables"])
    except (OSError, KeyError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(f"{file} is not a whole InductDB backup: {error}.") from None


def _tables(connection: Connection[Any]) -> dict[str, Any]:
    return {row.name: row for row in connection.cursor(row_factory=namedtuple_row).execute(TABLES)}


def _start_afresh(migration: Migration, revision: str) -> None:
    """Give an empty store the tables of the backup's format."""
    connection = migration.connection
    tables = [Identifier("store", name) for name in _tables(connection)]
    for table in tables:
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
