"""High and low stimuli in pairs, and three ways of drawing them without repeats."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from inductdb.store.arrays import Indices, Mask

FIRST_DRAW, LARGEST_DRAW = 4096, 2**19


@dataclass(frozen=True)
class Pairs:
    """A row of `high` or `low` is its premises and then its conclusion, or a target and options.

    Its cells are indices into `Materials.names`, as `category.members` and `category.place` are.
    """

    high: Indices
    low: Indices
    covariates: dict[str, tuple[NDArray[Any], NDArray[Any]]] = field(default_factory=dict)

    @classmethod
    def of(cls, high: Sequence[ArrayLike], low: Sequence[ArrayLike], **covariates: Any) -> Self:
        """From columns, in which a single index stands for a whole column of it.

        Each covariate is two arrays: its values in the high rows, and in the low ones.
        """
        columns = np.broadcast_arrays(*high, *low)
        high_rows = np.stack(columns[: len(high)], axis=1)
        low_rows = np.stack(columns[len(high) :], axis=1)
        return cls(high_rows, low_rows, covariates)

    @classmethod
    def none(cls, high: int, low: int) -> Self:
        """No pairs, from an effect whose rows have so many columns."""
        return cls(np.empty((0, high), np.intp), np.empty((0, low), np.intp))

    @classmethod
    def joined(cls, parts: Sequence[Pairs]) -> Self:
        parts = [part for part in parts if len(part)] or parts
        covariates = {}
        for name in parts[0].covariates:
            highs, lows = zip(*(part.covariates[name] for part in parts), strict=True)
            covariates[name] = np.concatenate(highs), np.concatenate(lows)
        high = np.concatenate([part.high for part in parts])
        return cls(high, np.concatenate([part.low for part in parts]), covariates)

    def __len__(self) -> int:
        return len(self.high)

    def __getitem__(self, rows: Any) -> Self:
        covariates = {
            name: (high[rows], low[rows]) for name, (high, low) in self.covariates.items()
        }
        return type(self)(self.high[rows], self.low[rows], covariates)

    def first_uses(self) -> Mask:
        """Which pairs have no row that an earlier pair has."""
        hashes = [
            pd.util.hash_pandas_object(pd.DataFrame(s), index=False) for s in (self.high, self.low)
        ]
        repeated = pd.Series(np.column_stack(hashes).ravel()).duplicated().to_numpy()
        return np.asarray(~repeated.reshape(-1, 2).any(axis=1))


def some(mask: Mask, wanted: int, random: Generator) -> tuple[Indices, ...]:
    """The coordinates of up to `wanted` true cells, in random order."""
    return np.unravel_index(random.permutation(np.flatnonzero(mask))[:wanted], mask.shape)


def matched(
    high: Mask, low: Mask, wanted: int, random: Generator
) -> tuple[Indices, Indices, Indices]:
    """Draw from two tables of what is allowed, which have the same rows. No cell is used twice.

    Returns up to `wanted` rows, and for each a true column of `high` and a true column of `low`.
    """
    orders = [np.argsort(random.random(mask.shape) - mask, axis=1) for mask in (high, low)]
    counts = np.minimum(high.sum(axis=1), low.sum(axis=1))
    row, turn = some(np.arange(high.shape[1]) < counts[:, None], wanted, random)
    return row, orders[0][row, turn], orders[1][row, turn]


def sampled(propose: Callable[[int], Pairs], wanted: int) -> Pairs:
    """Keep proposing until there are enough, or next to nothing is new.

    `propose(size)` makes that many random tries, and returns the pairs that fit. The draws do not
    depend on `wanted`, so a number that was reached once is reached again.
    """
    kept, size = propose(0), FIRST_DRAW
    while len(kept) < wanted:
        before, kept = len(kept), Pairs.joined([kept, propose(size)])
        kept = kept[kept.first_uses()]
        if size > 8 * FIRST_DRAW and len(kept) - before <= size // 2000:
            break
        size = min(2 * size, LARGEST_DRAW)
    return kept[:wanted]
