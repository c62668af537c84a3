"""The power of the test of people, from the variances of a study's parts."""

from dataclasses import dataclass

import numpy as np
from scipy.special import nctdtr, stdtrit

from inductdb.store.arrays import Floats


@dataclass(frozen=True)
class Spread:
    """The variance that each source adds to a difference, if the study had only one of it."""

    argument: float
    participant: float
    answer: float
    argument_groups: int
    """How many sets of arguments vary apart: the high and the low ones, or one of choices."""
    participant_groups: int
    """How many groups of different people the design has."""


def power_of(
    difference: float, spread: Spread, arguments: int, trials: int, people: Floats, alpha: float
) -> Floats:
    """For each number of `people`, who answer `trials` rows each. `arguments` is for each group.

    The test's statistic is a noncentral t with Satterthwaite's degrees of freedom, as in
    Westfall, Kenny and Judd (2014).
    """
    of_arguments, of_people = spread.argument / arguments, spread.participant / people
    noise = spread.answer / (people * trials)
    variance = of_arguments + of_people + noise
    df = variance**2 / (
        (of_arguments + noise) ** 2 / (spread.argument_groups * (arguments - 1))
        + (of_people + noise) ** 2 / (people - spread.participant_groups)
        + noise**2 / (people * trials)
    )
    df = np.maximum(df, 1)
    size, bar = abs(difference) / np.sqrt(variance), stdtrit(df, 1 - alpha / 2)
    # Far out in a tail, where the value is 0, SciPy gives NaN.
    below, far_below = (np.nan_to_num(nctdtr(df, size, t)) for t in (bar, -bar))
    return np.asarray(1 - below + far_below)
