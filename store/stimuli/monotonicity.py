"""Effects of adding a second premise. Each one-premise argument is used once."""

import numpy as np
from numpy.random import Generator

from inductdb.store.arrays import Indices
from inductdb.store.stimuli.effect import IN_SPACE, ONE_AN_ARGUMENT, ONE_AN_ITEM, effect
from inductdb.store.stimuli.materials import Category, halves
from inductdb.store.stimuli.pairs import Pairs, sampled


@effect(
    "monotonicity-general",
    meaning="A second premise says more about the category",
    high="robin, eagle -> bird",
    low="robin -> bird",
    limit=ONE_AN_ITEM,
)
def monotonicity_general(category: Category, wanted: int, random: Generator) -> Pairs:
    if len(category.members) < 2:
        return Pairs.none(high=3, low=2)
    shuffled = random.permutation(category.members)
    premise, added = shuffled[:wanted], np.roll(shuffled, 1)[:wanted]
    return Pairs.of(high=[premise, added, category.place], low=[premise, category.place])


@effect(
    "monotonicity-specific",
    meaning="A second premise says more about another member",
    high="fox, pig -> horse",
    low="fox -> horse",
    limit=ONE_AN_ARGUMENT,
)
def monotonicity_specific(category: Category, wanted: int, random: Generator) -> Pairs:
    members = category.members
    if len(members) < 3:
        return Pairs.none(high=3, low=2)
    premise, conclusion = _two_places(len(members), wanted, random)
    added = random.integers(len(members) - 2, size=len(premise))
    added += added >= np.minimum(premise, conclusion)  # Step over the two that are taken.
    added += added >= np.maximum(premise, conclusion)
    return Pairs.of(
        high=[members[premise], members[added], members[conclusion]],
        low=[members[premise], members[conclusion]],
    )


@effect(
    "nonmonotonicity-general",
    meaning="A premise from outside weakens a general argument",
    high="crow -> bird",
    low="crow, rabbit -> bird",
    limit=f"{ONE_AN_ITEM}, and it needs two categories",
)
def nonmonotonicity_general(category: Category, wanted: int, random: Generator) -> Pairs:
    if not len(category.outsiders):
        return Pairs.none(high=2, low=3)
    premise = random.permutation(category.members)[:wanted]
    outsider = random.choice(category.outsiders, len(premise))
    return Pairs.of(high=[premise, category.place], low=[premise, outsider, category.place])


@effect(
    "nonmonotonicity-specific",
    meaning="A premise from outside weakens a specific argument",
    high="fly -> bee",
    low="fly, monkey -> bee",
    limit=f"{ONE_AN_ARGUMENT}, and it needs two categories",
)
def nonmonotonicity_specific(category: Category, wanted: int, random: Generator) -> Pairs:
    if not len(category.outsiders):
        return Pairs.none(high=2, low=3)
    places = _two_places(len(category.members), wanted, random)
    premise, conclusion = (category.members[place] for place in places)
    outsider = random.choice(category.outsiders, len(premise))
    return Pairs.of(high=[premise, conclusion], low=[premise, outsider, conclusion])


@effect(
    "nonmonotonicity-in-category",
    meaning="A second premise that is near the first and far from the conclusion weakens it",
    high="lion -> cow",
    low="lion, tiger -> cow",
    limit=IN_SPACE,
)
def nonmonotonicity_in_category(category: Category, wanted: int, random: Generator) -> Pairs:
    members = category.members
    near, far = halves(category.similarity)

    def propose(size: int) -> Pairs:
        premise, added, conclusion = random.integers(len(members), size=(3, size))
        pairs = Pairs.of(
            high=[members[premise], members[conclusion]],
            low=[members[premise], members[added], members[conclusion]],
        )
        return pairs[near[premise, added] & far[added, conclusion] & (premise != conclusion)]

    return sampled(propose, wanted)


def _two_places(count: int, wanted: int, random: Generator) -> tuple[Indices, Indices]:
    """Distinct ordered pairs of places below `count`, drawn by number without listing them all."""
    possible = count * (count - 1)
    numbers = random.choice(possible, min(wanted, possible), replace=False)
    first, step = np.divmod(numbers, max(1, count - 1))
    return first, (first + 1 + step) % count
