"""Four cues to an argument's strength, with weights that were fitted across kinds of argument."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from inductdb.store.arrays import Floats, Indices, Matrix, unit_rows
from inductdb.store.entities.spaces.completion import evidence
from inductdb.store.language.arguments import Arguments
from inductdb.workers.modelling.grouping import chunks
from inductdb.workers.modelling.items import Items
from inductdb.workers.modelling.membership import Membership
from inductdb.workers.modelling.model import Training
from inductdb.workers.modelling.vector_model import Block
from inductdb.workers.models.overlap import Overlap

STUDIES = """
    bhatia2023-ratings han2024 han2024-pairs isc-ci-2a isc-ci-2b isc-ci-factors isc-ci-ratings
    osherson1990
""".split()
STEEPNESS = 5
FAR, NEAR = 0.45, 0.75
"""As shares of the nearest premise's cosine to a category: surely outside it, and surely inside."""


@dataclass(kw_only=True)
class SortedItems(Items):
    directions: Matrix
    membership: Membership


class Cues(Overlap):
    """Overlap, less tightening and outsiders, plus the size of a general argument's sample.

    overlap     cos(p, c), as in the model of that name
    tightening  What all of several premises have and a specific conclusion lacks
    outsiders   The premises of another kind than the conclusion, if one is of its kind
    sample      For a category, the further premises inside it less the outsiders, for each kind
    """

    space_settings: ClassVar[tuple[str, ...]] = ("scale",)
    probability: ClassVar[bool] = False
    linear: ClassVar[bool] = True

    tightening: float = Field(0.74, ge=0, le=1)
    """The greatest share of the overlap that it can take away."""
    membership: float = Field(0.18, ge=0, le=0.4)
    """What one premise counts for, in `outsiders` and in `sample`."""

    def formula(self, block: Block) -> Floats:
        return np.asarray(sum(self.terms(block).values()))

    def terms(self, block: Block) -> dict[str, Floats]:
        """What each cue adds to the score."""
        overlap, breadth = (
            super().formula(block),
            _sorted(block).membership.breadth[block.conclusion],
        )
        inside, outside = (side.sum(axis=1) for side in _sides(block))
        lacked = np.zeros(len(overlap))
        several = np.flatnonzero((breadth == 0) & np.ptp(block.premises, axis=1).astype(bool))
        for part in chunks(len(several), block.items.values.shape[1]):
            lack = _lack(block, several[part])
            lacked[several[part]] = np.sqrt(np.vecdot(lack, lack))
        sample = _diminishing(np.maximum(inside - 1, 0)) - _diminishing(outside)
        return {
            "overlap": overlap,
            "tightening": -self.tightening
            * np.minimum(STEEPNESS * lacked**3 * (1 - overlap), overlap),
            "outsiders": -self.membership * _diminishing(outside),
            "sample": self.membership * np.where(breadth > 0, sample / breadth, 0),
        }

    def explain(self, argument: Arguments) -> pd.DataFrame:
        """Each `term` and what it `adds`, beside the features or premises that it comes from."""
        block = self.block_of(argument)
        premises = pd.Index(block.items.names)[block.premises[0]]
        with np.errstate(divide="ignore", invalid="ignore"):
            inside, outside = (side[0] for side in _sides(block))
            adds = {term: values[0] for term, values in self.terms(block).items()}
        sources = {
            "overlap": self.shares(self.contributions(block)),
            "tightening": self.shares(_lack(block, np.arange(1))[0].astype(float) ** 2),
            "outsiders": _premises(premises + " is of another kind", outside),
            "sample": _premises(premises + " is a member", inside),
        }
        named = {
            term: rows[(rows["share"] > 0) & (adds[term] != 0)] for term, rows in sources.items()
        }
        terms = pd.DataFrame({"term": list(adds), "adds": np.array(list(adds.values())) + 0.0})
        return terms.merge(pd.concat(named, names=["term"]).reset_index("term"), how="left")

    @model_validator(mode="after")
    def _check_chances(self) -> Self:
        self.space.require_probabilities("cues")
        if self.values == "logit":
            raise ValueError("it reads chances. Leave values=logit out")
        return self

    @cached_property
    def population(self) -> list[str]:
        """The items that say how rare a feature is, unless the space's values do."""
        return [] if self.space.weighs_features else self.space.population(self.lexicon.leaves)

    def background(self) -> list[str]:
        return [*self.population, *self.lexicon.leaves]

    def load(self, names: list[str]) -> Items:
        items = super().load(names)
        chances = self.space.probabilities(items.values)
        if self.population:
            usual = chances[items.find(self.population)].mean(axis=0) + 1 / len(self.population)
            items = replace(items, values=evidence(chances, usual))
        plain = items.lexicon, items.names, items.values, items.featureless
        membership = Membership.of(items, chances)
        return SortedItems(*plain, directions=unit_rows(items.values), membership=membership)

    def fitted_on(self) -> list[str]:
        return STUDIES

    def training(self) -> Training:
        return Training(STUDIES)


def _sorted(block: Block) -> SortedItems:
    assert isinstance(block.items, SortedItems)
    return block.items


def _sides(block: Block) -> tuple[Floats, Floats]:
    """How far each premise counts as of the conclusion's kind, and how far as an outsider."""
    membership, premises = _sorted(block).membership, block.premises
    conclusion = block.conclusion[:, None]
    outside = membership.apart(premises, conclusion).astype(float)
    # Where the kinds do not say if a premise is in a category, its cosine does.
    unsure = (membership.breadth[conclusion] > 0) & ~membership.together(premises, conclusion)
    if unsure.any():
        cosines = np.column_stack(
            [block.items.dot.cosines(p, block.conclusion) for p in premises.T]
        )
        nearness = np.nan_to_num(cosines / cosines.max(axis=1, keepdims=True), nan=1)
        outside = np.maximum(outside, unsure * np.interp(nearness, (FAR, NEAR), (1, 0)))
    is_new = np.column_stack(
        [(p != premises[:, :n].T).all(axis=0) for n, p in enumerate(premises.T)]
    )
    has_insider = (outside < 1).any(axis=1, keepdims=True)
    return is_new * (1 - outside), is_new * outside * has_insider


def _diminishing(count: Floats) -> Floats:
    """No study that it was fitted on has more than two further premises. Later ones add less."""
    later = np.maximum(count - 2, 0)
    return np.minimum(count, 2) + np.log1p(later)


def _lack(block: Block, rows: Indices) -> Matrix:
    """On each feature, how far the conclusion is below the lowest premise."""
    directions = _sorted(block).directions
    first, *others = block.premises[rows].T
    shared = directions[first]
    for premise in others:
        np.minimum(shared, directions[premise], out=shared)
    shared -= directions[block.conclusion[rows]]
    return np.asarray(np.maximum(shared, 0, out=shared))


def _premises(facts: pd.Index, degrees: Floats) -> pd.DataFrame:
    return pd.DataFrame({"feature": facts, "share": degrees / (degrees.sum() or 1)})
