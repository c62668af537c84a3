"""Effects of a negative premise, after Heussen, Voorspoels, Verheyen, Storms and Hampton (2011).

One is near if it is of the conclusion's category, and more like the conclusion than the median
pair there is. One is far if it is of another category.
"""

import numpy as np
from numpy.random import Generator

from inductdb.store.arrays import Indices
from inductdb.store.stimuli.effect import IN_SPACE, effect
from inductdb.store.stimuli.materials import Category, halves
from inductdb.store.stimuli.pairs import Pairs, sampled

TWO_CATEGORIES = "it needs two categories"


@effect(
    "negative-near",
    meaning="A negative premise that is near the conclusion weakens it",
    high="robin -> raven",
    low="robin, not crow -> raven",
    limit=IN_SPACE,
    negatives=(0, 1),
)
def negative_near(category: Category, wanted: int, random: Generator) -> Pairs:
    def propose(size: int) -> Pairs:
        premise, near, conclusion = _with_near(category, size, random)
        return Pairs.of(high=[premise, conclusion], low=[premise, near, conclusion])

    return sampled(propose, wanted)


@effect(
    "negative-far",
    meaning="One from another category strengthens it, if the facts seem chosen to help",
    high="robin, not cow -> raven",
    low="robin -> raven",
    limit=TWO_CATEGORIES,
    negatives=(1, 0),
)
def negative_far(category: Category, wanted: int, random: Generator) -> Pairs:
    if not len(category.outsiders):
        return Pairs.none(high=3, low=2)

    def propose(size: int) -> Pairs:
        premise, conclusion = random.choice(category.members, (2, size))
        far = random.choice(category.outsiders, size)
        pairs = Pairs.of(high=[premise, far, conclusion], low=[premise, conclusion])
        return pairs[(premise != conclusion) & category.materials.apart(far, conclusion)]

    return sampled(propose, wanted)


@effect(
    "negative-distance",
    meaning="A near negative premise weakens an argument more than a far one",
    high="robin, not cow -> raven",
    low="robin, not crow -> raven",
    limit=f"{IN_SPACE}, and {TWO_CATEGORIES}",
    negatives=(1, 1),
)
def negative_distance(category: Category, wanted: int, random: Generator) -> Pairs:
    if not len(category.outsiders):
        return Pairs.none(high=3, low=3)

    def propose(size: int) -> Pairs:
        premise, near, conclusion = _with_near(category, size, random)
        far = random.choice(category.outsiders, len(premise))
        pairs = Pairs.of(high=[premise, far, conclusion], low=[premise, near, conclusion])
        return pairs[category.materials.apart(far, conclusion)]

    return sampled(propose, wanted)


def _with_near(category: Category, tries: int, random: Generator) -> Indices:
    """A row each of premises, near negative premises and conclusions."""
    is_near, _ = halves(category.similarity)
    premise, near, conclusion = drawn = random.integers(len(category.members), size=(3, tries))
    fits = is_near[near, conclusion] & (premise != near) & (premise != conclusion)
    return np.asarray(category.members[drawn[:, fits]])
