"""What a model is given, and what it gives back."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

Indices = NDArray[np.intp]
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Argument:
    premises: tuple[str, ...]
    conclusion: str
    property: str
    similarity: bool


@dataclass(frozen=True)
class Arguments:
    """Many arguments as arrays of indices into `names`. Iterating gives them one by one."""

    names: list[str]
    premises: Indices
    """A row for each argument, padded with -1."""
    conclusion: Indices
    properties: list[str]
    property: Indices
    similarity: NDArray[np.bool_]

    @classmethod
    def of(cls, table: pd.DataFrame) -> Self:
        """From the store's four columns of text."""
        premises, conclusions = (_text(table[name]) for name in ("premises", "conclusion"))
        lists = pc.split_pattern(premises, "\t")
        words = pa.concat_arrays([conclusions, lists.flatten()]).dictionary_encode()
        order = np.asarray(pc.sort_indices(words.dictionary), np.intp)
        codes = np.argsort(order)[words.indices.to_numpy()]
        counts = pc.list_value_length(lists).to_numpy()
        padded = np.full((len(table), counts.max(initial=1)), -1)
        padded[np.arange(padded.shape[1]) < counts[:, None]] = codes[len(table) :]
        property, properties = table["property"].factorize()
        names, similarity = words.dictionary.take(order).to_pylist(), table["task"] == "similarity"
        return cls(
            names, padded, codes[: len(table)], list(properties), property, similarity.to_numpy()
        )

    def __len__(self) -> int:
        return len(self.conclusion)

    def __iter__(self) -> Iterator[Argument]:
        columns = self.premises, self.conclusion, self.property, self.similarity
        for premises, conclusion, property, similar in zip(*columns, strict=True):
            names = tuple(self.names[premise] for premise in premises if premise >= 0)
            yield Argument(names, self.names[conclusion], self.properties[property], bool(similar))

    def counts(self) -> Indices:
        """The number of premises of each argument."""
        return sum((column >= 0 for column in self.premises.T), np.zeros(len(self), np.intp))

    def take(self, rows: NDArray[Any] | slice) -> Self:
        return replace(
            self,
            premises=self.premises[rows],
            conclusion=self.conclusion[rows],
            property=self.property[rows],
            similarity=self.similarity[rows],
        )


@dataclass(frozen=True)
class Scores:
    """A number for each argument, or NaN and a reason. `passing` marks what a retry may cure."""

    values: Floats
    reasons: NDArray[Any]
    passing: NDArray[np.bool_]

    @classmethod
    def of(cls, values: ArrayLike) -> Self:
        numbers = np.array(values, float)
        return cls(numbers, np.full(len(numbers), None), np.zeros(len(numbers), bool))

    @classmethod
    def empty(cls, count: int) -> Self:
        return cls.of(np.full(count, np.nan))

    def refuse(self, rows: Any, reason: Any, passing: Any = False) -> None:
        self.values[rows], self.reasons[rows], self.passing[rows] = np.nan, reason, passing

    def put(self, rows: Indices, other: "Scores") -> None:
        self.values[rows], self.reasons[rows] = other.values, other.reasons
        self.passing[rows] = other.passing

    def refuse_rest(self, reason: str) -> Self:
        """Give this reason to each argument that has neither a finite number nor a reason."""
        rows = np.flatnonzero(~np.isfinite(self.values))
        self.refuse(rows[pd.isna(self.reasons[rows])], reason)
        return self

    def inherit_failures(self, other: "Scores", rows: Indices) -> None:
        """Refuse `rows[n]` wherever the nth of the other scores is refused."""
        failed = np.flatnonzero(np.isnan(other.values))[::-1]  # The first reason is written last.
        self.refuse(rows[failed], other.reasons[failed], other.passing[failed])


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


def _text(column: pd.Series) -> pa.Array:
    return pa.chunked_array([pa.array(column, pa.large_string())]).combine_chunks()
