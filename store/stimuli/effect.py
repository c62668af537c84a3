"""What every effect provides. People find its high group stronger than its low group."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.random import Generator

from inductdb.store.stimuli.materials import Category
from inductdb.store.stimuli.pairs import Pairs

Draw = Callable[[Category, int, Generator], Pairs]
"""Gives up to so many pairs from one category, and fewer only when it has no more."""

# Common reasons why a taxonomy gives no more pairs.
FEW_TYPICAL = "a category has at most ten typical members, found by typicality or else by a space"
ONE_AN_ITEM = "each item gives one pair, in a category that has other members"
ONE_AN_ARGUMENT = "each premise and conclusion of one category give one pair"
IN_SPACE = "both items must be in one category, and in the space"


@dataclass(frozen=True)
class Effect:
    name: str
    draw: Draw
    meaning: str
    high: str
    """An example of a high row, and `low` of the low row that goes with it."""
    low: str
    limit: str
    """What bounds the number of pairs. It ends the sentence "No row may repeat, and ..."."""
    similarity: bool = False
    """Whether the rows ask how alike things are, and are no inductions."""
    choice: bool = False
    """Whether a row is a target and three options, and not premises and a conclusion."""
    negatives: tuple[int, int] = (0, 0)
    """How many of the last premises are negative, in a high row and in a low one."""


def effect(name: str, **facts: Any) -> Callable[[Draw], Effect]:
    """Make an effect of the function below it. `facts` are the other fields of `Effect`."""
    return lambda draw: Effect(name, draw, **facts)
