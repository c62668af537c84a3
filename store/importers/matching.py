"""Finding the version of a stored set, and the rows of it, that a file's rows refer to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inductdb.store import limits
from inductdb.store.db.bulk import frame
from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.catalogue import Entry
from inductdb.store.entities.sets import MARK, MARK_COLUMN, arguments_of, stimuli_mark
from inductdb.store.errors import InputError
from inductdb.store.formats.table import Table
from inductdb.store.importers.stated import agrees, doubts, spellings, stated_arguments
from inductdb.store.language.arguments import Placed

ROWS = """
SELECT id, coalesce(argument_id, -choice_id) AS shows,
    coalesce((SELECT cardinality(arguments) FROM store.choice_lists WHERE id = choice_id), 0)
        AS options
FROM store.set_rows WHERE entry_id = %s ORDER BY position
"""


@dataclass
class SetIndex:
    """The rows of one version of a set, by position."""

    db: Database
    entry: Entry

    @cached_property
    def rows(self) -> pd.DataFrame:
        return frame(self.db, ROWS, [self.entry.id])

    @cached_property
    def ids(self) -> pd.Index:
        return pd.Index(self.rows["id"])

    @cached_property
    def options(self) -> NDArray[np.int64]:
        """For each position, the number of options: 0 where the row is no choice."""
        return np.asarray(self.rows["options"])

    @cached_property
    def shown(self) -> Placed:
        return arguments_of(self.db, self.entry)

    @cached_property
    def mark(self) -> str | None:
        """What an experiment on this version writes beside its answers."""
        return stimuli_mark(self.shown) if len(self.ids) <= limits.DESIGNED_ROWS else None

    def positions(self, ids: pd.Series) -> NDArray[np.int64]:
        """The position of each id, or -1. Case, and a 7.0 for a 7, count only where they must."""
        codes, distinct = ids.factorize()
        found = self.ids.get_indexer(distinct)
        if (found < 0).any():
            loose = pd.Series(range(len(self.ids)), self.ids.str.lower())
            loose = loose[~loose.index.duplicated(keep=False)]
            typed = distinct.str.lower().str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True)
            found = np.where(found < 0, loose.reindex(typed, fill_value=-1), found)
        return np.asarray(found[codes], np.int64)

    def changed_from(self, other: "SetIndex") -> NDArray[np.int64]:
        """For each position, where the other version has its id with another argument, or -1."""
        theirs = other.ids.get_indexer(self.ids)
        differs = other.rows["shows"].to_numpy()[theirs] != self.rows["shows"].to_numpy()
        return np.where(differs, theirs, -1)


@dataclass
class Match:
    """A file, or a part of one, and the version that it goes into."""

    table: Table
    index: SetIndex
    rivals: list[SetIndex] = field(default_factory=list)
    """Other versions that the file could as well be about."""
    marked: bool = False
    """Whether an exported experiment has said what it showed."""

    def refuse_ambiguous(self, positions: NDArray[np.int64]) -> None:
        for rival in self.rivals:
            changed = positions[self.index.changed_from(rival)[positions] >= 0]
            if len(changed):
                ours, theirs = self.index.entry.pinned_name, rival.entry.pinned_name
                raise InputError(
                    f"{self.table.source} does not say which version of {rival.entry.name} it is "
                    f"about, and the id {self.index.ids[changed[0]]!r} is another argument in "
                    f"{theirs} than in {ours}. Name the version that was used, as in --set {ours}."
                )


class Versions:
    """A set's versions, newest first. The name stays locked until the transaction ends."""

    def __init__(self, db: Database, reference: str) -> None:
        name, self.pinned = reference.partition("@")[0], "@" in reference
        catalogue.lock_name(db, "set", name)
        named = catalogue.find(db, "set", reference)
        self.entries = catalogue.versions(db, "set", name)
        self.indexes = {entry.id: SetIndex(db, entry) for entry in self.entries}
        self.named = self.indexes[named.id]

    def after(self, entry: Entry) -> list[Entry]:
        return [later for later in self.entries if later.version > entry.version]

    def by_mark(self, table: Table, ids: int | None) -> Iterator[Match]:
        """The parts of a response file. What an exported experiment saved carries its mark."""
        column = table.find(MARK_COLUMN)
        marks = table.text(column)
        marks = marks.where(marks.str.fullmatch(MARK), "") if column is not None else marks
        for mark in marks.unique():
            part = table.where(marks == mark)
            if not mark:
                yield self.by_arguments(part, ids, strict=False)
                continue
            candidates = (self.named, *self.indexes.values())
            if (index := next((i for i in candidates if i.mark == mark), None)) is None:
                raise InputError(
                    f"{table.source} is from an experiment whose stimuli are not those of any "
                    f"version of {self.named.entry.name}. Check --set."
                )
            yield Match(part, index, marked=True)

    def by_arguments(self, table: Table, ids: int | None, strict: bool) -> Match:
        """The newest version that has the file's ids, with the arguments that the file states.

        Unless `strict`, words that the set has never had, such as whole sentences, are ignored.
        """
        candidates = [self.named] if self.pinned else list(self.indexes.values())
        if ids is None or (stated := stated_arguments(table)) is None:
            return Match(table, candidates[0], candidates[1:])
        if strict and (column := table.find("option")) is not None:
            own = np.nan_to_num(table.numbers(column))[stated.places["row"]]
            stated.places["option"] = stated.places["option"].where(
                stated.places["option"] > 0, own
            )
        used = pd.Series(table.text(ids).unique()).loc[lambda cells: cells != ""]
        candidates = [i for i in candidates if (i.positions(used) >= 0).all()] or candidates[:1]
        exact: list[SetIndex] = []
        fitting: list[SetIndex] = []
        conflicts = []
        for index in candidates:
            positions = index.positions(table.text(ids))[stated.places["row"]]
            into: list[SetIndex] | None = exact
            for doubt in doubts(stated, positions, index.shown):
                into = fitting
                if not agrees(doubt, bool if strict else self._is_familiar):
                    conflicts.append(doubt)
                    into = None
                    break
            if into is not None:
                into.append(index)
        if not (best := exact or fitting):
            doubt, where = conflicts[0], candidates[0].entry.pinned_name
            problem = (
                f"in {where} this id is {doubt.stored[-1]}, and the row states another argument"
            )
            table.fail(doubt.row, ids, f"{problem}. Check --set and the ids")
        return Match(table, best[0], best[1:])

    def _is_familiar(self, names: Sequence[str]) -> bool:
        return all(not spellings(name).isdisjoint(self._words) for name in names)

    @cached_property
    def _words(self) -> set[str]:
        every = [index.shown.arguments for index in self.indexes.values()]
        names = {name for arguments in every for name in arguments.names + arguments.properties}
        return {spelling for name in names for spelling in spellings(name)}
