"""The raw replies of language models, kept as they arrive so that none is paid for twice."""

from sqlalchemy import select

from inductdb.store.db.database import Database
from inductdb.store.db.schema import LLM_REPLIES
from inductdb.store.db.statements import among


def stored_replies(db: Database, fingerprint: str, prompts: list[str]) -> dict[str, str]:
    """The first readable reply that a model gave to each of these prompts, where it gave one."""
    query = select(*LLM_REPLIES.c["prompt", "reply"]).where(among(LLM_REPLIES.c.prompt, prompts))
    query = query.filter_by(fingerprint=fingerprint, readable=True)
    return dict(db.rows(query.order_by(LLM_REPLIES.c.id.desc())))


def keep_replies(
    db: Database, fingerprint: str, batch_id: int | None, replies: list[tuple[str, str, bool]]
) -> None:
    """Store prompts with their replies and whether each can be read. This commits at once."""
    db.execute(
        "INSERT INTO store.llm_replies (fingerprint, batch_id, prompt, reply, readable)"
        " SELECT %s, %s::int, * FROM unnest(%s::text[], %s::text[], %s::bool[])",
        [fingerprint, batch_id, *map(list, zip(*replies, strict=True))],
    )


def latest_replies(db: Database, fingerprint: str) -> list[str]:
    """The last hundred that a model gave."""
    query = select(LLM_REPLIES.c.reply).filter_by(fingerprint=fingerprint)
    return db.column(query.order_by(LLM_REPLIES.c.id.desc()).limit(100))


def has_answered(db: Database, fingerprint: str) -> bool:
    readable = select(LLM_REPLIES.c.id).filter_by(fingerprint=fingerprint, readable=True)
    return bool(db.rows(readable.limit(1)))
