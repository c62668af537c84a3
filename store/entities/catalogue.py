"""Named things and their versions: `leuven` is the newest, and `leuven@1` the first."""

import hashlib
import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from psycopg.errors import ForeignKeyViolation
from psycopg.types.json import Jsonb
from sqlalchemy import Text, bindparam, cast, func, select
from sqlalchemy.dialects.postgresql import insert

from inductdb.store.db.database import Database
from inductdb.store.db.schema import CHOSEN_DEFAULTS, ENTRIES, ENTRY_SOURCES
from inductdb.store.db.views import DEFAULTS, NEWEST
from inductdb.store.errors import InputError, NotFoundError, RefusedError, unknown

NAME = re.compile(r"\w(?:[\w. -]{0,98}[\w.-])?")
HOW_TO_ADD = {
    "set": "Add one with `inductdb import arguments` or `inductdb generate`.",
    "space": "Add one with `inductdb import norms` or `inductdb import dataset leuven`.",
    "taxonomy": "Add one with `inductdb import categories`.",
    "embedding": "Add one with `inductdb import embedding`.",
    "network": "Add one with `inductdb train isc-ci`.",
    "fit": "Add one with `inductdb fit`.",
    "prompt": "Add one with `inductdb import prompt`.",
    "study": "Add one with `inductdb study create`.",
}
COLUMNS = ("id", "kind", "name", "version", "digest", "details")
NAMED: dict[str, Any] = {"kind": bindparam("kind", None), "name": bindparam("name", None)}
VERSIONS = select(*ENTRIES.c[COLUMNS]).filter_by(**NAMED).order_by(ENTRIES.c.version.desc())
LATEST = VERSIONS.limit(1)
PINNED = VERSIONS.where(cast(ENTRIES.c.version, Text) == bindparam("version", None))
DEFAULT = select(DEFAULTS.c.name).filter_by(kind=bindparam("kind", None))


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
    """The entry for `name` or `name@version`, if there is one."""
    name, _, version = reference.partition("@")
    row = db.row(PINNED if version else LATEST, {"kind": kind, "name": name, "version": version})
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
    """The newest version of each name, in the order that they were stored."""
    query = select(*NEWEST.c[COLUMNS]).filter_by(kind=kind).order_by("id")
    return [Entry(*row) for row in db.rows(query)]


def versions(db: Database, kind: str, name: str) -> list[Entry]:
    """Every version of a name, newest first."""
    return [Entry(*row) for row in db.rows(VERSIONS, {"kind": kind, "name": name})]


def may_change(db: Database, entry: Entry) -> bool:
    """Whether this user owns the entry's name, or is an admin."""
    return bool(db.value(select(func.store.owns_entry(entry.id))))


def require_owner(db: Database, entry: Entry) -> None:
    if not may_change(db, entry):
        owner = db.value(select(func.store.name_owner(entry.kind, entry.name)))
        raise RefusedError(
            f"Only its owner or an admin can change the {entry.kind} {entry.name}. "
            f"Its owner is {owner}."
        )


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
    new = insert(ENTRIES).values(
        kind=kind,
        name=name,
        version=latest.version + 1 if latest else 1,
        digest=digest,
        details=Jsonb(details),
        owner=owner or func.session_user(),
    )
    row = db.row(new.returning(*ENTRIES.c[COLUMNS]))
    try:
        for source in set(sources):
            db.execute(insert(ENTRY_SOURCES).values(entry_id=row.id, source_id=source))
    except ForeignKeyViolation:
        raise NotFoundError(f"Something that the {kind} {name} reads has been removed.") from None
    return Entry(*row), True


def sources_of(db: Database, entry: Entry) -> set[int]:
    return set(db.column(select(ENTRY_SOURCES.c.source_id).filter_by(entry_id=entry.id)))


def default_name(db: Database, kind: str) -> str | None:
    name: str | None = db.value(DEFAULT, {"kind": kind})
    return name


def set_default(db: Database, kind: str, name: str) -> None:
    """Make `name` what a spec gets when it names none of that `kind`.

    The kinds are space, taxonomy, embedding and network.
    """
    check_name(name)
    with db.transaction():
        chosen = {"name": find(db, kind, name).name}
        row = insert(CHOSEN_DEFAULTS).values(kind=kind, **chosen)
        db.execute(row.on_conflict_do_update(index_elements=["kind"], set_=chosen))
