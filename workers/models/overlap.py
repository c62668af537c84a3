"""Feature overlap, and its two asymmetric relatives.

`p` is the sum of the premises' vectors, `c` the conclusion's, and `w` the property's weights.
"""

from functools import cached_property
from itertools import combinations
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from inductdb.store.entities.assets import Embedding
from inductdb.workers.backends.embeddings import Relevance
from inductdb.workers.modelling.products import Products
from inductdb.workers.modelling.scores import Floats
from inductdb.workers.modelling.vector_model import Block, CosineModel, Unscorable

SHARPNESS = 0.2


def overlap(block: Block, pc: Products, pp: Products, cc: Products, k: float = 1) -> Floats:
    """p . c / (|p|^k |c|^(2-k)), from the products of single items."""
    premises, c = block.premises.T, block.conclusion
    shared = sum(pc(p, c) for p in premises)
    crossed = sum(pp(p, q) for p, q in combinations(premises, 2))
    p_squared = sum(pp(p, p) for p in premises) + 2 * crossed
    return np.asarray(shared / (p_squared ** (k / 2) * cc(c, c) ** (1 - k / 2)))


class Overlap(CosineModel):
    """Bhatia's feature overlap: cos(w * p, c)."""

    probability: ClassVar[bool] = True
    optional_extras: ClassVar[tuple[str, ...]] = ("embedding",)

    weights: Literal["paper", "sharp", "none"] = "paper"
    embedding: Embedding | None = None

    def exponent(self) -> float:
        return 1

    def formula(self, block: Block) -> Floats:
        if weights := self._weights(block.property):
            on_p, on_c = weights
            pc, pp, cc = (Products(block.items.values, w) for w in (on_p * on_c, on_p**2, on_c**2))
        else:
            pc = pp = cc = block.items.dot
        return overlap(block, pc, pp, cc, self.exponent())

    def contributions(self, block: Block) -> Floats:
        on_p, on_c = self._weights(block.property) or (1.0, 1.0)
        p, c = block.items.values[block.premises[0]].sum(0), block.items.values[block.conclusion[0]]
        return np.asarray(on_p * p * on_c * c, float)

    def _weights(self, property: str) -> tuple[Floats, Floats] | None:
        """Each feature's weight in the premises and in the conclusion."""
        if not property:
            return None
        if self.embedding is None:
            raise Unscorable(
                "a worded property needs an embedding: run `inductdb import embedding` and score "
                "again, or take it as blank with weights=none"
            )
        if (cosines := self.relevance.of(property)) is None:
            raise Unscorable("the embedding has none of the property's words: use weights=none")
        if self.weights == "sharp":
            return np.exp(cosines / SHARPNESS), np.exp(cosines / SHARPNESS)
        return (1 + cosines) / 2, np.ones_like(cosines)

    @cached_property
    def relevance(self) -> Relevance:
        assert self.embedding
        return Relevance(self.embedding, self.space)

    def reads_property(self) -> bool:
        return self.weights != "none"

    def identity(self) -> dict[str, Any]:
        return super().identity() | ({} if self.reads_property() else {"embedding": None})


class Projection(Overlap):
    """Sloman's feature coverage: (w * p) . c / |c|^2."""

    probability: ClassVar[bool] = False

    def exponent(self) -> float:
        return 0


class Hybrid(Overlap):
    """Between overlap (k=1) and projection (k=0): (w * p) . c / (|w * p|^k |c|^(2-k)).

    Bhatia does not print the formula of his hybrid, so this one is ours.
    """

    probability: ClassVar[bool] = False

    k: float = Field(0.9, ge=0, le=2)

    def exponent(self) -> float:
        return self.k
