"""Named things that a model reads beside its space: embeddings, networks, prompts and fits."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue, files
from inductdb.store.entities.catalogue import Entry


@dataclass(eq=False)
class Asset:
    """An entry whose details describe it, and list its files by name and digest."""

    entry_kind: ClassVar[str]
    db: Database
    entry: Entry

    @classmethod
    def open(cls, db: Database, name: str | None = None) -> Self:
        return cls(db, catalogue.find(db, cls.entry_kind, name))

    @property
    def digest(self) -> str:
        return self.entry.digest

    def folder(self) -> Path:
        return files.local_folder(self.db, self.entry.details["files"])


class Embedding(Asset):
    entry_kind = "embedding"


class Network(Asset):
    entry_kind = "network"


class Prompt(Asset):
    entry_kind = "prompt"


class Fit(Asset):
    entry_kind = "fit"
