"""Finding the version of a stored set, and the rows of it, that a file's rows refer to."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.catalogue import Entry
from inductdb.store.entities.sets import MARK, MARK_COLUMN
from inductdb.store.errors import InputError
from inductdb.store.formats.table import Table
from inductdb.store.importers.set_index import SetIndex
from inductdb.store.importers.stated import Doubt, agrees, doubts, spellings, stated_arguments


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
        """Raise if the id at one of these positions is another argument in a rival."""
        for rival in self.rivals:
            theirs = self.index.changed_from(rival)[positions]
            if (theirs >= 0).any():
                first, name = (theirs >= 0).argmax(), rival.entry.name
                raise InputError(
                    f"{self.table.source} does not say which version of {name} it is about. "
                    f"The id {self.index.ids[positions[first]]!r} is "
                    f"{rival.written(theirs[first])}, but {self.index.written(positions[first])}. "
                    f"Name the version that was used, with --set {name}@VERSION."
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

    def by_id_alone(self, table: Table, ids: int | None) -> Match:
        """The named or newest version, whatever the file states."""
        return Match(table, self._holding([self.named], table, ids, wide=True)[0])

    def by_arguments(self, table: Table, ids: int | None, strict: bool) -> Match:
        """The newest version that has the file's ids, with the arguments that the file states.

        `strict` is for predictions. Responses may be wide, and may state whole sentences.
        """
        allowed = [self.named] if self.pinned else list(self.indexes.values())
        candidates = self._holding(allowed, table, ids, wide=not strict)
        if ids is None or (stated := stated_arguments(table)) is None:
            return Match(table, candidates[0], [i for i in allowed if i is not candidates[0]])
        places = stated.places
        if strict and (column := table.find("option")) is not None:
            numbered = np.nan_to_num(table.numbers(column))[places["row"]]
            places["option"] = places["option"].where(places["option"] > 0, numbered)

        exact: list[SetIndex] = []
        fitting: list[SetIndex] = []
        conflicts = []
        for index in candidates:
            positions = index.positions(table.text(ids))[places["row"]]
            found = doubts(stated, positions, index.shown)
            if (first := next(found, None)) is None:
                exact.append(index)
                continue
            known = None if strict else self._spellings
            if wrong := next((d for d in chain([first], found) if not agrees(d, known)), None):
                conflicts.append(wrong)
            else:
                fitting.append(index)
        if not (best := exact or fitting):
            _refuse_conflict(table, ids, candidates[0], conflicts[0])
        return Match(table, best[0], best[1:])

    def _holding(
        self, allowed: list[SetIndex], table: Table, ids: int | None, wide: bool
    ) -> list[SetIndex]:
        """Those of the versions that have every id of the file which any version has."""
        if len(self.indexes) == 1:
            return allowed
        used = pd.Series(table.text(ids).unique())
        has = {id: index.positions(used) >= 0 for id, index in self.indexes.items()}
        if wide and not any(found.any() for found in has.values()):
            answered = [h for c, h in enumerate(table.headers) if (table.text(c) != "").any()]
            used = pd.Series(answered)
            has = {id: index.questions(answered) >= 0 for id, index in self.indexes.items()}
        needed = np.any(list(has.values()), axis=0)
        if holding := [index for index in allowed if has[index.entry.id][needed].all()]:
            return holding
        lacking = (needed & ~has[allowed[0].entry.id]).argmax()
        other = next(index for id, index in self.indexes.items() if has[id][lacking])
        raise InputError(
            f"{table.source} has the id {used[lacking]!r}, which is in {other.entry.pinned_name} "
            f"but not in {allowed[0].entry.pinned_name}. Check --set, or split the file by version."
        )

    @cached_property
    def _spellings(self) -> set[str]:
        """Of every name and property in any version."""
        every = [index.shown.arguments for index in self.indexes.values()]
        names = {name for arguments in every for name in arguments.names + arguments.properties}
        return {spelling for name in names for spelling in spellings(name)}


def _refuse_conflict(table: Table, ids: int, index: SetIndex, doubt: Doubt) -> NoReturn:
    table.fail(
        doubt.row,
        ids,
        f"in {index.entry.pinned_name} this id is {doubt.stored}, and the row states another "
        "argument. Check --set and the ids, or rename the columns of premises, conclusion and "
        "property if they hold something else",
    )
