"""Effects of how typical an item is."""

import numpy as np
from numpy.random import Generator

from inductdb.store.stimuli.effect import FEW_TYPICAL, effect
from inductdb.store.stimuli.materials import Category
from inductdb.store.stimuli.pairs import Pairs, matched, some


@effect(
    "premise-typicality",
    meaning="A typical premise says more about its category",
    high="robin -> bird",
    low="penguin -> bird",
    limit=FEW_TYPICAL,
)
def premise_typicality(category: Category, wanted: int, random: Generator) -> Pairs:
    _, typical, atypical = matched(category.typical[None], category.atypical[None], wanted, random)
    members, typicality = category.members, category.typicality
    return Pairs.of(
        high=[members[typical], category.place],
        low=[members[atypical], category.place],
        typicality=(typicality[typical], typicality[atypical]),
    )


@effect(
    "conclusion-typicality",
    meaning="A typical conclusion is more likely",
    high="owl -> sparrow",
    low="owl -> penguin",
    limit=FEW_TYPICAL,
)
def conclusion_typicality(category: Category, wanted: int, random: Generator) -> Pairs:
    members, typicality, other = category.members, category.typicality, category.different
    premise, typical, atypical = matched(
        other & category.typical, other & category.atypical, wanted, random
    )
    return Pairs.of(
        high=[members[premise], members[typical]],
        low=[members[premise], members[atypical]],
        typicality=(typicality[typical], typicality[atypical]),
    )


@effect(
    "induction-asymmetry",
    meaning="Properties pass from typical to atypical more than back",
    high="mouse -> bat",
    low="bat -> mouse",
    limit=FEW_TYPICAL,
)
def induction_asymmetry(category: Category, wanted: int, random: Generator) -> Pairs:
    places = some(np.outer(category.typical, category.atypical), wanted, random)
    typical, atypical = (category.members[place] for place in places)
    return Pairs.of(high=[typical, atypical], low=[atypical, typical])
