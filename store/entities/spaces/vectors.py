"""Vectors that were made elsewhere: a table of them, or a sentence encoder by itself."""

import re
from functools import cached_property

from inductdb.store.entities.spaces.any_word import AnyWordSpace
from inductdb.store.entities.spaces.space import Space


def numbered(dimensions: int) -> list[str]:
    """Names for dimensions that have none."""
    return [f"dimension {number}" for number in range(1, dimensions + 1)]


class VectorsSpace(Space):
    kind = "vectors"

    @cached_property
    def has_worded_features(self) -> bool:
        """Headers such as `V1` and `V2` differ only in their numbers, and say nothing."""
        return len({re.sub(r"\d", "", feature) for feature in self.features}) > 1


class EncoderSpace(AnyWordSpace):
    """Its `details` have the encoder's `files`."""

    kind = "encoder"
    signed = True
    has_worded_features = False
