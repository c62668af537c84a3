"""Run studies from the store."""

from alembic import op

revision = "0004"
down_revision = "0003"

TABLES = """
CREATE TABLE store.studies (
    name text PRIMARY KEY, entry_id int NOT NULL REFERENCES store.entries, sets text[] NOT NULL,
    opening jsonb NOT NULL, arms jsonb NOT NULL, checks int NOT NULL, allowed_failures int NOT NULL,
    scale_low int NOT NULL, scale_high int NOT NULL,
    state text NOT NULL DEFAULT 'open', target int, timeout interval NOT NULL,
    ending jsonb NOT NULL,
    CHECK (state IN ('open', 'closing', 'closed'))
);
CREATE TABLE store.study_keys (
    study text PRIMARY KEY REFERENCES store.studies,
    link text NOT NULL UNIQUE, preview text NOT NULL UNIQUE, secret bytea NOT NULL
);
CREATE TABLE store.study_rows (
    study text REFERENCES store.studies, number int,
    entry_id int NOT NULL REFERENCES store.entries, position int NOT NULL,
    options int NOT NULL, shown jsonb NOT NULL,
    PRIMARY KEY (study, number)
);
CREATE TABLE store.study_lists (
    study text REFERENCES store.studies, number int, rows int[] NOT NULL,
    PRIMARY KEY (study, number)
);
CREATE TABLE store.sessions (
    study text REFERENCES store.studies, participant bigint,
    arm int NOT NULL, list int NOT NULL, seed int NOT NULL, factors jsonb NOT NULL,
    dealt int[] NOT NULL, answered int[] NOT NULL DEFAULT '{}',
    failed_checks int NOT NULL DEFAULT 0, excluded boolean NOT NULL,
    started_at timestamptz NOT NULL DEFAULT now(), seen_at timestamptz NOT NULL DEFAULT now(),
    gone boolean NOT NULL DEFAULT false, finished boolean NOT NULL DEFAULT false,
    PRIMARY KEY (study, participant)
)
"""


def upgrade() -> None:
    op.execute(TABLES)
