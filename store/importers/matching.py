"""Finding the version of a stored set, and the rows of it, that a file's rows refer to."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inductdb.store.arrays import Indices, Mask
from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.catalogue import Entry
from inductdb.store.entities.sets import MARK, MARK_COLUMN
from inductdb.store.errors import InputError
from inductdb.store.formats.table import Table
from inductdb.store.importers.rewording import Rewording
from inductdb.store.importers.set_index import IdsInVersions, SetIndex
from inductdb.store.importers.stated import Doubt, doubts, stated_arguments
from inductdb.store.language.arguments import Arguments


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
        self._seen = Rewording(db, self._every_argument, blank_stays_blank=False)

    def after(self, entry: Entry) -> list[Entry]:
        return [later for later in self.entries if later.version > entry.version]

    def has_id(self, ids: pd.Series) -> Mask:
        """Whether any version has each id, as a cell or a header may spell it."""
        codes, distinct = ids.factorize()
        found = [index.spelt(pd.Series(distinct)) >= 0 for index in self.indexes.values()]
        return np.asarray(np.any(found, axis=0)[codes])

    @cached_property
    def stimuli(self) -> dict[int, Indices]:
        """For each version and position, a number that its id has in all versions."""
        if len(self.indexes) == 1:
            return {self.named.entry.id: np.arange(len(self.named.ids))}
        every = pd.Index(np.concatenate([index.ids for index in self.indexes.values()])).unique()
        return {id: every.get_indexer(index.ids) for id, index in self.indexes.items()}

    def by_mark(self, table: Table, ids: int | None) -> Iterator[Match]:
        """The parts of a response file. What an exported experiment saved carries its mark."""
        column = table.find(MARK_COLUMN)
        marks = table.text(column)
        marks = marks.where(marks.str.fullmatch(MARK), "") if column is not None else marks
        for mark in marks.unique():
            part = table.where(marks == mark)
            if not mark:
                yield from (self._agreeing(m, ids, self._seen) for m in self._by_id(part, ids))
                continue
            if (index := next((i for i in self._named_first if i.mark == mark), None)) is None:
                raise InputError(
                    f"{table.source} is from an experiment whose stimuli are not those of any "
                    f"version of {self.named.entry.name}. Check --set."
                )
            yield Match(part, index, marked=True)

    def by_id_alone(self, table: Table, ids: int | None) -> Iterator[Match]:
        """The parts of a response file, in the named version wherever that has the id."""
        return self._split(IdsInVersions(table, ids, self._named_first))

    def for_predictions(self, table: Table) -> Match:
        """The newest version that has the file's ids, with the arguments that the file states."""
        if (ids := table.find("id")) is None:
            return Match(table, self.named)
        match = next(self._by_id(table, ids))
        rewording = Rewording(self.named.db, self._every_argument, blank_stays_blank=True)
        return self._agreeing(replace(match, table=table), ids, rewording, table.find("option"))

    def _by_id(self, table: Table, ids: int | None) -> Iterator[Match]:
        """The newest version that has all of a file's ids, or else a part of the file for each."""
        if len(self.indexes) == 1:
            return iter([Match(table, self.named)])
        found = IdsInVersions(table, ids, self._named_first)
        allowed = [self.named] if self.pinned else self._named_first
        if index := next(filter(found.all_in, allowed), None):
            return iter([Match(table, index, self._rivals(index))])
        return self._split(found)

    def _split(self, found: IdsInVersions) -> Iterator[Match]:
        return (Match(part, index, self._rivals(index)) for part, index in found.parts())

    def _rivals(self, index: SetIndex) -> list[SetIndex]:
        if self.pinned and index is self.named:
            return []
        return [other for other in self.indexes.values() if other is not index]

    def _agreeing(
        self, match: Match, ids: int | None, rewording: Rewording, options: int | None = None
    ) -> Match:
        """If the file states arguments, the first of the match's versions that has them."""
        table = match.table
        if ids is None or (stated := stated_arguments(table)) is None:
            return match
        places = stated.places
        if options is not None:
            numbered = np.nan_to_num(table.numbers(options))[places["row"]]
            places["option"] = places["option"].where(places["option"] > 0, numbered)

        found = IdsInVersions(table, ids, self._named_first)
        exact: list[SetIndex] = []
        fitting: list[SetIndex] = []
        conflicts = []
        for index in (match.index, *filter(found.all_in, match.rivals)):
            inexact = doubts(stated, index.positions(table.text(ids))[places["row"]], index.shown)
            if (first := next(inexact, None)) is None:
                exact.append(index)
            elif wrong := next(_contradictions(chain([first], inexact), rewording), None):
                conflicts.append(wrong)
            else:
                fitting.append(index)
        if not (best := exact or fitting):
            _refuse_conflict(table, ids, match.index, conflicts[0])
        return Match(table, best[0], best[1:])

    @property
    def _named_first(self) -> list[SetIndex]:
        return [self.named, *(index for index in self.indexes.values() if index is not self.named)]

    def _every_argument(self) -> list[Arguments]:
        return [index.shown.arguments for index in self.indexes.values()]


def _contradictions(inexact: Iterable[Doubt], rewording: Rewording) -> Iterator[Doubt]:
    for doubt in inexact:
        if not any(rewording.agrees(doubt.stated, stored) for stored in doubt.fitting):
            yield doubt


def _refuse_conflict(table: Table, ids: int, index: SetIndex, doubt: Doubt) -> NoReturn:
    table.fail(
        doubt.row,
        ids,
        f"in {index.entry.pinned_name} this id is {doubt.stored}, and the row states another "
        "argument. Check --set and the ids, or rename the columns of premises, conclusion and "
        "property if they hold something else",
    )
