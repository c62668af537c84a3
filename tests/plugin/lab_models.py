import numpy as np
from pydantic import Field

from inductdb.workers import Block, VectorModel


class Nearest(VectorModel):
    """Strength falls off with the distance to the nearest premise."""

    decay: float = Field(1, ge=0, le=5)

    def formula(self, block: Block) -> np.ndarray:
        dot, c = block.items.dot, block.conclusion
        squared = [dot(p, p) - 2 * dot(p, c) + dot(c, c) for p in block.premises.T]
        return np.exp(-self.decay * np.sqrt(np.min(squared, axis=0).clip(0)))
