"""One version of a stored set, as an importer looks its rows up."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inductdb.store import limits
from inductdb.store.db.bulk import long_frame
from inductdb.store.db.database import Database
from inductdb.store.entities.catalogue import Entry
from inductdb.store.entities.sets import arguments_of, stimuli_mark
from inductdb.store.formats.table import Table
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
        return long_frame(self.db, ROWS, [self.entry.id])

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
            typed = distinct.str.lower().str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True)
            found = np.where(found < 0, self._loose.reindex(typed, fill_value=-1), found)
        return np.asarray(found[codes], np.int64)

    @cached_property
    def _loose(self) -> pd.Series:
        positions = pd.Series(range(len(self.ids)), self.ids.str.lower())
        return positions[~positions.index.duplicated(keep=False)]

    def spelt(self, names: pd.Series) -> NDArray[np.int64]:
        """As `positions`, but also as R spells a header: `bird.1` for `bird-1`, `X7` for `7`."""
        found = self.positions(names)
        if (found < 0).any() and names[found < 0].str.contains(r"\.|^X").any():
            found = np.where(found < 0, self._in_r.reindex(names.str.lower(), fill_value=-1), found)
        return found

    @cached_property
    def _in_r(self) -> pd.Series:
        names = self.ids.str.replace(r"^([\d_-])", r"X\1", regex=True).str.lower()
        positions = pd.Series(range(len(names)), [re.sub(r"[^\w.]", ".", name) for name in names])
        return positions[~positions.index.duplicated(keep=False)]

    def questions(self, headers: list[str]) -> NDArray[np.int64]:
        """The position that each column of a wide table is named for. Sliders end as in `_1`."""
        typed = pd.Series(headers, dtype="str")
        exact = self.spelt(typed)
        sliders = self.spelt(typed.str.replace(r" ?[_ ]\d+$|\.\.\.\d+$", "", regex=True))
        return np.where(exact >= 0, exact, sliders)

    def written(self, position: int) -> str:
        """As in `robin -> crow in study@1`."""
        options = self.shown.arguments.take(np.asarray(self.shown.places["position"] == position))
        return f"{' or '.join(map(str, options))} in {self.entry.pinned_name}"

    def changed_from(self, other: SetIndex) -> NDArray[np.int64]:
        """For each position, where the other version has its id with another argument, or -1."""
        theirs = other.ids.get_indexer(self.ids)
        differs = other.rows["shows"].to_numpy()[theirs] != self.rows["shows"].to_numpy()
        return np.asarray(np.where(differs, theirs, -1))


class IdsInVersions:
    """Which versions have each id of a file. A wide file's ids are the headers of its answers."""

    def __init__(self, table: Table, ids: int | None, versions: list[SetIndex]) -> None:
        self.table, self.versions = table, versions
        self.cells, distinct = table.text(ids).factorize()
        self.has = {v.entry.id: v.positions(pd.Series(distinct)) >= 0 for v in versions}
        self.wide = not any(found.any() for found in self.has.values())
        if self.wide:
            answered = [(table.text(column) != "").any() for column in range(len(table.headers))]
            self.has = {v.entry.id: (v.questions(table.headers) >= 0) & answered for v in versions}
        self.known = np.any(list(self.has.values()), axis=0)

    def all_in(self, version: SetIndex) -> bool:
        return bool(self.has[version.entry.id][self.known].all())

    def parts(self) -> Iterator[tuple[Table, SetIndex]]:
        """Each id goes with the first version that has it. Unknown ones go with the very first."""
        first = np.argmax(list(self.has.values()), axis=0)
        for number, version in enumerate(self.versions):
            own = first == number
            if self.wide and (own & self.known).any():
                headers = np.where(own | ~self.known, self.table.headers, "").tolist()
                yield replace(self.table, headers=headers), version
            elif own.any() and not (self.wide and self.known.any()):
                yield (self.table if self.wide else self.table.where(own[self.cells])), version
