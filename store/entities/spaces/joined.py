"""Several spaces side by side."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from inductdb.store.arrays import Mask, Matrix
from inductdb.store.entities.spaces.any_word import AnyWordSpace
from inductdb.store.entities.spaces.space import Part, Space


def side_by_side(parts: Sequence[Part], items: Sequence[str]) -> Matrix:
    return np.hstack([part.space.values(part.own_names(items)) * part.factor for part in parts])


class JoinedSpace(Space):
    """Its `details` have the pinned names of its `parts`, and their `factors`."""

    kind = "joined"
    weighs_features = True

    @cached_property
    def parts(self) -> list[Part]:
        spaces = (self.open_other(self.db, name) for name in self.details["parts"])
        return list(map(Part, spaces, self.details["factors"], strict=True))

    @cached_property
    def signed(self) -> bool:
        return any(part.space.signed for part in self.parts)

    @cached_property
    def worded(self) -> Mask:
        return np.concatenate([part.space.worded for part in self.parts])

    def probabilities(self, values: Matrix) -> Matrix:
        return np.hstack([space.probabilities(own) for space, own in self._apart(values)])

    def present(self, values: Matrix) -> Matrix:
        # Dividing by a factor can leave a value just under the threshold that it was on.
        return np.hstack([space.present(own) for space, own in self._apart(values * 1.000001)])

    def _apart(self, values: Matrix) -> Iterator[tuple[Space, Matrix]]:
        ends = np.cumsum([len(part.space.features) for part in self.parts])
        for part, columns in zip(self.parts, np.hsplit(values, ends[:-1]), strict=True):
            yield part.space, columns / part.factor


class AnyWordJoinedSpace(JoinedSpace, AnyWordSpace):
    """Each of its parts takes any word."""

    kind = "any-word joined"

    def cautions(self, items: Sequence[str]) -> list[str]:
        said = (part.space.cautions(part.own_names(items)) for part in self.parts)
        return list(dict.fromkeys(caution for some in said for caution in some))
