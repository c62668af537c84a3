"""Finding the rows of a stored set that a file's rows refer to."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inductdb.store import catalogue
from inductdb.store.bulk import frame
from inductdb.store.catalogue import Entry
from inductdb.store.database import Database
from inductdb.store.errors import InputError


class SetIndex:
    """The ids of a set's newest version, which stays locked until the transaction ends."""

    def __init__(self, db: Database, name: str) -> None:
        if "@" in name:
            raise InputError(f"Data goes into a set's newest version. Leave the @ out of {name!r}.")
        self.entry: Entry = catalogue.lock_name(db, "set", name) or catalogue.find(db, "set", name)
        rows = frame(
            db,
            "SELECT id, coalesce((SELECT cardinality(arguments) FROM store.choice_lists"
            " WHERE id = choice_id), 0) AS options"
            " FROM store.set_rows WHERE entry_id = %s ORDER BY position",
            [self.entry.id],
        )
        self.ids = pd.Index(rows["id"])
        self.options = rows["options"].to_numpy()
        """For each position, the number of options: 0 where the row is no choice."""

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
