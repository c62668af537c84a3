"""Effects of how wide the conclusion is."""

from numpy.random import Generator

from inductdb.store.stimuli.effect import ONE_AN_ITEM, effect
from inductdb.store.stimuli.materials import Category
from inductdb.store.stimuli.pairs import Pairs, some


@effect(
    "conclusion-specificity",
    meaning="A narrower conclusion is more likely",
    high="robin -> bird",
    low="robin -> animal",
    limit="each item gives one pair, if a wider category exists",
)
def conclusion_specificity(category: Category, wanted: int, random: Generator) -> Pairs:
    if category.wider is None:
        return Pairs.none(high=2, low=2)
    premise = random.permutation(category.members)[:wanted]
    return Pairs.of(high=[premise, category.place], low=[premise, category.wider.place])


@effect(
    "inclusion-fallacy",
    meaning="A category seems more likely than an atypical member of it",
    high="robin -> bird",
    low="robin -> ostrich",
    limit=ONE_AN_ITEM,
)
def inclusion_fallacy(category: Category, wanted: int, random: Generator) -> Pairs:
    members = category.members
    allowed = category.different & category.atypical  # A row a premise, a column a conclusion.
    (premise,) = some(allowed.sum(axis=1) > 0, wanted, random)
    lots = allowed * (1 + random.random(allowed.shape))
    atypical = lots.argmax(axis=1)[premise]
    return Pairs.of(
        high=[members[premise], category.place], low=[members[premise], members[atypical]]
    )
