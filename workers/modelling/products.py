"""Dot products between the rows of a matrix, without a vector for each argument."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from inductdb.store.entities.spaces.space import Matrix
from inductdb.workers.modelling.scores import Floats, Indices

GRAM_ITEMS = 5_000
GRAM_ADVANTAGE = 100  # A product costs about this much less inside a matrix multiplication.
CACHE_CELLS = 2**16
BLOCK_CELLS = 2**22


def chunks(count: int, width: int, cells: int = CACHE_CELLS) -> list[slice]:
    """Slices of `count` rows, each of about `cells` cells."""
    step = max(1, cells // max(1, width))
    return [slice(start, start + step) for start in range(0, count, step)]


@dataclass
class Products:
    """`sum(weights * values[a] * values[b])`, in double precision."""

    values: Matrix
    weights: Floats | None = None

    def __call__(self, a: Indices, b: Indices) -> Floats:
        if self._use_gram(len(a)):
            return self._gram.ravel().take(a * len(self.values) + b)
        products = np.empty(len(a))
        for part in chunks(len(a), self.values.shape[1]):
            left = self._weighted(a[part], slice(None))
            products[part] = np.vecdot(left, self.values[b[part]].astype(float))
        return products

    def table(self, a: Indices, b: Indices) -> Floats:
        """The product of each of `a` with each of `b`."""
        if self._use_gram(len(a) * len(b) // 10):
            return self._gram[np.ix_(a, b)]
        return self._table(a, b)

    @cached_property
    def squares(self) -> Floats:
        """Each row's product with itself."""
        rows = np.arange(len(self.values))
        return self(rows, rows)

    def _use_gram(self, pairs: int) -> bool:
        items = len(self.values)
        return "_gram" in vars(self) or (items <= GRAM_ITEMS and items**2 < GRAM_ADVANTAGE * pairs)

    @cached_property
    def _gram(self) -> Floats:
        rows = np.arange(len(self.values))
        return self._table(rows, rows)

    def _table(self, a: Indices, b: Indices) -> Floats:
        table = np.zeros((len(a), len(b)))
        for features in chunks(self.values.shape[1], max(len(a), len(b)), BLOCK_CELLS):
            table += self._weighted(a, features) @ self.values[b, features].astype(float).T
        return table

    def _weighted(self, rows: Indices, features: slice) -> Floats:
        values = self.values[rows, features].astype(float)
        return values if self.weights is None else values * self.weights[features]
