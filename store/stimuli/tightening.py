"""Premises that tighten a category, after Ransom, Perfors and Navarro (2016)."""

from numpy.random import Generator

from inductdb.store.stimuli.effect import IN_SPACE, effect
from inductdb.store.stimuli.materials import Category, halves
from inductdb.store.stimuli.pairs import Pairs, sampled


@effect(
    "tightening",
    meaning="More premises that are alike weaken a conclusion that is unlike them all",
    high="eagle -> duck",
    low="eagle, falcon, vulture -> duck",
    limit=IN_SPACE,
)
def tightening(category: Category, wanted: int, random: Generator) -> Pairs:
    near, far = halves(category.similarity)

    def propose(size: int) -> Pairs:
        a, b, c, to = drawn = random.integers(len(category.members), size=(4, size))
        alike = near[a, b] & near[a, c] & near[b, c]
        distant = far[a, to] & far[b, to] & far[c, to]
        first, second, third, conclusion = category.members[drawn[:, alike & distant]]
        return Pairs.of(high=[first, conclusion], low=[first, second, third, conclusion])

    return sampled(propose, wanted)
