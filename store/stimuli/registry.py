"""The effects. People find each one's high group stronger than its low group."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd
from numpy.random import Generator

from inductdb.store.stimuli import context, monotonicity, similarity, typicality
from inductdb.store.stimuli.materials import Category
from inductdb.store.stimuli.pairs import Pairs


@dataclass(frozen=True)
class Effect:
    draw: Callable[[Category, int, Generator], Pairs]
    """Up to so many pairs from one category, and fewer only when it has no more."""
    meaning: str
    high: str
    low: str
    limit: str
    """What bounds the number of pairs."""
    task: str = "induction"
    choice: bool = False


TYPICAL = "a category has at most ten typical members, found by typicality or else by a space"
EACH_ITEM = "each item gives one pair, in a category that has other members"
EACH_PAIR = "each premise and conclusion of one category give one pair"
IN_SPACE = "both items must be in one category, and in the space"
FEATURES = "it needs features that from three items to a third of all have, in several categories"

# fmt: off
EFFECTS = {
    "premise-typicality": Effect(
        typicality.premise_typicality, "A typical premise says more about its category",
        "robin -> bird", "penguin -> bird", TYPICAL),
    "similarity": Effect(
        similarity.similarity, "A premise says more about a conclusion that is like it",
        "robin -> sparrow", "ostrich -> sparrow", IN_SPACE),
    "diversity-general": Effect(
        similarity.diversity_general, "Two unlike premises say more about their category",
        "lion, cow -> mammal", "lion, tiger -> mammal", TYPICAL),
    "diversity-specific": Effect(
        similarity.diversity_specific, "Two unlike premises say more about another member",
        "lion, cow -> rabbit", "lion, tiger -> rabbit", TYPICAL),
    "conclusion-specificity": Effect(
        typicality.conclusion_specificity, "A narrower conclusion is more likely",
        "robin -> bird", "robin -> animal", "each item gives one pair, if a wider category exists"),
    "inclusion-fallacy": Effect(
        typicality.inclusion_fallacy, "A category seems more likely than an atypical member of it",
        "robin -> bird", "robin -> ostrich", EACH_ITEM),
    "conclusion-typicality": Effect(
        typicality.conclusion_typicality, "A typical conclusion is more likely",
        "owl -> sparrow", "owl -> penguin", TYPICAL),
    "monotonicity-general": Effect(
        monotonicity.monotonicity_general, "A second premise says more about the category",
        "robin, eagle -> bird", "robin -> bird", EACH_ITEM),
    "monotonicity-specific": Effect(
        monotonicity.monotonicity_specific, "A second premise says more about another member",
        "fox, pig -> horse", "fox -> horse", EACH_PAIR),
    "nonmonotonicity-general": Effect(
        monotonicity.nonmonotonicity_general, "A premise from outside weakens a general argument",
        "crow -> bird", "crow, rabbit -> bird", f"{EACH_ITEM}, and it needs two categories"),
    "nonmonotonicity-specific": Effect(
        monotonicity.nonmonotonicity_specific, "A premise from outside weakens a specific argument",
        "fly -> bee", "fly, monkey -> bee", f"{EACH_PAIR}, and it needs two categories"),
    "nonmonotonicity-in-category": Effect(
        monotonicity.nonmonotonicity_in_category,
        "A second premise that is near the first and far from the conclusion weakens it",
        "lion -> cow", "lion, tiger -> cow", IN_SPACE),
    "context-nonmonotonicity": Effect(
        context.context_nonmonotonicity, "A premise that lacks the shared feature weakens it",
        "crow -> airplane", "crow, rhino -> airplane", FEATURES),
    "context-categorization": Effect(
        context.context_categorization, "A feature that the premises share outweighs category",
        "hamster, goldfish -> parrot", "hamster, goldfish -> lion", FEATURES),
    "induction-asymmetry": Effect(
        typicality.induction_asymmetry, "Properties pass from typical to atypical more than back",
        "mouse -> bat", "bat -> mouse", TYPICAL),
    "similarity-asymmetry": Effect(
        similarity.similarity_asymmetry, "The less prominent item is like the more prominent",
        "donkey is like horse", "horse is like donkey", IN_SPACE, "similarity"),
    "similarity-context": Effect(
        similarity.similarity_context, "An option gains when the third clusters with its rival",
        "crow: mouse, airplane or bus", "crow: mouse, airplane or hamster",
        "it needs three categories with two members each", "similarity", choice=True),
}
# fmt: on


def list_effects() -> pd.DataFrame:
    rows = [(name, effect.meaning, effect.high, effect.low) for name, effect in EFFECTS.items()]
    return pd.DataFrame(rows, columns=["effect", "meaning", "high", "low"])
