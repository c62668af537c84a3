"""What a model gives back."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from inductdb.store.arrays import Floats, Indices


@dataclass(frozen=True)
class Scores:
    """A number for each argument, or NaN and a reason. `passing` marks what a retry may cure."""

    values: Floats
    reasons: NDArray[Any]
    passing: NDArray[np.bool_]

    @classmethod
    def of(cls, values: ArrayLike) -> Self:
        """From a number for each argument. A NaN gets a general reason; `refuse` gives one."""
        numbers = np.array(values, float)
        return cls(numbers, np.full(len(numbers), None), np.zeros(len(numbers), bool))

    @classmethod
    def empty(cls, count: int) -> Self:
        return cls.of(np.full(count, np.nan))

    def refuse(self, rows: Any, reason: Any, passing: Any = False) -> None:
        """Give these rows a reason in place of a number."""
        self.values[rows], self.reasons[rows], self.passing[rows] = np.nan, reason, passing

    def put(self, rows: Indices, other: Scores) -> None:
        self.values[rows], self.reasons[rows] = other.values, other.reasons
        self.passing[rows] = other.passing

    def refuse_rest(self, reason: str) -> Self:
        """Give this reason to each argument that has neither a finite number nor a reason."""
        rows = np.flatnonzero(~np.isfinite(self.values))
        self.refuse(rows[pd.isna(self.reasons[rows])], reason)
        return self

    def inherit_failures(self, other: Scores, rows: Indices) -> None:
        """Refuse `rows[n]` wherever the nth of the other scores is refused."""
        failed = np.flatnonzero(np.isnan(other.values))[::-1]  # The first reason is written last.
        self.refuse(rows[failed], other.reasons[failed], other.passing[failed])
