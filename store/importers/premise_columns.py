"""From a file's columns of positive and negative premises to a list for each row."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from inductdb.store import limits
from inductdb.store.formats.numbers import MISSING
from inductdb.store.formats.table import Table
from inductdb.store.language.arguments import NAME_LISTS, as_text
from inductdb.store.language.names import fold
from inductdb.store.language.premises import (
    BEFORE_NOT,
    NOT,
    split_premises,
    typed_premise,
)

NEGATIVES = (
    r"(?:neg(?:ative|ated)?(?:premise|item|example)(?:s|\(s\))?\d*"
    r"|premises?\d*\(?neg(?:ative|ated)?\)?\d*|negatives?|negativeevidence)"
)
FLAG, FLAG_HEADER = r"(?i)true|yes|[1-9]\d*(\.0)?", r"(argument\d)?premise\d+\(?neg.*"
FLAGGED = "{} is no name. Write a negative premise as `not cow`, or rename this column"
NO_NEGATIVE = {*MISSING.to_pylist(), "none", "false", "no", "0", "0.0", "-", "\u2013", "\u2014"}


def without_positive(table: Table) -> Table:
    """`positive premises` as `premises`."""
    plain = [re.sub(r"(?i)pos(itive)?[ ._-]?(?=premise)", "", header) for header in table.headers]
    return replace(table, headers=plain)


def premise_lists(table: Table, columns: list[int], negatives: Sequence[int] = ()) -> pa.Array:
    """Each row's premises as a list of names. A lone column without a number lists them all.

    The columns `negatives` add theirs, as `not cow`.
    """
    if len(columns) == 1 and not table.keys[columns[0]][-1].isdigit():
        lists = _listed(table, columns[0], split_premises)
    else:
        lists = _side_by_side([_one_premise(table, column) for column in columns])
    for column in negatives:
        if re.fullmatch(FLAG_HEADER, table.keys[column]):
            is_unset = table.mapped(column, fold).isin({*NO_NEGATIVE, "n", "f"})
            table.refuse(~is_unset, column, FLAGGED)
        else:
            table.refuse(table.text(column).str.fullmatch(FLAG), column, FLAGGED)
            lists = _appended(lists, _listed(table, column, _negated))
    too_many = pc.list_value_length(lists).to_numpy() > limits.PREMISES
    table.refuse(too_many, columns[-1], f"an argument can have at most {limits.PREMISES} premises")
    return lists


def _one_premise(table: Table, column: int) -> pd.Series:
    codes, names = table.names(column, required=False).factorize()
    problem = "{} holds several premises. Give each a column of its own"
    premises = names.map(typed_premise).astype("str")
    table.refuse(premises.str.contains(BEFORE_NOT)[codes], column, problem)
    return pd.Series(premises.take(codes))


def _negated(cell: str) -> list[str]:
    names = [] if fold(cell) in NO_NEGATIVE else split_premises(cell)
    return [NOT + name.removeprefix(NOT) for name in names]


def _appended(first: pa.Array, second: pa.Array) -> pa.Array:
    """Each list of the first, followed by its partner in the second."""
    rows = np.concatenate([pc.list_parent_indices(lists) for lists in (first, second)])
    names = pa.concat_arrays([first.flatten(), second.flatten()]).take(rows.argsort(kind="stable"))
    ends = np.bincount(rows, minlength=len(first)).cumsum()
    return pa.LargeListArray.from_arrays(np.append(0, ends), names)


def _listed(table: Table, column: int, split: Callable[[str], list[str]]) -> pa.Array:
    table.check_length(column, limits.PREMISES * (limits.NAME_LENGTH + 2))
    codes, cells = table.text(column).factorize()
    lists = pa.array(map(split, cells.tolist()), NAME_LISTS)
    is_long = pc.greater(pc.utf8_length(lists.flatten()), limits.NAME_LENGTH)
    long_cells = pc.list_parent_indices(lists).filter(is_long).to_numpy()
    problem = f"a name is over {limits.NAME_LENGTH} characters long"
    table.refuse(np.isin(codes, long_cells), column, problem)
    return lists.take(codes)


def _side_by_side(columns: list[pd.Series]) -> pa.Array:
    """From a column for each premise to a list for each row, without the empty cells."""
    filled = np.column_stack([names != "" for names in columns])
    row, column = np.nonzero(filled)
    names = pa.concat_arrays([as_text(names) for names in columns]).take(column * len(filled) + row)
    return pa.LargeListArray.from_arrays(np.append(0, filled.sum(axis=1).cumsum()), names)
