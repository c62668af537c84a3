"""Predicting data with a fit that has seen none of its arguments."""

from collections.abc import Callable

import numpy as np

from inductdb.store.analysis.folds import Fold, Folds
from inductdb.store.arrays import Floats, Indices
from inductdb.store.errors import InputError

FEWEST_ROWS = 5


def large_enough(folds: list[Fold]) -> list[Fold]:
    return [fold for fold in folds if len(fold.human) >= FEWEST_ROWS]


def apart_from(data: Folds, folds: list[Fold], arguments: Indices) -> list[Fold]:
    """What is left of the data sets without any row that has one of these arguments."""
    unseen = ~np.isin(data.keys, data.keys[arguments])
    return large_enough([fold.where(unseen) for fold in folds])


def within_study(
    data: Folds, folds: list[Fold], fold: Fold, fitted: Callable[[list[Fold]], Floats]
) -> Floats:
    """One data set's scores, each part's from a fit to the rest. `fitted` gives a fit's."""
    pooled, parts = np.zeros(len(data.keys)), data.parts(fold)
    for part in np.unique(parts):
        held_out = fold.arguments[parts == part]
        if not (others := apart_from(data, folds, held_out)):
            raise InputError(
                f"{fold.stimulus_set} has too few different arguments for cross-validation, which "
                f"needs {FEWEST_ROWS} rows to fit on when a part is left out."
            )
        scores = fitted(others)
        own = scores[fold.arguments]  # Each fit has a unit of its own.
        pooled[held_out] = (scores[held_out] - own.mean()) / (own.std() or 1)
    return pooled
