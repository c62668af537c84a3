"""High and low stimuli in pairs, and the two ways of drawing them without repeats."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from inductdb.store.entities.likeness import Indices
from inductdb.store.stimuli.materials import Mask

FIRST_DRAW, LARGEST_DRAW = 4096, 2**19


@dataclass(frozen=True)
class Pairs:
    """A row of `high` or `low` is its premises and then its conclusion, or a target and options."""

    high: Indices
    low: Indices
    covariates: dict[str, tuple[NDArray[Any], NDArray[Any]]] = field(default_factory=dict)

    @classmethod
    def of(cls, high: Sequence[ArrayLike], low: Sequence[ArrayLike], **covariates: Any) -> Self:
        """From columns. A single index stands for a whole column of it."""
        columns = np.broadcast_arrays(*high, *low)
        return cls(np.stack(columns[: len(high)], 1), np.stack(columns[len(high) :], 1), covariates)

    @classmethod
    def joined(cls, parts: Sequence["Pairs"]) -> Self:
        covariates = {
            name: tuple(
                np.concatenate([p.covariates[name][side] for p in parts]) for side in (0, 1)
            )
            for name in parts[0].covariates
        }
        high, low = (np.concatenate([getattr(p, side) for p in parts]) for side in ("high", "low"))
        return cls(high, low, covariates)  # type: ignore[arg-type]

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
    """Rows, each with a true column of `high` and one of `low`. No cell is used twice."""
    orders = [np.argsort(random.random(mask.shape) - mask, axis=1) for mask in (high, low)]
    counts = np.minimum(high.sum(axis=1), low.sum(axis=1))
    row, turn = some(np.arange(high.shape[1]) < counts[:, None], wanted, random)
    return row, orders[0][row, turn], orders[1][row, turn]


def sampled(propose: Callable[[int], Pairs], wanted: int) -> Pairs:
    """Keep proposing until there are enough, or next to nothing is new.

    The draws do not depend on `wanted`, so a number that was reached once is reached again.
    """
    kept, size = propose(0), FIRST_DRAW
    while len(kept) < wanted:
        before, kept = len(kept), Pairs.joined([kept, propose(size)])
        kept = kept[kept.first_uses()]
        if size > 8 * FIRST_DRAW and len(kept) - before <= size // 2000:
            break
        size = min(2 * size, LARGEST_DRAW)
    return kept[:wanted]
