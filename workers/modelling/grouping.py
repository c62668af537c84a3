"""Taking many arguments in groups, so that each is one step of array arithmetic."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inductdb.store.arrays import Indices

CACHE_CELLS = 2**16
BLOCK_CELLS = 2**22


def chunks(count: int, width: int, cells: int = CACHE_CELLS) -> list[slice]:
    """Slices of `count` rows, each of about `cells` cells."""
    step = max(1, cells // max(1, width))
    return [slice(start, start + step) for start in range(0, count, step)]


def groups(keys: NDArray[np.integer[Any]]) -> Iterator[Indices]:
    """The places of each distinct key."""
    order = np.argsort(keys, kind="stable")
    if len(order):
        yield from np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)


def distinct_rows(matrix: Indices) -> tuple[Indices, Indices]:
    """The distinct rows, and each row's place among them: `np.unique` without its sort."""
    codes = np.zeros(len(matrix), np.intp)
    for column in matrix.T:
        codes, found = pd.factorize(codes * (column.max() + 1) + column)
    rows = np.empty((len(found), matrix.shape[1]), np.intp)
    rows[codes] = matrix
    return rows, codes
