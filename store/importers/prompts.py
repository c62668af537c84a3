"""Prompt templates, and the raw replies of language models."""

from pathlib import Path
from string import Template

from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.summary import Summary
from inductdb.store.errors import InputError
from inductdb.store.formats.grids import decode

PLACEHOLDERS = {"premises", "conclusion", "argument", "options"}


def import_prompt(db: Database, file: str | Path, name: str, *, dry_run: bool = False) -> Summary:
    """Store a template, for `llm:prompt=NAME`."""
    try:
        text = "\n".join(decode(Path(file).read_bytes()).strip().splitlines())
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from None
    used = set(Template(text).get_identifiers())
    if not (Template(text).is_valid() and used and used <= PLACEHOLDERS):
        raise InputError(
            f"{Path(file).name} needs $premises and $conclusion, or $argument, or for a choice "
            "$options, and no other placeholder. Write a dollar sign as $$."
        )
    with db.transaction(rollback=dry_run):
        entry, new = catalogue.add(db, "prompt", name, catalogue.digest_of(text), {"text": text})
    return Summary(entry, new, {"characters": len(text)}, dry_run=dry_run)


def stored_replies(db: Database, fingerprint: str, prompts: list[str]) -> dict[str, str]:
    """The readable replies that a model has given to any of these prompts."""
    query = (
        "SELECT prompt, reply FROM store.llm_replies"
        " WHERE prompt = ANY (%s) AND fingerprint = %s AND readable ORDER BY id DESC"
    )
    return dict(db.rows(query, [prompts, fingerprint]))


def keep_replies(
    db: Database, fingerprint: str, batch_id: int | None, replies: list[tuple[str, str, bool]]
) -> None:
    """Store prompts with their replies and whether each can be read. This commits at once."""
    db.execute(
        "INSERT INTO store.llm_replies (fingerprint, batch_id, prompt, reply, readable)"
        " SELECT %s, %s::int, * FROM unnest(%s::text[], %s::text[], %s::bool[])",
        [fingerprint, batch_id, *map(list, zip(*replies, strict=True))],
    )
