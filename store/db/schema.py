"""The declared tables. They live in the schema `store`; analysts use the views in `public`.

An item is its folded name, wherever it appears. Tables that grow by the million have no foreign
keys, which would cost eight times the write: `guards.sql` checks them once a statement.
"""

from typing import Any

from sqlalchemy import (
    REAL,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Computed,
    DateTime,
    Double,
    ForeignKey,
    Identity,
    Index,
    Integer,
    Interval,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
    func,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY, INT8MULTIRANGE, JSONB

metadata = MetaData(schema="store")

OPEN = "state IN ('pending', 'running')"
"""The condition for a batch that is still to be done."""
ARGUMENT_FIELDS = ["task", "premises", "conclusion", "property"]
ARGUMENT_LINES = " || E'\\n' || ".join(ARGUMENT_FIELDS)
ARGUMENT_KEY = f"md5({ARGUMENT_LINES})::uuid"


def key(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def required(name: str, kind: Any, default: str | None = None) -> Column[Any]:
    return Column(name, kind, nullable=False, server_default=text(default) if default else None)


def serial() -> Column[int]:
    return Column("id", Integer, Identity(), primary_key=True)


def link(name: str, table: str, nullable: bool = False, **options: Any) -> Column[int]:
    return Column(name, Integer, ForeignKey(f"store.{table}.id"), nullable=nullable, **options)


def of_a_study() -> Column[str]:
    return Column("study", Text, ForeignKey("store.studies.name"), primary_key=True)


def authorship() -> tuple[Column[Any], ...]:
    return (
        required("owner", Text, "SESSION_USER"),
        required("created_at", DateTime(timezone=True), "now()"),
    )


def outcome() -> tuple[Any, ...]:
    return (
        required("batch_id", Integer),
        Column("score", Double),
        Column("reason", Text),
        required("passing", Boolean, "false"),  # A failure that `jobs retry` tries again.
        CheckConstraint("(score IS NULL) <> (reason IS NULL)"),
    )


# fmt: off

# One row for each version of anything that has a name: a set, space, taxonomy, embedding,
# network, fitted model or study.
ENTRIES = Table(
    "entries", metadata, serial(),
    required("kind", Text), required("name", Text), required("version", Integer),
    required("digest", Text), required("details", JSONB), *authorship(),
    UniqueConstraint("kind", "name", "version"),
)
# What a fit or a network reads. The keys keep it from being removed.
ENTRY_SOURCES = Table(
    "entry_sources", metadata,
    link("entry_id", "entries", primary_key=True), link("source_id", "entries", primary_key=True),
)
CHOSEN_DEFAULTS = Table("chosen_defaults", metadata, key("kind", Text), required("name", Text))

# Versions of a space that differ only in names or scale share one matrix.
MATRICES = Table(
    "matrices", metadata, serial(),
    required("digest", Text), required("kind", Text), required("features", ARRAY(Text)),
    required("details", JSONB), *authorship(), UniqueConstraint("digest"),
)
VECTORS = Table(
    "vectors", metadata, link("matrix_id", "matrices", primary_key=True), key("item", Text),
    required("vector", ARRAY(REAL)), Column("batch_id", Integer),
)
SPACES = Table(
    "spaces", metadata, link("entry_id", "entries", primary_key=True),
    link("matrix_id", "matrices"), required("scale", Double), required("threshold", Double),
)
ITEM_FORMS = Table(
    "item_forms", metadata, link("entry_id", "entries", primary_key=True),
    key("form", Text), key("item", Text), key("text", Text),
    CheckConstraint("form IN ('alias', 'plural', 'display')"),
)
MEMBERSHIPS = Table(
    "memberships", metadata, link("entry_id", "entries", primary_key=True),
    key("item", Text), key("category", Text), Column("typicality", Double),
)
# Weights and other files, by the SHA-256 of their content, in parts.
FILES = Table(
    "files", metadata, key("digest", Text), key("part", Integer), required("data", LargeBinary),
)
FEATURE_EMBEDDINGS = Table(
    "feature_embeddings", metadata, link("matrix_id", "matrices", primary_key=True),
    key("embedding", Text), required("file", Text),
)

ARGUMENTS = Table(
    "arguments", metadata, key("id", BigInteger),
    required("task", Text), required("premises", Text), required("conclusion", Text),
    required("property", Text),
    Column("key", Uuid, Computed(ARGUMENT_KEY, persisted=True), nullable=False, unique=True),
    CheckConstraint("task IN ('induction', 'similarity')"),
)
CHOICE_LISTS = Table(
    "choice_lists", metadata, key("id", BigInteger),
    required("arguments", ARRAY(BigInteger)), UniqueConstraint("arguments"),
)
# The ids that a set uses, so that planning a job never reads its rows.
SETS = Table(
    "sets", metadata, link("entry_id", "entries", primary_key=True),
    required("arguments", INT8MULTIRANGE), required("options", INT8MULTIRANGE),
    required("choices", INT8MULTIRANGE),
)
SET_ROWS = Table(
    "set_rows", metadata, key("entry_id", Integer), key("position", Integer),
    required("id", Text), Column("argument_id", BigInteger), Column("choice_id", BigInteger),
    Column("effect", Text), Column("condition", Text), Column("pair", Text),
    Column("covariates", JSONB), Column("rating", Double), Column("raters", Integer),
    Column("votes", ARRAY(Double)),
    CheckConstraint("(argument_id IS NULL) <> (choice_id IS NULL)"),
)

PSEUDONYM_KEYS = Table(
    "pseudonym_keys", metadata, key("set_name", Text), required("key", LargeBinary),
)
SET_RESPONSES = Table(
    "set_responses", metadata, key("entry_id", Integer), key("position", Integer),
    key("participant", BigInteger), key("repeat", Integer),
    required("value", Double),
    required("option", SmallInteger),  # The option chosen, from 1. A rating or a tie has 0.
    required("excluded", Boolean),
    # So that a binary COPY has no gaps, these defaults stand for "not known".
    required("cell", Integer, "0"), required("rt", Double, "'NaN'::double precision"),
    required("trial", Integer, "'-1'::integer"),
)
# Each combination of factors' levels and a scale under which a set was answered.
CELLS = Table(
    "cells", metadata, key("set_name", Text), key("id", Integer), required("factors", JSONB),
    Column("scale_low", Double), Column("scale_high", Double),
)
# What tells apart people who had the same id. The id and the levels are kept only as HMACs.
NAMESAKES = Table(
    "namesakes", metadata, key("set_name", Text), key("participant", BigInteger),
    required("namesake", BigInteger), required("levels", JSONB),
)
# Participants who were removed stay out when a longer export of their study is imported.
REMOVED_PARTICIPANTS = Table(
    "removed_participants", metadata, key("set_name", Text), key("participant", BigInteger),
    required("may_return", Boolean, "false"),
    Column("excluded_answers", ARRAY(Text), server_default=text("'{}'")),  # NULL is all.
)

# The newest version of each study, as `collector.sql` runs it. Its last four columns may change
# while people answer.
STUDIES = Table(
    "studies", metadata, key("name", Text), link("entry_id", "entries"),
    required("sets", ARRAY(Text)), required("opening", JSONB), required("arms", JSONB),
    required("checks", Integer), required("allowed_failures", Integer),
    required("scale_low", Integer), required("scale_high", Integer),
    required("state", Text, "'open'"), Column("target", Integer), required("timeout", Interval),
    required("ending", JSONB),
    CheckConstraint("state IN ('open', 'closing', 'closed')"),
)
STUDY_KEYS = Table(
    "study_keys", metadata, of_a_study(), required("link", Text), required("preview", Text),
    required("secret", LargeBinary), UniqueConstraint("link"), UniqueConstraint("preview"),
)
STUDY_ROWS = Table(
    "study_rows", metadata, of_a_study(), key("number", Integer),
    link("entry_id", "entries"), required("position", Integer),
    required("options", Integer),  # A rating has none.
    required("shown", JSONB),  # Its text in each arm.
)
STUDY_LISTS = Table(
    "study_lists", metadata, of_a_study(), key("number", Integer), required("rows", ARRAY(Integer)),
)
# A participant's progress. Their answers go straight to `set_responses`.
SESSIONS = Table(
    "sessions", metadata, of_a_study(), key("participant", BigInteger),
    required("arm", Integer), required("list", Integer), required("seed", Integer),
    required("factors", JSONB),
    # The numbers of rows. Attention checks are -1, -2 and so on.
    required("dealt", ARRAY(Integer)), required("answered", ARRAY(Integer), "'{}'"),
    required("failed_checks", Integer, "0"), required("excluded", Boolean),
    required("started_at", DateTime(timezone=True), "now()"),
    required("seen_at", DateTime(timezone=True), "now()"),
    required("gone", Boolean, "false"), required("finished", Boolean, "false"),
)

IMPORTED_MODELS = Table(
    "imported_models", metadata, serial(), link("entry_id", "entries", index=True),
    required("name", Text), required("digest", Text), *authorship(),
)
IMPORTED_SCORES = Table(
    "imported_scores", metadata, key("imported_id", Integer), key("position", Integer),
    key("option", SmallInteger), required("score", Double),
)

MODELS = Table(
    "models", metadata, serial(), required("fingerprint", Text), required("kind", Text),
    required("reads_property", Boolean), required("fitted_on", ARRAY(Text)),
    required("compares", Boolean),  # Whether the options of a choice affect each other's scores.
    required("retired", Boolean, "false"),  # An upgrade found its scores wrong.
    Index("live_models", "fingerprint", unique=True, postgresql_where=text("NOT retired")),
)
# What a label has meant. The newest meaning is current until something that it reads changes.
LABELS = Table(
    "labels", metadata, serial(), required("label", Text), link("model_id", "models"),
    required("spec", Text), required("sources", ARRAY(Integer)),
    required("pinned", ARRAY(Integer)), *authorship(),
    required("lacking", ARRAY(Text), "'{}'"),  # Kinds of entry that it would read, were there one.
    required("inputs", JSONB, "'{}'"), required("outdated", Boolean, "false"),  # See `inputs.py`.
)
# The models that each set was scored with, as against those that only share its arguments.
SET_LABELS = Table(
    "set_labels", metadata,
    link("entry_id", "entries", primary_key=True), link("label_id", "labels", primary_key=True),
    key("defaults", Text),  # The parameters that the label leaves out, as a spec has them.
)
# The servers that have stood behind each endpoint's name.
SERVERS = Table(
    "servers", metadata, serial(), required("endpoint", Text), required("digest", Text),
    UniqueConstraint("endpoint", "digest"),
)
PREDICTIONS = Table(
    "predictions", metadata, key("model_id", Integer), key("argument_id", BigInteger), *outcome(),
    Index("unscored", "model_id", "argument_id", postgresql_where=text("reason IS NOT NULL")),
)
CHOICE_PREDICTIONS = Table(
    "choice_predictions", metadata,
    key("model_id", Integer), key("choice_id", BigInteger), key("option", SmallInteger), *outcome(),
)
# Raw answers of language models, kept as they arrive so that none is paid for twice.
LLM_REPLIES = Table(
    "llm_replies", metadata, serial(), required("fingerprint", Text), required("prompt", Text),
    required("reply", Text), required("readable", Boolean), Column("batch_id", Integer),
    *authorship(),
    Index("llm_replies_prompt", "prompt", postgresql_using="hash"),
)

JOBS = Table(
    "jobs", metadata, serial(), required("description", Text),
    required("cancelled", Boolean, "false"), *authorship(),
)
BATCHES = Table(
    "batches", metadata, serial(),
    # What to do.
    required("work", Text), required("spec", Text), required("size", Integer),
    link("model_id", "models", nullable=True), Column("targets", INT8MULTIRANGE),
    link("matrix_id", "matrices", nullable=True), Column("items", ARRAY(Text)),
    # Who may do it, and when.
    required("needs", ARRAY(Integer)), required("requires", ARRAY(Text)), required("gpu", Boolean),
    required("turn", Integer), required("queued", Boolean, "false"),
    # How it went.
    required("state", Text, "'pending'"), required("attempt", Integer, "0"),
    required("failures", Integer, "0"), Column("lease_until", DateTime(timezone=True)),
    Column("worker", Text), Column("login", Text), Column("precision", Text), Column("error", Text),
    Column("started_at", DateTime(timezone=True)), Column("finished_at", DateTime(timezone=True)),
    required("failed_on", ARRAY(Text), "'{}'"),
    *authorship(),
    CheckConstraint("work IN ('arguments', 'choices', 'vectors', 'training')"),
    CheckConstraint("state IN ('pending', 'running', 'done', 'failed', 'cancelled', 'withdrawn')"),
    Index("open_batches", "failures", "turn", "id", postgresql_where=text(OPEN)),
)
# Jobs that need the same work share its batch.
JOB_BATCHES = Table(
    "job_batches", metadata,
    link("job_id", "jobs", primary_key=True),
    link("batch_id", "batches", primary_key=True, index=True),
)
WORKERS = Table(
    "workers", metadata, key("name", Text), required("device", Text),
    required("offers", ARRAY(Text)), required("alive_until", DateTime(timezone=True)),
)
IS_ALIVE = WORKERS.c.alive_until > func.now()

# A store that was filled from a backup is a copy, and wrote no backup of format 0001 itself.
RESTORES = Table(
    "restores", metadata,
    Column("restored_at", DateTime(timezone=True), primary_key=True, server_default=text("now()")),
)

# fmt: on
