"""Templates of prompts for language models."""

from pathlib import Path

from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.summary import Summary
from inductdb.store.errors import InputError
from inductdb.store.formats.grids import decode
from inductdb.store.language.prompts import is_template


def import_prompt(db: Database, file: str | Path, name: str, *, dry_run: bool = False) -> Summary:
    """Store the template in a text `file` under `name`, for `llm:prompt=NAME`.

    It has `$premises` and `$conclusion`, or `$argument`, or `$options`. `dry_run` stores nothing.
    """
    try:
        text = "\n".join(decode(Path(file).read_bytes()).strip().splitlines())
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from None
    if not is_template(text):
        raise InputError(
            f"{Path(file).name} needs $premises and $conclusion, or $argument, or for a choice "
            "$options, and no other placeholder. Write a dollar sign as $$."
        )
    with db.transaction(rollback=dry_run):
        entry, new = catalogue.add(db, "prompt", name, catalogue.digest_of(text), {"text": text})
    return Summary(entry, new, {"characters": len(text)}, dry_run=dry_run)
