"""Keep factors, scales, reaction times and trial order with responses."""

from alembic import op

revision = "0003"
down_revision = "0002"

TABLES = """
ALTER TABLE store.set_responses ADD cell int NOT NULL DEFAULT 0,
    ADD rt float8 NOT NULL DEFAULT 'NaN', ADD trial int NOT NULL DEFAULT -1;
CREATE TABLE store.cells (
    set_name text, id int, factors jsonb NOT NULL, scale_low float8, scale_high float8,
    PRIMARY KEY (set_name, id)
);
CREATE TABLE store.namesakes (
    set_name text, participant bigint, namesake bigint NOT NULL, levels jsonb NOT NULL,
    PRIMARY KEY (set_name, participant)
)
"""
# Earlier formats took -99 for a rating. Where a set has no other answer near it, it is none.
UNANSWERED = """
UPDATE store.set_responses SET excluded = true WHERE value = -99 AND entry_id IN (
    SELECT id FROM store.entries WHERE kind = 'set' AND name NOT IN (
        SELECT name FROM store.entries e JOIN store.set_responses ON entry_id = e.id
        WHERE value < -11 AND value <> -99
    )
)
"""


def upgrade() -> None:
    op.execute(TABLES)
    op.execute(UNANSWERED)
