"""What a space knows about a list of typed names."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inductdb.store.entities.spaces.space import Matrix, Space

Indices = NDArray[np.intp]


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

    @cached_property
    def _unit(self) -> Matrix:
        with np.errstate(invalid="ignore"):
            return np.asarray(self.values / np.linalg.norm(self.values, axis=1, keepdims=True))

    def table(self, rows: Indices, columns: Indices) -> Matrix:
        """Cosines, or for a table of similarities, people's ratings."""
        if self.space.kind != "similarities":
            # Rounded, so that a median split falls the same way on every machine.
            cosines = self._unit[rows].astype(float) @ self._unit[columns].astype(float).T
            return np.asarray(cosines.round(6), np.float32)
        places = pd.Index(self.space.features).get_indexer([self.own[n] for n in columns])
        known = np.outer(self.known[rows], self.known[columns])
        return np.where(known, self.values[np.ix_(rows, places)], np.float32(np.nan))

    def between(self, first: pd.Series, second: pd.Series) -> Matrix:
        (a, rows), (b, columns) = first.factorize(), second.factorize()
        table = self.table(self.names.get_indexer(rows), self.names.get_indexer(columns))
        return np.asarray(table[a, b])
