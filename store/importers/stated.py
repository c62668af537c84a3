"""The arguments that a file states beside its ids, and those that a set lacks to the letter."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pandas as pd
import pyarrow as pa

from inductdb.store.arrays import Indices
from inductdb.store.entities.codec import encode
from inductdb.store.formats.numbers import MISSING
from inductdb.store.formats.table import Table
from inductdb.store.importers.argument_columns import MOST_OPTIONS
from inductdb.store.importers.premise_columns import NEGATIVES, premise_lists, without_positive
from inductdb.store.language.arguments import NAME_LISTS, Argument, Arguments, Placed
from inductdb.store.language.names import fold

PARTS = ["premises", "conclusion", "property"]
NOTHING = {*MISSING.to_pylist(), "-", "\u2013", "\u2014"}
PLACEHOLDER = re.compile(r"(undefined|blank|empty|none)(\.\w{3,4})?")


@dataclass(frozen=True)
class Doubt:
    """A statement that the set does not have to the letter."""

    row: int
    stated: Argument
    stored: Argument
    """What the set has there. For a choice, it is one of the options."""
    fitting: list[Argument]
    """All that it may be about: for a choice, each option, unless the file numbers one."""


def stated_arguments(table: Table) -> Placed | None:
    """What the table says of arguments, placed by `row` and `option`. A part may be blank.

    Columns without a number are of the option 0, which stands for any.
    """
    parts, places, table = [], [], without_positive(table)
    for option in range(MOST_OPTIONS + 1):
        prefix = f"argument{option}" if option else ""
        premises = table.matching(rf"{prefix}premises?\d*")
        conclusion = table.matching(f"{prefix}conclusion|conclusion{option}")
        property = table.matching(f"{prefix}property")
        if premises or conclusion or property:
            negatives = table.matching(f"(?:{prefix})?{NEGATIVES}") if premises else []
            stated = _read(table, premises, negatives, conclusion, property)
            rows = np.flatnonzero((encode(stated)[PARTS] != "").any(axis=1))
            parts.append(stated.take(rows))
            places.append(pd.DataFrame({"row": rows, "option": option}))
    if not sum(map(len, parts)):
        return None
    return Placed(Arguments.joined(parts), pd.concat(places, ignore_index=True))


def _read(
    table: Table,
    premises: list[int],
    negatives: list[int],
    conclusion: list[int],
    property: list[int],
) -> Arguments:
    def said(columns: list[int]) -> pd.Series:
        return table.mapped(next(iter(columns), None), fold)

    for column in (*premises, *conclusion, *property):
        table = table.with_cells(column, table.mapped(column, _unless_nothing))
    lists = (
        premise_lists(table, premises, negatives)
        if premises
        else pa.array([[]] * len(table), NAME_LISTS)
    )
    return Arguments.from_columns(lists, said(conclusion), said(property), np.zeros(len(table)))


def _unless_nothing(cell: str) -> str:
    return "" if fold(cell) in NOTHING or PLACEHOLDER.fullmatch(fold(cell)) else cell


def doubts(stated: Placed, positions: Indices, shown: Placed) -> Iterator[Doubt]:
    """Compare each statement with what a set has `shown` at its position, from the first row on."""
    both = _inexact(stated, positions, shown).sort_values(["row", "statement"])
    pairs = zip(
        both[["row", "statement", "fits"]].itertuples(),
        stated.arguments.take(both["statement"].to_numpy()),
        shown.arguments.take(both["stored"].to_numpy()),
        strict=True,
    )
    for _, group in groupby(pairs, lambda pair: pair[0].statement):
        places, said, stored = zip(*group, strict=True)
        fitting = [argument for place, argument in zip(places, stored, strict=True) if place.fits]
        yield Doubt(places[0].row, said[0], (fitting or stored)[0], fitting)


def _inexact(stated: Placed, positions: Indices, shown: Placed) -> pd.DataFrame:
    """A row for each `statement` that has no exact match, beside each `stored` option there."""
    ours = stated.places.assign(position=positions).join(encode(stated.arguments)[PARTS])
    ours = ours.drop_duplicates(["position", "option", *PARTS]).reset_index(names="statement")
    theirs = shown.places[["position", "option"]].join(encode(shown.arguments)[PARTS])
    both = ours.merge(theirs.reset_index(names="stored"), on="position", suffixes=("", " stored"))

    both["fits"] = (both["option"] == 0) | (both["option"] == both["option stored"].clip(lower=1))
    exact = both["fits"].copy()
    for part in PARTS:
        exact &= (both[part] == "") | (both[part] == both[f"{part} stored"])
    return both[~both["statement"].isin(both["statement"][exact])]
