"""The similarity-coverage model of Osherson and colleagues."""

from functools import cached_property
from typing import ClassVar

import numpy as np
from pydantic import Field

from inductdb.store.arrays import Floats, Indices, Matrix
from inductdb.store.entities.taxonomies import Taxonomy
from inductdb.store.language.arguments import Arguments
from inductdb.workers.modelling.grouping import BLOCK_CELLS, chunks, distinct_rows, groups
from inductdb.workers.modelling.items import Items
from inductdb.workers.modelling.scores import Scores
from inductdb.workers.modelling.vector_model import Block, CosineModel


class SimilarityCoverage(CosineModel):
    """Osherson's similarity-coverage model: alpha * similarity + (1 - alpha) * coverage."""

    needs_features: ClassVar[bool] = False
    probability: ClassVar[bool] = True
    linear: ClassVar[bool] = True

    taxonomy: Taxonomy
    alpha: float = Field(0.5, ge=0, le=1)

    def formula(self, block: Block) -> Floats:
        return self.alpha * self._similarity(block) + (1 - self.alpha) * self._coverage(block)

    def _similarity(self, block: Block) -> Floats:
        """The nearest premise's. For a conclusion that is a category, the mean over its members."""
        items, premises, conclusion = block.items, block.premises, block.conclusion
        similarity: Floats = np.max([self._pairs(items, p, conclusion) for p in premises.T], axis=0)
        is_category = np.isin(items.names, list(self.lexicon.members))
        general = np.flatnonzero(is_category[conclusion])
        for group in groups(conclusion[general]):
            rows = general[group]
            category = items.names[conclusion[rows[0]]]
            similarity[rows] = self._mean_nearest(
                items, premises[rows], self.lexicon.members[category]
            )
        return similarity

    def _coverage(self, block: Block) -> Floats:
        """How near the premises are to the members of the narrowest category that holds it all."""
        coverage, narrowest = np.empty(len(block.conclusion)), self._narrowest(block)
        for rows in groups(narrowest):
            _, members = self.categories[narrowest[rows[0]]]
            coverage[rows] = self._mean_nearest(block.items, block.premises[rows], members)
        return coverage

    @cached_property
    def categories(self) -> list[tuple[set[str], list[str]]]:
        """What each holds and its members, narrowest first. The whole taxonomy comes last."""
        contents, members = self.lexicon.contents, self.lexicon.members
        order = sorted(contents, key=lambda name: (len(members[name]), name))
        everything = {*contents, *self.lexicon.leaves}, self.lexicon.leaves
        return [*((contents[name], members[name]) for name in order if members[name]), everything]

    def _narrowest(self, block: Block) -> Indices:
        """For each argument, the first of the categories to hold all its items."""
        holds = np.zeros((len(block.items.names), len(self.categories)), bool)
        for category, (contents, _) in enumerate(self.categories):
            holds[block.items.find(list(contents & block.items.places.keys())), category] = True
        # Items in the same categories are alike here, which leaves few distinct cases.
        patterns, pattern = np.unique(holds, axis=0, return_inverse=True)
        cases, case = distinct_rows(pattern[np.column_stack([block.premises, block.conclusion])])
        first = np.empty(len(cases), np.intp)
        for part in chunks(len(cases), cases.shape[1] * len(self.categories), BLOCK_CELLS):
            holds_all = patterns[cases[part]].all(axis=1)
            first[part] = holds_all.argmax(axis=1)
        return first[case]

    def _mean_nearest(self, items: Items, premises: Indices, members: list[str]) -> Floats:
        """The mean, over the members, of the greatest similarity to a premise."""
        # Each distinct set of premises is worked out once, in pieces that fit the cache.
        sets, set_of_argument = distinct_rows(np.sort(premises, axis=1))
        used, sets = np.unique(sets, return_inverse=True)
        total, columns = np.zeros(len(sets)), items.find(members)
        for some_members in chunks(len(columns), len(used), 2 * BLOCK_CELLS):
            table = self._table(items, used, columns[some_members])
            for some_sets in chunks(len(sets), table.shape[1], 2**17):
                first, *others = sets[some_sets].T
                nearest = table.take(first, axis=0)
                for premise in others:
                    np.maximum(nearest, table.take(premise, axis=0), out=nearest)
                total[some_sets] += nearest.sum(axis=1)
        return np.asarray(total / np.float64(len(members)))[set_of_argument]

    def _pairs(self, items: Items, a: Indices, b: Indices) -> Floats:
        if self.space.compares_by_cosine:
            return items.dot.cosines(a, b)
        return self._rated(items)[a, b].astype(float)

    def _table(self, items: Items, a: Indices, b: Indices) -> Matrix:
        if self.space.compares_by_cosine:
            return items.dot.cosine_table(a, b).astype(np.float32)
        return self._rated(items)[np.ix_(a, b)]

    def _rated(self, items: Items) -> Matrix:
        """The space's own similarities between the items, from 0 to 1."""
        rated = self.space.similarities(items.values, items.values, items.names)
        return np.asarray(rated.astype(np.float32) / np.float32(self.space.scale))

    def score(self, arguments: Arguments) -> Scores:
        return super().score(arguments).refuse_rest("a pair that it needs has no rated similarity")

    def background(self) -> list[str]:
        return self.lexicon.leaves

    def objection(self, name: str) -> str | None:
        return None if name in self.categories[-1][0] else f"the taxonomy has no item {name!r}"
