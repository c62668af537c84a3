"""Arguments: one as `Argument`, and many as `Arguments`. They travel in no other form."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from inductdb.store import limits
from inductdb.store.arrays import Indices, Mask
from inductdb.store.errors import InputError
from inductdb.store.language.names import tidy
from inductdb.store.language.premises import NOT, ONLY_PREMISES, split_premises

TASKS = ("induction", "similarity")
ARROW = r"(?<![-=])[-=]+>|\u2192"
NO_PREMISE = -1
NAME_LISTS = pa.large_list(pa.large_string())


@dataclass(frozen=True)
class Argument:
    """The premises have the property, so the conclusion has it. A blank property is ''.

    The `negatives` are known to lack it. With `similarity`, the claim is instead that the premise
    is like the conclusion.
    """

    premises: tuple[str, ...]
    conclusion: str
    property: str = ""
    similarity: bool = False
    negatives: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str, property: str = "", similarity: bool = False) -> Self:
        """From `robin, crow -> raven`, or `robin, not cow -> raven`."""
        left, *right = re.split(ARROW, text)
        premises, conclusions = split_premises(left), split_premises(";".join(right) + ";")
        if not premises or len(right) != 1 or len(conclusions) != 1:
            raise InputError(
                f'Cannot read {text[:80]!r}. Write it as "robin, crow -> raven". '
                "A shell needs the quotes."
            )
        longest = max(map(len, premises + conclusions))
        if len(premises) > limits.PREMISES or longest > limits.NAME_LENGTH:
            raise InputError(
                f"The limits are {limits.PREMISES} premises and {limits.NAME_LENGTH} letters."
            )
        positives = tuple(name for name in premises if not name.startswith(NOT))
        negatives = tuple(name.removeprefix(NOT) for name in premises if name.startswith(NOT))
        if conclusions[0].startswith(NOT) or (similarity and negatives):
            raise InputError(f"{ONLY_PREMISES}.")
        return cls(positives, conclusions[0], typed_property(property), similarity, negatives)

    def written_premises(self) -> list[str]:
        """The positive ones, and then each negative one as `not cow`."""
        return [*self.premises, *(NOT + name for name in self.negatives)]

    def __str__(self) -> str:
        worded = f" ({self.property})" if self.property else ""
        return f"{', '.join(self.written_premises())} -> {self.conclusion}{worded}"


@dataclass(frozen=True)
class Arguments:
    """Many arguments as arrays of indices into `names`. Iterating gives them one by one."""

    names: list[str]
    premises: Indices
    """A row for each argument, filled up with `NO_PREMISE`."""
    conclusion: Indices
    properties: list[str]
    property: Indices
    """Indices into `properties`."""
    similarity: Mask
    negatives: Indices
    """As `premises`, for the negative ones. It may have no column."""

    @classmethod
    def of(cls, arguments: Iterable[Argument]) -> Self:
        listed = list(arguments)
        return cls.from_columns(
            pa.array([argument.written_premises() for argument in listed], NAME_LISTS),
            pd.Series([argument.conclusion for argument in listed], dtype="str"),
            pd.Series([argument.property for argument in listed], dtype="str"),
            [argument.similarity for argument in listed],
        )

    @classmethod
    def from_columns(
        cls, premises: pa.Array, conclusion: pd.Series, property: pd.Series, similarity: ArrayLike
    ) -> Self:
        """From columns of text. Each cell of `premises` is a list of names, as they are written."""
        listed, count = premises.flatten(), len(conclusion)
        negative = pc.starts_with(listed, NOT).to_numpy(zero_copy_only=False)
        if negative.any():
            listed = pc.if_else(negative, pc.utf8_slice_codeunits(listed, len(NOT)), listed)
        words = pa.concat_arrays([as_text(conclusion), listed]).dictionary_encode()
        alphabetical = np.asarray(pc.sort_indices(words.dictionary), np.intp)
        conclusions, codes = np.split(np.argsort(alphabetical)[words.indices.to_numpy()], [count])
        negated = np.bincount(
            pc.list_parent_indices(premises).to_numpy()[negative], minlength=count
        )
        counts = pc.list_value_length(premises).to_numpy() - negated
        property_codes, properties = property.factorize()
        return cls(
            names=words.dictionary.take(alphabetical).to_pylist(),
            premises=_padded(codes[~negative], counts, least=1),
            conclusion=conclusions,
            properties=list(properties),
            property=property_codes,
            similarity=np.asarray(similarity, bool),
            negatives=_padded(codes[negative], negated, least=0),
        )

    @classmethod
    def from_indices(
        cls,
        names: list[str],
        rows: Indices,
        property: str = "",
        similarity: bool = False,
        negatives: int = 0,
    ) -> Self:
        """From a row of indices into `names` for each argument.

        Each has the premises, of which so many last ones are `negatives`, and then the conclusion.
        """
        same_property, tasks = np.zeros(len(rows), np.intp), np.full(len(rows), similarity)
        premises, negated = np.hsplit(rows[:, :-1], [rows.shape[1] - 1 - negatives])
        return cls(names, premises, rows[:, -1], [property], same_property, tasks, negated)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The arguments of all the parts, one part after another."""
        if len(parts) == 1:
            return parts[0]
        names = pd.Index(sorted({name for part in parts for name in part.names}))
        properties = pd.Index(sorted({text for part in parts for text in part.properties}))
        numbers = [np.append(names.get_indexer(part.names), NO_PREMISE) for part in parts]

        def stacked(tables: list[Indices]) -> Indices:
            width = max(table.shape[1] for table in tables)
            return np.concatenate(
                [
                    own[np.pad(t, ((0, 0), (0, width - t.shape[1])), constant_values=NO_PREMISE)]
                    for own, t in zip(numbers, tables, strict=True)
                ]
            )

        return cls(
            names=list(names),
            premises=stacked([part.premises for part in parts]),
            conclusion=stacked([part.conclusion[:, None] for part in parts])[:, 0],
            properties=list(properties),
            property=np.concatenate(
                [properties.get_indexer(part.properties)[part.property] for part in parts]
            ),
            similarity=np.concatenate([part.similarity for part in parts]),
            negatives=stacked([part.negatives for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.conclusion)

    def __iter__(self) -> Iterator[Argument]:
        def named(row: Indices) -> tuple[str, ...]:
            return tuple(self.names[place] for place in row if place != NO_PREMISE)

        columns = self.premises, self.conclusion, self.property, self.similarity, self.negatives
        for premises, conclusion, property, similar, negatives in zip(*columns, strict=True):
            claim = self.names[conclusion], self.properties[property], bool(similar)
            yield Argument(named(premises), *claim, named(negatives))

    def counts(self) -> Indices:
        """The number of positive premises of each argument."""
        return _filled(self.premises)

    def negative_counts(self) -> Indices:
        return _filled(self.negatives)

    def take(self, rows: NDArray[Any] | slice) -> Self:
        return replace(
            self,
            premises=self.premises[rows],
            conclusion=self.conclusion[rows],
            property=self.property[rows],
            similarity=self.similarity[rows],
            negatives=self.negatives[rows],
        )


@dataclass(frozen=True)
class Placed:
    """Arguments in a set or a file. `places` has a row for each, which says where it is."""

    arguments: Arguments
    places: pd.DataFrame


def _padded(codes: Indices, counts: Indices, least: int) -> Indices:
    padded = np.full((len(counts), counts.max(initial=least)), NO_PREMISE)
    padded[np.arange(padded.shape[1]) < counts[:, None]] = codes
    return padded


def _filled(padded: Indices) -> Indices:
    counts = np.zeros(len(padded), np.intp)
    for column in padded.T:
        counts += column != NO_PREMISE
    return counts


def typed_property(text: str) -> str:
    if len(text) > limits.PROPERTY_LENGTH:
        raise InputError(f"The property is over {limits.PROPERTY_LENGTH:,} characters long.")
    return tidy(text)


def as_text(column: pd.Series) -> pa.Array:
    """A column of text as one Arrow array."""
    return pa.chunked_array([pa.array(column, pa.large_string())]).combine_chunks()
