"""Effects of how unlike each other two premises are."""

import numpy as np
from numpy.random import Generator

from inductdb.store.arrays import Indices
from inductdb.store.stimuli.effect import FEW_TYPICAL, effect
from inductdb.store.stimuli.materials import Category, halves
from inductdb.store.stimuli.pairs import Pairs, matched


@effect(
    "diversity-general",
    meaning="Two unlike premises say more about their category",
    high="lion, cow -> mammal",
    low="lion, tiger -> mammal",
    limit=FEW_TYPICAL,
)
def diversity_general(category: Category, wanted: int, random: Generator) -> Pairs:
    return _diversity(category, np.array([category.place]), wanted, random)


@effect(
    "diversity-specific",
    meaning="Two unlike premises say more about another member",
    high="lion, cow -> rabbit",
    low="lion, tiger -> rabbit",
    limit=FEW_TYPICAL,
)
def diversity_specific(category: Category, wanted: int, random: Generator) -> Pairs:
    return _diversity(category, category.members, wanted, random)


def _diversity(category: Category, conclusions: Indices, wanted: int, random: Generator) -> Pairs:
    """Both premises are among the most typical members, so that only their likeness differs."""
    both_typical = np.outer(category.most_typical, category.most_typical)
    places = np.nonzero(np.triu(both_typical, 1))
    first, second = (category.members[place] for place in places)
    similarity = category.similarity[places]
    alike, unlike = halves(similarity)
    # A row for each conclusion, and a column for each couple of premises.
    apart = (conclusions[:, None] != first) & (conclusions[:, None] != second)
    row, diverse, close = matched(apart & unlike, apart & alike, wanted, random)
    return Pairs.of(
        high=[first[diverse], second[diverse], conclusions[row]],
        low=[first[close], second[close], conclusions[row]],
        premise_similarity=(similarity[diverse], similarity[close]),
    )
