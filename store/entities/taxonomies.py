"""Taxonomies: which items and categories belong to which categories, and how typically."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter
from typing import ClassVar, Self

import pandas as pd
from sqlalchemy import select

from inductdb.store.db.bulk import frame
from inductdb.store.db.database import Database
from inductdb.store.db.schema import MEMBERSHIPS
from inductdb.store.db.statements import as_python_sorts
from inductdb.store.db.views import NEWEST
from inductdb.store.entities import catalogue
from inductdb.store.entities.catalogue import Entry, digest_of


@dataclass(eq=False)
class Taxonomy:
    """One version of a taxonomy. `memberships` has `item`, `category` and `typicality`."""

    entry_kind: ClassVar[str] = "taxonomy"
    entry: Entry
    memberships: pd.DataFrame

    @classmethod
    def open(cls, db: Database, name: str | None = None) -> Self:
        entry = catalogue.find(db, cls.entry_kind, name)
        query = select(*MEMBERSHIPS.c["item", "category", "typicality"])
        query = query.order_by(*as_python_sorts(MEMBERSHIPS.c.category, MEMBERSHIPS.c.item))
        return cls(entry, frame(db, query.filter_by(entry_id=entry.id)))

    @classmethod
    def default(cls, db: Database) -> Self | None:
        """The store's default, if it has a taxonomy at all."""
        return cls.open(db) if catalogue.default_name(db, cls.entry_kind) else None

    @cached_property
    def contents(self) -> dict[str, set[str]]:
        return contents_of(self.memberships)

    @cached_property
    def members(self) -> dict[str, list[str]]:
        """Each category's items, at any depth, without the categories between."""
        return {
            category: sorted(name for name in inside if name not in self.contents)
            for category, inside in sorted(self.contents.items())
        }

    @cached_property
    def items(self) -> list[str]:
        return sorted(set(self.memberships["item"].tolist()) - set(self.contents))

    @property
    def digest(self) -> str:
        """Covers membership alone: typicality changes no score."""
        return digest_of({category: sorted(inside) for category, inside in self.contents.items()})


def contents_of(memberships: pd.DataFrame) -> dict[str, set[str]]:
    """All that each category holds, at any depth. Raises `CycleError` if one holds itself."""
    direct: dict[str, set[str]] = defaultdict(set)
    for item, category in zip(
        memberships["item"].tolist(), memberships["category"].tolist(), strict=True
    ):
        direct[category].add(item)
    contents: dict[str, set[str]] = {}
    for name in TopologicalSorter(direct).static_order():
        if name in direct:
            contents[name] = direct[name].union(*(contents.get(n, ()) for n in direct[name]))
    return contents


def all_categories(db: Database) -> list[str]:
    """The categories of every taxonomy in the store."""
    query = select(MEMBERSHIPS.c.category).join(NEWEST, NEWEST.c.id == MEMBERSHIPS.c.entry_id)
    return db.column(query.distinct())
