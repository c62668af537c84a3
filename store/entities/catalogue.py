"""Named things and their versions: `leuven` is the newest, and `leuven@1` the first."""

import hashlib
import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from psycopg.errors import ForeignKeyViolation
from psycopg.types.json import Jsonb

from inductdb.store.db.database import Database
from inductdb.store.errors import InputError, NotFoundError, unknown

NAME = re.compile(r"\w(?:[\w. -]{0,98}[\w.-])?")
HOW_TO_ADD = {
    "set": "Add one with `inductdb import arguments` or `inductdb generate`.",
    "space": "Add one with `inductdb import norms` or `inductdb import dataset leuven`.",
    "taxonomy": "Add one with `inductdb import categories`.",
    "embedding": "Add one with `inductdb import embedding`.",
    "network": "Add one with `inductdb train isc-ci`.",
    "fit": "Add one with `inductdb fit`.",
    "prompt": "Add one with `inductdb import prompt`.",
}
COLUMNS = "id, kind, name, version, digest, details"


@dataclass(frozen=True)
class Entry:
    id: int
    kind: str
    name: str
    version: int
    digest: str
    details: dict[str, Any]

    @property
    def pinned_name(self) -> str:
        return f"{self.name}@{self.version}"


def digest_of(*parts: object) -> str:
    """The SHA-256 of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def check_name(name: str) -> None:
    if not NAME.fullmatch(name):
        raise InputError(
            f"{name!r} cannot be a name. Use up to 100 letters, digits, spaces, dots, "
            "hyphens and underscores, starting with a letter or digit."
        )


def lookup(db: Database, kind: str, reference: str) -> Entry | None:
    name, _, version = reference.partition("@")
    row = db.row(
        f"SELECT {COLUMNS} FROM store.entries WHERE (kind, name) = (%s, %s)"
        " AND %s IN ('', version::text) ORDER BY version DESC LIMIT 1",
        [kind, name, version],
    )
    return Entry(*row) if row else None


def find(db: Database, kind: str, reference: str | None = None) -> Entry:
    """The entry by that name, or without a name the store's default."""
    reference = reference or default_name(db, kind)
    if reference is None:
        raise NotFoundError(f"The store has no {kind} yet. {HOW_TO_ADD[kind]}")
    if entry := lookup(db, kind, reference):
        return entry
    if latest := lookup(db, kind, reference.partition("@")[0]):
        raise NotFoundError(f"There is no {reference}. The newest is {latest.pinned_name}.")
    raise unknown(kind, reference, (entry.name for entry in newest(db, kind)), HOW_TO_ADD[kind])


def newest(db: Database, kind: str) -> list[Entry]:
    rows = db.rows(f"SELECT {COLUMNS} FROM store.newest WHERE kind = %s ORDER BY id", [kind])
    return [Entry(*row) for row in rows]


def versions(db: Database, kind: str, name: str) -> list[Entry]:
    """Every version of a name, newest first."""
    query = (
        f"SELECT {COLUMNS} FROM store.entries WHERE (kind, name) = (%s, %s) ORDER BY version DESC"
    )
    return [Entry(*row) for row in db.rows(query, [kind, name])]


def lock_name(db: Database, kind: str, name: str) -> Entry | None:
    """Keep others from changing a name until the transaction ends. Returns its newest entry."""
    check_name(name)
    db.lock(f"{kind} {name}")
    return lookup(db, kind, name)


def add(
    db: Database,
    kind: str,
    name: str,
    digest: str,
    details: dict[str, Any],
    owner: str | None = None,
    sources: Collection[int] = (),
) -> tuple[Entry, bool]:
    """The entry with this content, and whether it is a new version. Call it in a transaction.

    `sources` are the ids of the entries that it reads, which then cannot be removed.
    """
    latest = lock_name(db, kind, name)
    if latest and latest.digest == digest and set(sources) <= sources_of(db, latest):
        return latest, False
    row = db.row(
        "INSERT INTO store.entries (kind, name, version, digest, details, owner)"
        f" VALUES (%s, %s, %s, %s, %s, coalesce(%s, session_user)) RETURNING {COLUMNS}",
        [kind, name, latest.version + 1 if latest else 1, digest, Jsonb(details), owner],
    )
    try:
        for source in set(sources):
            db.execute("INSERT INTO store.entry_sources VALUES (%s, %s)", [row.id, source])
    except ForeignKeyViolation:
        raise NotFoundError(f"Something that the {kind} {name} reads has been removed.") from None
    return Entry(*row), True


def sources_of(db: Database, entry: Entry) -> set[int]:
    query = "SELECT source_id FROM store.entry_sources WHERE entry_id = %s"
    return set(db.column(query, [entry.id]))


def default_name(db: Database, kind: str) -> str | None:
    name: str | None = db.value("SELECT name FROM store.defaults WHERE kind = %s", [kind])
    return name


def set_default(db: Database, kind: str, name: str) -> None:
    """Choose the space, taxonomy, embedding or network that a spec gets when it names none."""
    check_name(name)
    with db.transaction():
        db.execute(
            "INSERT INTO store.chosen_defaults VALUES (%s, %s)"
            " ON CONFLICT (kind) DO UPDATE SET name = excluded.name",
            [kind, find(db, kind, name).name],
        )
