"""Backups: a zip file with each table as Postgres's binary `COPY`.

`pg_dump` cannot go from the embedded server to an older one, and a lab's server often is older.
"""

import io
import json
import zipfile
import zlib
from contextlib import closing
from graphlib import TopologicalSorter
from pathlib import Path

from psycopg.sql import SQL, Composed, Identifier

from inductdb.store.admin.users import require_admin
from inductdb.store.database import REVISION, Database
from inductdb.store.errors import InductDBError, InputError
from inductdb.store.migrate import upgrade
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
            _prepare(db, manifest["revision"])
            with db.connection.transaction():
                _load(db, archive, manifest["tables"])
    except (OSError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{file} is not a whole InductDB backup: {error}.") from None
    if db.revision() != REVISION:
        upgrade(db)


def _prepare(db: Database, revision: str) -> None:
    if revision > REVISION:
        raise InductDBError(f"The backup has the newer format {revision}. Upgrade your client.")
    if db.revision() is None:
        upgrade(db, revision)
    if db.revision() != revision:
        raise InductDBError(f"The backup has format {revision}. Restore it into a new database.")
    if revision == REVISION:
        require_admin(db, "restore a backup")


def _load(db: Database, archive: zipfile.ZipFile, columns: dict[str, list[str]]) -> None:
    db.lock("migration")  # No writer starts until this is done.
    tables = {table.name: table for table in db.rows(TABLES)}
    for name in tables:
        if db.value(SQL("SELECT true FROM {} LIMIT 1").format(Identifier("store", name))):
            raise InductDBError(
                "This store has data, and a restore never overwrites any. "
                "Point INDUCTDB_URL at an empty database, or INDUCTDB_HOME at a new folder."
            )
    order = TopologicalSorter({name: table.parents for name, table in tables.items()})
    with progress("Restoring", len(tables)) as advance:
        for name in order.static_order():
            # COPY cannot write to a table with row security, so each key goes by way of another.
            secured = name == "pseudonym_keys"
            if secured:
                db.execute("CREATE TEMP TABLE keys (LIKE store.pseudonym_keys) ON COMMIT DROP")
            statement = _copy(name, columns[name], "FROM STDIN")
            into = SQL("COPY keys FROM STDIN (FORMAT binary)") if secured else statement
            with archive.open(name) as file, db.connection.cursor().copy(into) as rows:
                while data := file.read(BUFFER_BYTES):
                    rows.write(data)
            if secured:
                db.execute("INSERT INTO store.pseudonym_keys TABLE keys")
            if tables[name].numbered:
                query = SQL("SELECT setval(pg_get_serial_sequence({}, 'id'), max(id)) FROM {}")
                db.execute(query.format(f"store.{name}", Identifier("store", name)))
            advance(1)
