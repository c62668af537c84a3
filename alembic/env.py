"""Alembic's entry point: for `inductdb db upgrade`, and for `alembic revision --autogenerate`."""

from alembic import context

from inductdb.store.db.database import Database
from inductdb.store.db.migrate import engine
from inductdb.store.db.schema import metadata

connection = context.config.attributes.get("connection") or engine(Database()).connect()
context.configure(
    connection=connection,
    target_metadata=metadata,
    version_table_schema="store",
    include_schemas=True,
    include_name=lambda name, kind, parents: kind != "schema" or name == "store",
)
with context.begin_transaction():
    context.run_migrations()
