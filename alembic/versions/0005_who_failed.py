"""A batch remembers the workers that failed it, so that another gets it."""

from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.execute("ALTER TABLE store.batches ADD failed_on text[] NOT NULL DEFAULT '{}'")
