"""The closed form of what ISC-CI learns: which feature do the premises share?"""

from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from inductdb.store.arrays import Floats, Matrix
from inductdb.workers.modelling.grouping import chunks
from inductdb.workers.modelling.items import Items
from inductdb.workers.modelling.vector_model import Block, VectorModel

EPSILON = 0.001


class Context(VectorModel):
    """Exact Bayesian inference of the feature that the premises share."""

    space_settings: ClassVar[tuple[str, ...]] = ("scale",)
    probability: ClassVar[bool] = True
    takes_negatives: ClassVar[bool] = True

    gamma: float = Field(1, ge=0, le=4)

    @model_validator(mode="after")
    def _check_values(self) -> Self:
        self.space.require_probabilities(type(self).__name__.lower())
        return self

    @cached_property
    def population(self) -> list[str]:
        return self.space.population(self.lexicon.leaves)

    def background(self) -> list[str]:
        return self.population

    def load(self, names: list[str]) -> Items:
        items = super().load(names)
        return replace(items, values=self.space.probabilities(items.values))

    def totals(self, items: Items) -> Floats:
        """About how many items of the population have each feature."""
        values = items.values[items.find(self.population)]
        return np.asarray(values.sum(axis=0, dtype=float) + EPSILON * len(values))

    def formula(self, block: Block) -> Floats:
        x, likelihood, prior = block.items.values, self._likelihood(block.items), self.prior()
        scores = np.empty(len(block.conclusion))
        for part in chunks(len(scores), x.shape[1]):
            weights = _posterior(block, part, likelihood, prior)
            conclusions = x[block.conclusion[part]]
            scores[part] = np.vecdot(weights, conclusions) / weights.sum(axis=1)
        return scores

    def contributions(self, block: Block) -> Floats:
        weights = _posterior(block, slice(1), self._likelihood(block.items), self.prior())[0]
        shared = weights * block.items.values[block.conclusion[0]]
        return np.asarray(shared, float)

    def prior(self) -> Matrix | None:
        """How likely each feature is to be the shared one. None means all alike."""
        return None

    def _likelihood(self, items: Items) -> Matrix:
        """For each item and feature, in proportion to P(drawing the item | the feature)."""
        likelihood = (items.values + EPSILON) / self.totals(items) ** self.gamma
        return np.asarray(likelihood / likelihood.max(axis=1, keepdims=True), np.float32)


def _posterior(block: Block, rows: slice, likelihood: Matrix, prior: Matrix | None) -> Matrix:
    """For some arguments, in proportion to the chance that each feature is the shared one."""
    factors = chain(
        (likelihood[premise] for premise in block.premises[rows].T),
        (1 + EPSILON - block.items.values[negative] for negative in block.negatives[rows].T),
    )
    weights: Matrix = next(factors)
    if prior is not None:
        weights *= prior
    for count, factor in enumerate(factors, 1):
        if count > 1:  # A long product would underflow.
            weights /= weights.max(axis=1, keepdims=True)
        weights *= factor
    return weights
