"""Feature overlap, and its two asymmetric relatives.

`p` is the sum of the premises' vectors, `c` the conclusion's, and `w` the property's weights.
"""

from itertools import combinations
from typing import ClassVar

import numpy as np
from pydantic import Field

from inductdb.store.arrays import Floats
from inductdb.workers.modelling.products import Products
from inductdb.workers.modelling.property_model import PropertyModel
from inductdb.workers.modelling.vector_model import Block

SHARPNESS = 0.2


def overlap(block: Block, pc: Products, pp: Products, cc: Products, k: float = 1) -> Floats:
    """p . c / (|p|^k |c|^(2-k)), from the products of single items.

    `pc`, `pp` and `cc` multiply a premise with a conclusion, two premises, and two conclusions.
    """
    premises, c = block.premises.T, block.conclusion
    shared = sum(pc(p, c) for p in premises)
    crossed = sum(pp(p, q) for p, q in combinations(premises, 2))
    p_squared = sum(pp(p, p) for p in premises) + 2 * crossed
    return np.asarray(shared / (p_squared ** (k / 2) * cc(c, c) ** (1 - k / 2)))


class Overlap(PropertyModel):
    """Bhatia's feature overlap: cos(w * p, c)."""

    probability: ClassVar[bool] = True

    def exponent(self) -> float:
        return 1

    def formula(self, block: Block) -> Floats:
        if block.relevance is None:
            pc = pp = cc = block.items.dot
        else:
            on_p, on_c = self._weights(block.relevance)
            pc = Products(block.items.values, on_p * on_c)
            pp = Products(block.items.values, on_p**2)
            cc = Products(block.items.values, on_c**2)
        return overlap(block, pc, pp, cc, self.exponent())

    def contributions(self, block: Block) -> Floats:
        on_p, on_c = (1.0, 1.0) if block.relevance is None else self._weights(block.relevance)
        p = block.items.values[block.premises[0]].sum(axis=0)
        c = block.items.values[block.conclusion[0]]
        return np.asarray(on_p * p * on_c * c, float)

    def _weights(self, relevance: Floats) -> tuple[Floats, Floats]:
        """Each feature's weight in the premises, and in the conclusion."""
        if self.weights == "sharp":
            sharp = np.exp(relevance / SHARPNESS)
            return sharp, sharp
        return (1 + relevance) / 2, np.ones_like(relevance)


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
