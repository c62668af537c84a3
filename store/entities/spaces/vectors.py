"""Vectors that were made elsewhere: a table of them, or a sentence encoder by itself."""

import re
from functools import cached_property

import numpy as np

from inductdb.store.arrays import Mask
from inductdb.store.entities.spaces.any_word import AnyWordSpace
from inductdb.store.entities.spaces.space import Space


def numbered(dimensions: int) -> list[str]:
    """Names for dimensions that have none."""
    return [f"dimension {number}" for number in range(1, dimensions + 1)]


class VectorsSpace(Space):
    kind = "vectors"

    @cached_property
    def worded(self) -> Mask:
        """Headers such as `V1` and `V2` differ only in their numbers, and say nothing."""
        wordings = {re.sub(r"\d", "", feature) for feature in self.features}
        return np.full(len(self.features), len(wordings) > 1)


class EncoderSpace(AnyWordSpace, VectorsSpace):
    """Its `details` have the encoder's `files`."""

    kind = "encoder"
    signed = True
