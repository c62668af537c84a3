"""Effects of a feature that cuts across categories."""

import numpy as np
from numpy.random import Generator

from inductdb.store.entities.likeness import Indices
from inductdb.store.stimuli.materials import Category
from inductdb.store.stimuli.pairs import Pairs, sampled

FEWEST_OWNERS, LARGEST_SHARE = 3, 1 / 3


class Features:
    """Draws features that tell items apart: ones that a few have, but not most."""

    def __init__(self, category: Category, random: Generator) -> None:
        materials, self.random = category.materials, random
        self.present, self.known = materials.present, materials.likeness.known
        self.names = np.array(materials.likeness.space.features, object)
        self.counts, self.owners = materials.owners
        telling = (self.counts >= FEWEST_OWNERS) & (self.counts <= LARGEST_SHARE * self.known.sum())
        member, self.feature = np.nonzero(self.present[category.members] & telling)
        self.member = category.members[member]

    def of_members(self, size: int) -> tuple[Indices, Indices]:
        """Members of the category, each with one of its features."""
        drawn = self.random.integers(max(1, len(self.member)), size=size if len(self.member) else 0)
        return self.member[drawn], self.feature[drawn]

    def owner(self, feature: Indices) -> Indices:
        start = (self.counts.cumsum() - self.counts)[feature]
        return np.asarray(self.owners[start + self.random.integers(self.counts[feature])])

    def lacks(self, item: Indices, feature: Indices) -> np.ndarray:
        return np.asarray(self.known[item] & ~self.present[item, feature])


def context_nonmonotonicity(category: Category, wanted: int, random: Generator) -> Pairs:
    features, materials = Features(category, random), category.materials

    def propose(size: int) -> Pairs:
        a, feature = features.of_members(size)
        c, b = features.owner(feature), random.integers(materials.count, size=len(a))
        pairs = Pairs.of([a, c], [a, b, c], feature=(features.names[feature],) * 2)
        return pairs[materials.apart(a, c) & features.lacks(b, feature)]

    return sampled(propose, wanted)


def context_categorization(category: Category, wanted: int, random: Generator) -> Pairs:
    features, apart = Features(category, random), category.materials.apart

    def propose(size: int) -> Pairs:
        a, feature = features.of_members(size)
        b, c = features.owner(feature), features.owner(feature)
        kin = random.choice(category.members, len(a))
        pairs = Pairs.of([a, b, c], [a, b, kin], feature=(features.names[feature],) * 2)
        return pairs[apart(a, b) & apart(a, c) & apart(b, c) & features.lacks(kin, feature)]

    return sampled(propose, wanted)
