"""Effects of how typical an item is, and of how wide the conclusion is."""

import numpy as np
from numpy.random import Generator

from inductdb.store.stimuli.materials import Category
from inductdb.store.stimuli.pairs import Pairs, matched, some


def premise_typicality(category: Category, wanted: int, random: Generator) -> Pairs:
    _, high, low = matched(category.typical[None], category.atypical[None], wanted, random)
    m, t = category.members, category.typicality
    return Pairs.of(
        [m[high], category.place], [m[low], category.place], typicality=(t[high], t[low])
    )


def conclusion_typicality(category: Category, wanted: int, random: Generator) -> Pairs:
    m, t, other = category.members, category.typicality, ~np.eye(len(category.members), dtype=bool)
    premise, high, low = matched(
        other & category.typical, other & category.atypical, wanted, random
    )
    return Pairs.of([m[premise], m[high]], [m[premise], m[low]], typicality=(t[high], t[low]))


def induction_asymmetry(category: Category, wanted: int, random: Generator) -> Pairs:
    typical, atypical = some(np.outer(category.typical, category.atypical), wanted, random)
    a, b = category.members[typical], category.members[atypical]
    return Pairs.of([a, b], [b, a])


def inclusion_fallacy(category: Category, wanted: int, random: Generator) -> Pairs:
    m = category.members
    allowed = ~np.eye(len(m), dtype=bool) & category.atypical
    (premise,) = some(allowed.sum(axis=1) > 0, wanted, random)
    member = (allowed * (1 + random.random(allowed.shape))).argmax(axis=1)[premise]
    return Pairs.of([m[premise], category.place], [m[premise], m[member]])


def conclusion_specificity(category: Category, wanted: int, random: Generator) -> Pairs:
    items = random.permutation(category.members)[: wanted if category.wider else 0]
    return Pairs.of([items, category.place], [items, (category.wider or category).place])
