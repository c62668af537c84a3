"""The first schema."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "arguments",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("premises", sa.Text(), nullable=False),
        sa.Column("conclusion", sa.Text(), nullable=False),
        sa.Column("property", sa.Text(), nullable=False),
        sa.Column(
            "key",
            sa.Uuid(),
            sa.Computed(
                "md5(task || E'\\n' || premises || E'\\n' || conclusion"
                " || E'\\n' || property)::uuid",
                persisted=True,
            ),
            nullable=False,
        ),
        sa.CheckConstraint("task IN ('induction', 'similarity')"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("key"),
        schema="store",
    )
    op.create_table(
        "choice_lists",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("arguments", postgresql.ARRAY(sa.BigInteger()), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("arguments"),
        schema="store",
    )
    op.create_table(
        "choice_predictions",
        sa.Column("model_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("choice_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("option", sa.SmallInteger(), autoincrement=False, nullable=False),
        sa.Column("batch_id", sa.Integer(), nullable=False),
        sa.Column("score", sa.Double(), nullable=True),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("passing", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.CheckConstraint("(score IS NULL) <> (reason IS NULL)"),
        sa.PrimaryKeyConstraint("model_id", "choice_id", "option"),
        schema="store",
    )
    op.create_table(
        "chosen_defaults",
        sa.Column("kind", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("kind"),
        schema="store",
    )
    op.create_table(
        "entries",
        sa.Column("id", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("details", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.Column("owner", sa.Text(), server_default=sa.text("SESSION_USER"), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("now()"),
            nullable=False,
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("kind", "name", "version"),
        schema="store",
    )
    op.create_table(
        "files",
        sa.Column("digest", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("part", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("digest", "part"),
        schema="store",
    )
    op.create_table(
        "imported_scores",
        sa.Column("imported_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("position", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("option", sa.SmallInteger(), autoincrement=False, nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("imported_id", "position", "option"),
        schema="store",
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("cancelled", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.Column("owner", sa.Text(), server_default=sa.text("SESSION_USER"), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("now()"),
            nullable=False,
        ),
        sa.PrimaryKeyConstraint("id"),
        schema="store",
    )
    op.create_table(
        "llm_replies",
        sa.Column("id", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("prompt", sa.Text(), nullable=False),
        sa.Column("reply", sa.Text(), nullable=False),
        sa.Column("readable", sa.Boolean(), nullable=False),
        sa.Column("batch_id", sa.Integer(), nullable=True),
        sa.Column("owner", sa.Text(), server_default=sa.text("SESSION_USER"), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("now()"),
            nullable=False,
        ),
        sa.PrimaryKeyConstraint("id"),
        schema="store",
    )
    op.create_index(
        "llm_replies_prompt",
        "llm_replies",
        ["prompt"],
        unique=False,
        schema="store",
        postgresql_using="hash",
    )
    op.create_table(
        "matrices",
        sa.Column("id", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("features", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column("details", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.Column("owner", sa.Text(), server_default=sa.text("SESSION_USER"), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("now()"),
            nullable=False,
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("digest"),
        schema="store",
    )
    op.create_table(
        "models",
        sa.Column("id", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("reads_property", sa.Boolean(), nullable=False),
        sa.Column("fitted_on", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column("compares", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("fingerprint"),
        schema="store",
    )
    op.create_table(
        "predictions",
        sa.Column("model_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("argument_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("batch_id", sa.Integer(), nullable=False),
        sa.Column("score", sa.Double(), nullable=True),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("passing", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.CheckConstraint("(score IS NULL) <> (reason IS NULL)"),
        sa.PrimaryKeyConstraint("model_id", "argument_id"),
        schema="store",
    )
    op.create_index(
        "unscored",
        "predictions",
        ["model_id", "argument_id"],
        unique=False,
        schema="store",
        postgresql_where=sa.text("reason IS NOT NULL"),
    )
    op.create_table(
        "pseudonym_keys",
        sa.Column("set_name", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("set_name"),
        schema="store",
    )
    op.create_table(
        "removed_participants",
        sa.Column("set_name", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("participant", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("set_name", "participant"),
        schema="store",
    )
    op.create_table(
        "set_responses",
        sa.Column("entry_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("position", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("participant", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("repeat", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("value", sa.Double(), nullable=False),
        sa.Column("option", sa.SmallInteger(), nullable=False),
        sa.Column("excluded", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("entry_id", "position", "participant", "repeat"),
        schema="store",
    )
    op.create_table(
        "set_rows",
        sa.Column("entry_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("position", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("argument_id", sa.BigInteger(), nullable=True),
        sa.Column("choice_id", sa.BigInteger(), nullable=True),
        sa.Column("effect", sa.Text(), nullable=True),
        sa.Column("condition", sa.Text(), nullable=True),
        sa.Column("pair", sa.Text(), nullable=True),
        sa.Column("covariates", postgresql.JSONB(astext_type=sa.Text()), nullable=True),
        sa.Column("rating", sa.Double(), nullable=True),
        sa.Column("raters", sa.Integer(), nullable=True),
        sa.Column("votes", postgresql.ARRAY(sa.Double()), nullable=True),
        sa.CheckConstraint("(argument_id IS NULL) <> (choice_id IS NULL)"),
        sa.PrimaryKeyConstraint("entry_id", "position"),
        schema="store",
    )
    op.create_table(
        "workers",
        sa.Column("name", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("device", sa.Text(), nullable=False),
        sa.Column("offers", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column("alive_until", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("name"),
        schema="store",
    )
    op.create_table(
        "batches",
        sa.Column("id", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("work", sa.Text(), nullable=False),
        sa.Column("spec", sa.Text(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("model_id", sa.Integer(), nullable=True),
        sa.Column("targets", postgresql.INT8MULTIRANGE(), nullable=True),
        sa.Column("matrix_id", sa.Integer(), nullable=True),
        sa.Column("items", postgresql.ARRAY(sa.Text()), nullable=True),
        sa.Column("needs", postgresql.ARRAY(sa.Integer()), nullable=False),
        sa.Column("requires", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column("gpu", sa.Boolean(), nullable=False),
        sa.Column("turn", sa.Integer(), nullable=False),
        sa.Column("queued", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.Column("state", sa.Text(), server_default=sa.text("'pending'"), nullable=False),
        sa.Column("attempt", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("failures", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("lease_until", sa.DateTime(timezone=True), nullable=True),
        sa.Column("worker", sa.Text(), nullable=True),
        sa.Column("login", sa.Text(), nullable=True),
        sa.Column("precision", sa.Text(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("finished_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("owner", sa.Text(), server_default=sa.text("SESSION_USER"), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("now()"),
            nullable=False,
        ),
        sa.CheckConstraint(
            "state IN ('pending', 'running', 'done', 'failed', 'cancelled', 'withdrawn')"
        ),
        sa.CheckConstraint("work IN ('arguments', 'choices', 'vectors', 'training')"),
        sa.ForeignKeyConstraint(
            ["matrix_id"],
            ["store.matrices.id"],
        ),
        sa.ForeignKeyConstraint(
            ["model_id"],
            ["store.models.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
        schema="store",
    )
    op.create_index(
        "open_batches",
        "batches",
        ["failures", "turn", "id"],
        unique=False,
        schema="store",
        postgresql_where=sa.text("state IN ('pending', 'running')"),
    )
    op.create_table(
        "feature_embeddings",
        sa.Column("matrix_id", sa.Integer(), nullable=False),
        sa.Column("embedding", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("file", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["matrix_id"],
            ["store.matrices.id"],
        ),
        sa.PrimaryKeyConstraint("matrix_id", "embedding"),
        schema="store",
    )
    op.create_table(
        "imported_models",
        sa.Column("id", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("entry_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), server_default=sa.text("SESSION_USER"), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("now()"),
            nullable=False,
        ),
        sa.ForeignKeyConstraint(
            ["entry_id"],
            ["store.entries.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
        schema="store",
    )
    op.create_index(
        op.f("ix_store_imported_models_entry_id"),
        "imported_models",
        ["entry_id"],
        unique=False,
        schema="store",
    )
    op.create_table(
        "item_forms",
        sa.Column("entry_id", sa.Integer(), nullable=False),
        sa.Column("form", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("item", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("text", sa.Text(), autoincrement=False, nullable=False),
        sa.CheckConstraint("form IN ('alias', 'plural', 'display')"),
        sa.ForeignKeyConstraint(
            ["entry_id"],
            ["store.entries.id"],
        ),
        sa.PrimaryKeyConstraint("entry_id", "form", "item", "text"),
        schema="store",
    )
    op.create_table(
        "labels",
        sa.Column("id", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("model_id", sa.Integer(), nullable=False),
        sa.Column("spec", sa.Text(), nullable=False),
        sa.Column("sources", postgresql.ARRAY(sa.Integer()), nullable=False),
        sa.Column("pinned", postgresql.ARRAY(sa.Integer()), nullable=False),
        sa.Column("owner", sa.Text(), server_default=sa.text("SESSION_USER"), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("now()"),
            nullable=False,
        ),
        sa.ForeignKeyConstraint(
            ["model_id"],
            ["store.models.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
        schema="store",
    )
    op.create_table(
        "memberships",
        sa.Column("entry_id", sa.Integer(), nullable=False),
        sa.Column("item", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("category", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("typicality", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(
            ["entry_id"],
            ["store.entries.id"],
        ),
        sa.PrimaryKeyConstraint("entry_id", "item", "category"),
        schema="store",
    )
    op.create_table(
        "sets",
        sa.Column("entry_id", sa.Integer(), nullable=False),
        sa.Column("arguments", postgresql.INT8MULTIRANGE(), nullable=False),
        sa.Column("options", postgresql.INT8MULTIRANGE(), nullable=False),
        sa.Column("choices", postgresql.INT8MULTIRANGE(), nullable=False),
        sa.ForeignKeyConstraint(
            ["entry_id"],
            ["store.entries.id"],
        ),
        sa.PrimaryKeyConstraint("entry_id"),
        schema="store",
    )
    op.create_table(
        "spaces",
        sa.Column("entry_id", sa.Integer(), nullable=False),
        sa.Column("matrix_id", sa.Integer(), nullable=False),
        sa.Column("scale", sa.Double(), nullable=False),
        sa.Column("threshold", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["entry_id"],
            ["store.entries.id"],
        ),
        sa.ForeignKeyConstraint(
            ["matrix_id"],
            ["store.matrices.id"],
        ),
        sa.PrimaryKeyConstraint("entry_id"),
        schema="store",
    )
    op.create_table(
        "vectors",
        sa.Column("matrix_id", sa.Integer(), nullable=False),
        sa.Column("item", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("vector", postgresql.ARRAY(sa.REAL()), nullable=False),
        sa.Column("batch_id", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(
            ["matrix_id"],
            ["store.matrices.id"],
        ),
        sa.PrimaryKeyConstraint("matrix_id", "item"),
        schema="store",
    )
    op.create_table(
        "job_batches",
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("batch_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["batch_id"],
            ["store.batches.id"],
        ),
        sa.ForeignKeyConstraint(
            ["job_id"],
            ["store.jobs.id"],
        ),
        sa.PrimaryKeyConstraint("job_id", "batch_id"),
        schema="store",
    )
    op.create_index(
        op.f("ix_store_job_batches_batch_id"),
        "job_batches",
        ["batch_id"],
        unique=False,
        schema="store",
    )
