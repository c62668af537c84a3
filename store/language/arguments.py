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
from inductdb.store.language.names import fold, tidy

TASKS = ("induction", "similarity")
NO_PREMISE = -1
NAME_LISTS = pa.large_list(pa.large_string())


@dataclass(frozen=True)
class Argument:
    """The premises have the property, so the conclusion has it. A blank property is ''.

    With `similarity`, the claim is instead that the premise is like the conclusion.
    """

    premises: tuple[str, ...]
    conclusion: str
    property: str = ""
    similarity: bool = False

    @classmethod
    def parse(cls, text: str, property: str = "", similarity: bool = False) -> Self:
        """From `robin, crow -> raven`."""
        left, *right = re.split(r"[-=]+>|\u2192", text)
        premises, conclusions = split_premises(left), split_premises(";".join(right) + ";")
        if not premises or len(right) != 1 or len(conclusions) != 1:
            raise InputError(
                f'Cannot read {text[:80]!r}. Write it in quotes, as "robin, crow -> raven".'
            )
        longest = max(map(len, premises + conclusions))
        if len(premises) > limits.PREMISES or longest > limits.NAME_LENGTH:
            raise InputError(
                f"The limits are {limits.PREMISES} premises and {limits.NAME_LENGTH} letters."
            )
        return cls(tuple(premises), conclusions[0], typed_property(property), similarity)

    def __str__(self) -> str:
        worded = f" ({self.property})" if self.property else ""
        return f"{', '.join(self.premises)} -> {self.conclusion}{worded}"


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

    @classmethod
    def of(cls, arguments: Iterable[Argument]) -> Self:
        listed = list(arguments)
        return cls.from_columns(
            pa.array([argument.premises for argument in listed], NAME_LISTS),
            pd.Series([argument.conclusion for argument in listed], dtype="str"),
            pd.Series([argument.property for argument in listed], dtype="str"),
            [argument.similarity for argument in listed],
        )

    @classmethod
    def from_columns(
        cls, premises: pa.Array, conclusion: pd.Series, property: pd.Series, similarity: ArrayLike
    ) -> Self:
        """From columns of text. Each cell of `premises` is a list of names."""
        words = pa.concat_arrays([as_text(conclusion), premises.flatten()]).dictionary_encode()
        alphabetical = np.asarray(pc.sort_indices(words.dictionary), np.intp)
        codes = np.argsort(alphabetical)[words.indices.to_numpy()]
        counts = pc.list_value_length(premises).to_numpy()
        padded = np.full((len(counts), counts.max(initial=1)), NO_PREMISE)
        padded[np.arange(padded.shape[1]) < counts[:, None]] = codes[len(counts) :]
        property_codes, properties = property.factorize()
        return cls(
            names=words.dictionary.take(alphabetical).to_pylist(),
            premises=padded,
            conclusion=codes[: len(counts)],
            properties=list(properties),
            property=property_codes,
            similarity=np.asarray(similarity, bool),
        )

    @classmethod
    def from_indices(
        cls, names: list[str], rows: Indices, property: str = "", similarity: bool = False
    ) -> Self:
        """From a row of indices into `names` for each argument: premises, then the conclusion."""
        same_property, tasks = np.zeros(len(rows), np.intp), np.full(len(rows), similarity)
        return cls(names, rows[:, :-1], rows[:, -1], [property], same_property, tasks)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The arguments of all the parts, one part after another."""
        if len(parts) == 1:
            return parts[0]
        names = pd.Index(sorted({name for part in parts for name in part.names}))
        properties = pd.Index(sorted({text for part in parts for text in part.properties}))
        width = max(part.premises.shape[1] for part in parts)
        premises, conclusion, property = [], [], []
        for part in parts:
            renumbered = np.append(names.get_indexer(part.names), NO_PREMISE)
            padding = ((0, 0), (0, width - part.premises.shape[1]))
            premises.append(renumbered[np.pad(part.premises, padding, constant_values=NO_PREMISE)])
            conclusion.append(renumbered[part.conclusion])
            property.append(properties.get_indexer(part.properties)[part.property])
        return cls(
            names=list(names),
            premises=np.concatenate(premises),
            conclusion=np.concatenate(conclusion),
            properties=list(properties),
            property=np.concatenate(property),
            similarity=np.concatenate([part.similarity for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.conclusion)

    def __iter__(self) -> Iterator[Argument]:
        columns = self.premises, self.conclusion, self.property, self.similarity
        for premises, conclusion, property, similar in zip(*columns, strict=True):
            names = tuple(self.names[premise] for premise in premises if premise != NO_PREMISE)
            yield Argument(names, self.names[conclusion], self.properties[property], bool(similar))

    def counts(self) -> Indices:
        """The number of premises of each argument."""
        counts = np.zeros(len(self), np.intp)
        for column in self.premises.T:
            counts += column != NO_PREMISE
        return counts

    def take(self, rows: NDArray[Any] | slice) -> Self:
        return replace(
            self,
            premises=self.premises[rows],
            conclusion=self.conclusion[rows],
            property=self.property[rows],
            similarity=self.similarity[rows],
        )


@dataclass(frozen=True)
class Placed:
    """Arguments in a set or a file. `places` has a row for each, which says where it is."""

    arguments: Arguments
    places: pd.DataFrame


def split_premises(text: str) -> list[str]:
    """A typed list of names. A comma separates only where there is no semicolon."""
    names = re.split(";" if ";" in text else r",(?![^()]*\))", text)
    return [folded for name in names if (folded := fold(name))]


def typed_property(text: str) -> str:
    if len(text) > limits.PROPERTY_LENGTH:
        raise InputError(f"The property is over {limits.PROPERTY_LENGTH:,} characters long.")
    return tidy(text)


def as_text(column: pd.Series) -> pa.Array:
    """A column of text as one Arrow array."""
    return pa.chunked_array([pa.array(column, pa.large_string())]).combine_chunks()
