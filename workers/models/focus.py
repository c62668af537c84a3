"""A blend of overlap and context, whose form was chosen on the ISC-CI paper's data."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from inductdb.store.arrays import Floats, Matrix
from inductdb.workers.modelling.items import Items
from inductdb.workers.modelling.products import Products
from inductdb.workers.modelling.vector_model import Block
from inductdb.workers.models.context import Context
from inductdb.workers.models.overlap import overlap

FIRST_RANK = 10


class Focus(Context):
    """Overlap and context together, with attention on rare and often-listed features.

    score = cos(p, c)^(1 - mix) * context^mix

    Both parts favour feature f by 1 / rank(f)^order. Context discounts it by the number of items
    that have it to the power gamma, and the cosine by the root of that. A feature's rank is its
    place in the norms: set `order=0` unless those that people list most often come first.
    """

    takes_negatives: ClassVar[bool] = False

    gamma: float = Field(0.8, ge=0, le=2)
    order: float = Field(0.5, ge=0, le=2)
    mix: float = Field(0.45, ge=0, le=1)

    def prior(self) -> Matrix:
        ranks = np.arange(len(self.space.features), dtype=np.float32) + FIRST_RANK
        return np.asarray(ranks**-self.order)

    def formula(self, block: Block) -> Floats:
        dot = Products(block.items.values, self._attention(block.items))
        cosine, context = overlap(block, dot, dot, dot), super().formula(block)
        return cosine ** (1 - self.mix) * context**self.mix

    def contributions(self, block: Block) -> Floats:
        x = block.items.values
        shared = self._attention(block.items) * x[block.premises[0]].sum(0) * x[block.conclusion[0]]
        parts = [part / (part.sum() or 1) for part in (shared, super().contributions(block))]
        return np.asarray((1 - self.mix) * parts[0] + self.mix * parts[1])

    def fitted_on(self) -> list[str]:
        return ["isc-ci-ratings", "isc-ci-2b", "isc-ci-factors", "han2024"]

    def _attention(self, items: Items) -> Floats:
        return np.asarray(self.prior() / self.totals(items) ** (self.gamma / 2))
