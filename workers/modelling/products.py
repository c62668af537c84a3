"""Dot products between the rows of a matrix, without a vector for each argument."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from inductdb.store.arrays import Floats, Indices, Matrix
from inductdb.workers.modelling.grouping import BLOCK_CELLS, chunks

GRAM_ITEMS = 5_000
GRAM_ADVANTAGE = 100  # A product costs about this much less inside a matrix multiplication.


@dataclass
class Products:
    """`sum(weights * values[a] * values[b])`, in double precision.

    Call it with two arrays of row numbers, for the product of each with its partner.
    """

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

    def cosines(self, a: Indices, b: Indices) -> Floats:
        """The cosine of each of `a` with its partner in `b`."""
        return self(a, b) / (self._lengths[a] * self._lengths[b])

    def cosine_table(self, a: Indices, b: Indices) -> Floats:
        """The cosine of each of `a` with each of `b`."""
        return self.table(a, b) / self._lengths[a, None] / self._lengths[b]

    @cached_property
    def _lengths(self) -> Floats:
        return np.sqrt(np.where(self.squares > 0, self.squares, 1))  # Zeros are like nothing.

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
