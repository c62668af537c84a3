"""What a space knows about a list of typed names."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from inductdb.store.arrays import Indices, Matrix
from inductdb.store.entities.spaces.space import Space


class Likeness:
    """Rows follow `names`. A name that the space lacks is not `known`, and is like nothing."""

    def __init__(self, space: Space, names: Sequence[str]) -> None:
        self.space, self.names = space, pd.Index(list(dict.fromkeys(names)))
        vocabulary, stored = space.vocabulary(), set(space.items())
        self.own = [vocabulary.get(name) or "" for name in self.names]
        matched = np.array([name in stored for name in self.own], bool)
        self.values = np.zeros((len(self.own), len(space.features)), np.float32)
        self.values[matched] = space.values([name for name in self.own if name in stored])
        self.known = np.asarray(self.values.any(axis=1))

    def table(self, rows: Indices, columns: Indices) -> Matrix:
        """The similarity of each of some names to each of some others, or NaN for the unknown."""
        items = [self.own[column] for column in columns]
        table = self.space.similarities(self.values[rows], self.values[columns], items)
        if self.space.compares_by_cosine:  # So a median split falls the same way on any machine.
            table = table.round(6)
        known = np.outer(self.known[rows], self.known[columns])
        return np.where(known, table, np.nan).astype(np.float32)

    def between(self, first: pd.Series, second: pd.Series) -> Matrix:
        (a, rows), (b, columns) = first.factorize(), second.factorize()
        table = self.table(self.names.get_indexer(rows), self.names.get_indexer(columns))
        return np.asarray(table[a, b])
