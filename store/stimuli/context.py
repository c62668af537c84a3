"""Effects of a feature that cuts across categories."""

import numpy as np
from numpy.random import Generator

from inductdb.store.arrays import Indices
from inductdb.store.stimuli.effect import effect
from inductdb.store.stimuli.materials import Category
from inductdb.store.stimuli.pairs import Pairs, sampled

FEWEST_OWNERS, LARGEST_SHARE = 3, 1 / 3
LIMIT = "it needs features that from three items to a third of all have, in several categories"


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
        if not len(self.member):
            return self.member, self.feature
        drawn = self.random.integers(len(self.member), size=size)
        return self.member[drawn], self.feature[drawn]

    def owner(self, feature: Indices) -> Indices:
        """For each feature, an item that has it."""
        start = (self.counts.cumsum() - self.counts)[feature]
        return np.asarray(self.owners[start + self.random.integers(self.counts[feature])])

    def lacks(self, item: Indices, feature: Indices) -> np.ndarray:
        return np.asarray(self.known[item] & ~self.present[item, feature])


@effect(
    "context-nonmonotonicity",
    meaning="A premise that lacks the shared feature weakens it",
    high="crow -> airplane",
    low="crow, rhino -> airplane",
    limit=LIMIT,
)
def context_nonmonotonicity(category: Category, wanted: int, random: Generator) -> Pairs:
    features, materials = Features(category, random), category.materials

    def propose(size: int) -> Pairs:
        premise, feature = features.of_members(size)
        conclusion = features.owner(feature)
        added = random.integers(materials.count, size=len(premise))
        pairs = Pairs.of(
            high=[premise, conclusion],
            low=[premise, added, conclusion],
            feature=(features.names[feature], features.names[feature]),
        )
        return pairs[materials.apart(premise, conclusion) & features.lacks(added, feature)]

    return sampled(propose, wanted)


@effect(
    "context-categorization",
    meaning="A feature that the premises share outweighs category",
    high="hamster, goldfish -> parrot",
    low="hamster, goldfish -> lion",
    limit=LIMIT,
)
def context_categorization(category: Category, wanted: int, random: Generator) -> Pairs:
    features, apart = Features(category, random), category.materials.apart

    def propose(size: int) -> Pairs:
        first, feature = features.of_members(size)
        second, sharer = features.owner(feature), features.owner(feature)
        kin = random.choice(category.members, len(first))
        pairs = Pairs.of(
            high=[first, second, sharer],
            low=[first, second, kin],
            feature=(features.names[feature], features.names[feature]),
        )
        three_categories = apart(first, second) & apart(first, sharer) & apart(second, sharer)
        return pairs[three_categories & features.lacks(kin, feature)]

    return sampled(propose, wanted)
