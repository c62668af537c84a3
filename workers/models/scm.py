"""The similarity-coverage model of Osherson and colleagues."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from inductdb.store.entities.taxonomies import Taxonomy
from inductdb.workers.modelling.items import Items
from inductdb.workers.modelling.products import BLOCK_CELLS, chunks
from inductdb.workers.modelling.scores import (
    Arguments,
    Floats,
    Indices,
    Scores,
    distinct_rows,
    groups,
)
from inductdb.workers.modelling.vector_model import Block, CosineModel


class SimilarityCoverage(CosineModel):
    """Osherson's similarity-coverage model: alpha * similarity + (1 - alpha) * coverage."""

    spaces: ClassVar[tuple[str, ...]] = ("norms", "verifier", "similarities")
    probability: ClassVar[bool] = True

    taxonomy: Taxonomy
    alpha: float = Field(0.5, ge=0, le=1)

    def formula(self, block: Block) -> Floats:
        items, premises, conclusion = block.items, block.premises, block.conclusion
        similarity = np.max([self._pairs(items, p, conclusion) for p in premises.T], axis=0)
        general = np.flatnonzero(np.isin(items.names, list(self.lexicon.members))[conclusion])
        for group in groups(conclusion[general]):
            rows = general[group]
            members = self.lexicon.members[items.names[conclusion[rows[0]]]]
            similarity[rows] = self._coverage(items, premises[rows], members)

        coverage, narrowest = np.empty(len(conclusion)), self._narrowest(block)
        for rows in groups(narrowest):
            members = self.categories[narrowest[rows[0]]][1]
            coverage[rows] = self._coverage(items, premises[rows], members)
        return np.asarray(self.alpha * similarity + (1 - self.alpha) * coverage)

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
        parts = chunks(len(cases), cases.shape[1] * len(self.categories), BLOCK_CELLS)
        return np.concatenate([patterns[cases[p]].all(axis=1).argmax(axis=1) for p in parts])[case]

    def _coverage(self, items: Items, premises: Indices, members: list[str]) -> Floats:
        """The mean, over the members, of the greatest similarity to a premise."""
        sets, place = distinct_rows(np.sort(premises, axis=1))
        used, sets = np.unique(sets, return_inverse=True)
        total, columns = np.zeros(len(sets)), items.find(members)
        for some in chunks(len(columns), len(used), 2 * BLOCK_CELLS):
            table = self._table(items, used, columns[some])
            for part in chunks(len(sets), table.shape[1], 2**17):
                nearest = table.take(sets[part, 0], axis=0)
                for premise in sets[part, 1:].T:
                    np.maximum(nearest, table.take(premise, axis=0), out=nearest)
                total[part] += nearest.sum(axis=1)
        return np.asarray(total / np.float64(len(members)))[place]

    def _pairs(self, items: Items, a: Indices, b: Indices) -> Floats:
        if self.space.kind == "similarities":
            return np.asarray(self._rated(items)[a, b], float)
        return np.asarray(items.dot(a, b) / np.sqrt(items.dot.squares[a] * items.dot.squares[b]))

    def _table(self, items: Items, a: Indices, b: Indices) -> NDArray[np.float32]:
        if self.space.kind == "similarities":
            return self._rated(items)[np.ix_(a, b)]
        lengths = np.sqrt(items.dot.squares)
        lengths[lengths == 0] = 1  # A member without features is like nothing.
        return np.asarray(items.dot.table(a, b) / lengths[a, None] / lengths[b], np.float32)

    def _rated(self, items: Items) -> NDArray[np.float32]:
        """People's ratings between the items. Nobody rated an item's likeness to a category."""
        columns = {name: column for column, name in enumerate(self.space.features)}
        padded = np.column_stack([items.values, np.full(len(items.names), np.nan, np.float32)])
        rated = padded[:, [columns.get(name, -1) for name in items.names]]
        return np.asarray(rated / np.float32(self.space.scale))

    def score(self, arguments: Arguments) -> Scores:
        return super().score(arguments).refuse_rest("a pair that it needs has no rated similarity")

    def background(self) -> list[str]:
        return self.lexicon.leaves

    def objection(self, name: str) -> str | None:
        return None if name in self.categories[-1][0] else f"the taxonomy has no item {name!r}"

    def identity(self) -> dict[str, Any]:
        scaled = self.space.kind == "similarities"
        return super().identity() | ({"space scale": self.space.scale} if scaled else {})
