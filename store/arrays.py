"""The kinds of array that the code passes around, and a few sums that many parts need."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Matrix = NDArray[np.float32]
"""A row for each item, and a column for each feature."""


def unit_rows(matrix: Matrix) -> Matrix:
    """Each row at length 1, so that the product of two is their cosine. A row of zeros stays."""
    lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    return np.asarray(matrix / np.where(lengths > 0, lengths, 1), np.float32)


def rescaled(values: Any, axis: int | None = None) -> Any:
    """In a unit that makes the largest about 1, since the square of a score of 1e-170 is 0."""
    return values / unit_of(values, axis)


def unit_of(values: Any, axis: int | None = None) -> Any:
    """A power of two, so dividing by it rounds nothing."""
    sizes: Any = np.abs(np.nan_to_num(np.asarray(values, float)))
    return np.ldexp(0.5, np.frexp(sizes.max(axis, keepdims=axis is not None, initial=0))[1])


def sigmoid[Number: (np.float32, np.float64)](logits: NDArray[Number]) -> NDArray[Number]:
    """SciPy's `expit` is the same, but importing it takes longer than most scoring does."""
    return np.asarray(1 / (1 + np.exp(-np.maximum(logits, -80))))
