"""Bayesian property induction, after Kemp and Tenenbaum (2009), with their raw-feature prior."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field, PrivateAttr

from inductdb.store.arrays import Floats, Matrix
from inductdb.store.language.arguments import Arguments
from inductdb.workers.modelling.grouping import chunks
from inductdb.workers.modelling.hypotheses import Bits, by_size, draw, total
from inductdb.workers.modelling.items import Items
from inductdb.workers.modelling.scores import Scores
from inductdb.workers.modelling.vector_model import Block, CosineModel, Unscorable

DRAWS, SMALL_WORLD_DRAWS, SMALL_WORLD = 2**19, 2**22, 24
FEWEST_FITTING = 200


@dataclass(frozen=True)
class Hypotheses:
    """A bit for each property that was drawn, and a row for each item or category."""

    has: Bits
    """For a category, that every member has it. `lacks` is that none does."""
    lacks: Bits
    every: Bits
    sizes: Floats | None
    """For each word of bits, how many items of the world have its properties."""


class Bayes(CosineModel):
    """The chance that the conclusion has the property, when like items tend to agree.

    A property is a Gaussian draw over the items, cut at `threshold`. Two items' covariance is
    (1 - noise) times their similarity. Under strong `sampling`, each positive premise was picked
    from the items that have the property, which favours properties that few have.
    """

    needs_features: ClassVar[bool] = False
    probability: ClassVar[bool] = True
    takes_negatives: ClassVar[bool] = True

    sampling: Literal["weak", "strong"] = "weak"
    threshold: float = Field(0, ge=-2, le=2)
    noise: float = Field(0.1, ge=0, le=1)

    _drawn: tuple[Items, Hypotheses] | None = PrivateAttr(None)

    def formula(self, block: Block) -> Floats:
        drawn, scores = self._hypotheses(block.items), np.empty(len(block.conclusion))
        weights = (
            None if drawn.sizes is None else drawn.sizes.clip(min=1) ** -block.premises.shape[1]
        )
        for part in chunks(len(scores), len(drawn.every)):
            fitting = np.tile(drawn.every, (len(scores[part]), 1))
            for premise in block.premises[part].T:
                fitting &= drawn.has[premise]
            for negative in block.negatives[part].T:
                fitting &= drawn.lacks[negative]
            enough = (count := total(fitting)) >= FEWEST_FITTING
            all_that_fit = count if weights is None else total(fitting, weights)
            fitting &= drawn.has[block.conclusion[part]]
            scores[part] = np.where(enough, total(fitting, weights) / all_that_fit, np.nan)
        return scores

    def score(self, arguments: Arguments) -> Scores:
        scores = super().score(arguments)
        return scores.refuse_rest(
            "the premises contradict each other, or are too unlikely together"
        )

    @cached_property
    def world(self) -> list[str]:
        """The items that strong sampling picks from."""
        return self.space.population(self.lexicon.leaves) if self.sampling == "strong" else []

    def needed(self, names: Iterable[str]) -> set[str]:
        items = {*names, *self.world}
        return items.union(*(self.lexicon.members.get(name, ()) for name in items))

    def _hypotheses(self, items: Items) -> Hypotheses:
        if self._drawn is None or self._drawn[0] is not items:
            self._drawn = items, self._draw(items)
        return self._drawn[1]

    def _draw(self, items: Items) -> Hypotheses:
        is_small = self.lexicon.rows is not None and len(self.lexicon.rows) <= SMALL_WORLD
        draws = SMALL_WORLD_DRAWS if is_small else DRAWS
        has = draw(self._vectors(items), items.names, self.noise, self.threshold, draws)
        every, sizes = ~np.zeros(has.shape[1], np.uint64), None
        if self.world:
            has, every, sizes = by_size(has, items.find(self.world))
        lacks = ~has
        for category, members in self.lexicon.members.items():
            if members and category in items.places:
                rows, row = items.find(members), items.places[category]
                has[row], lacks[row] = (np.bitwise_and.reduce(bits[rows]) for bits in (has, lacks))
        return Hypotheses(has, lacks, every, sizes)

    def _vectors(self, items: Items) -> Matrix | Floats:
        """Their cosines are the items' similarities."""
        if self.space.compares_by_cosine:
            return items.values
        return np.asarray(self._factored.reindex(items.names, fill_value=0))

    @cached_property
    def _factored(self) -> pd.DataFrame:
        """Vectors for a table of rated similarities, as near to it as a covariance can be."""
        names = self.space.items()
        values = self.space.values(names)
        table = self.space.similarities(values, values, names) / self.space.scale
        if np.isnan(table).any():
            raise Unscorable("bayes needs a similarity for every pair of the space's items")
        spreads, axes = np.linalg.eigh((table + table.T) / 2)
        return pd.DataFrame(axes * np.sqrt(spreads.clip(min=0)) @ axes.T, names)
