"""Effects of adding a second premise. Each one-premise argument is used once."""

import numpy as np
from numpy.random import Generator

from inductdb.store.entities.likeness import Indices
from inductdb.store.stimuli.materials import Category, halves
from inductdb.store.stimuli.pairs import Pairs, sampled


def _two_members(count: int, wanted: int, random: Generator) -> tuple[Indices, Indices]:
    """Distinct ordered pairs of places, by number, without listing them."""
    numbers = random.choice(count * (count - 1), min(wanted, count * (count - 1)), replace=False)
    first, step = np.divmod(numbers, max(1, count - 1))
    return first, (first + 1 + step) % count


def monotonicity_general(category: Category, wanted: int, random: Generator) -> Pairs:
    m = random.permutation(category.members)
    a, b = m[: wanted if len(m) > 1 else 0], np.roll(m, 1)
    return Pairs.of([a, b[: len(a)], category.place], [a, category.place])


def monotonicity_specific(category: Category, wanted: int, random: Generator) -> Pairs:
    m = category.members
    a, c = _two_members(len(m), wanted if len(m) > 2 else 0, random)
    b = random.integers(max(1, len(m) - 2), size=len(a))
    b += b >= np.minimum(a, c)  # Step over the two that are taken.
    b += b >= np.maximum(a, c)
    return Pairs.of([m[a], m[b], m[c]], [m[a], m[c]])


def nonmonotonicity_general(category: Category, wanted: int, random: Generator) -> Pairs:
    a = random.permutation(category.members)[: wanted if len(category.outsiders) else 0]
    return Pairs.of(
        [a, category.place], [a, random.choice(category.outsiders, len(a)), category.place]
    )


def nonmonotonicity_specific(category: Category, wanted: int, random: Generator) -> Pairs:
    m = category.members
    a, c = _two_members(len(m), wanted if len(category.outsiders) else 0, random)
    return Pairs.of([m[a], m[c]], [m[a], random.choice(category.outsiders, len(a)), m[c]])


def nonmonotonicity_in_category(category: Category, wanted: int, random: Generator) -> Pairs:
    m, (near, far) = category.members, halves(category.similarity)

    def propose(size: int) -> Pairs:
        a, b, c = random.integers(len(m), size=(3, size))
        return Pairs.of([m[a], m[c]], [m[a], m[b], m[c]])[near[a, b] & far[b, c] & (a != c)]

    return sampled(propose, wanted)
