"""Checking the arguments that a file states, beside its ids, against those of a stored set."""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import groupby

import numpy as np
import pandas as pd

from inductdb.store.formats.numbers import MISSING
from inductdb.store.formats.table import Table
from inductdb.store.importers.arguments import MOST_OPTIONS, split_premises
from inductdb.store.language.names import fold, singulars

PARTS = ["premises", "conclusion", "property"]
NOTHING = {*MISSING.to_pylist(), "-", "\u2013", "\u2014"}


def stated_arguments(table: Table) -> pd.DataFrame:
    """The table's `row`, `option` and the parts of an argument, with '' for what it does not say.

    Columns without a number are of the option 0, which stands for any.
    """
    statements = []
    for option in range(MOST_OPTIONS + 1):
        prefix = f"argument{option}" if option else ""
        headers = {
            "premises": rf"{prefix}premises?\d*",
            "conclusion": f"{prefix}conclusion|conclusion{option}",
            "property": f"{prefix}property",
        }
        columns = {
            part: [column for column, key in enumerate(table.keys) if re.fullmatch(header, key)]
            for part, header in headers.items()
        }
        if any(columns.values()):
            parts = pd.DataFrame({part: _joined(table, columns[part], part) for part in PARTS})
            statements.append(parts[(parts != "").any(axis=1)].assign(option=option))
    return pd.concat(statements).reset_index(names="row") if statements else pd.DataFrame()


def _joined(table: Table, columns: list[int], part: str) -> pd.Series:
    def cleaned(cell: str) -> str:
        if fold(cell) in NOTHING:
            return ""
        listed = part == "premises" and len(columns) == 1
        return "\t".join(split_premises(cell)) if listed else fold(cell)

    joined = table.text(None)
    for column in columns:
        joined = (joined + "\t" + table.mapped(column, cleaned)).str.strip("\t")
    return joined


def inexact(stated: pd.DataFrame, stored: pd.DataFrame) -> pd.DataFrame:
    """The statements that the set does not have to the letter, each beside what it has there.

    Both tables have a `position`. A statement about a choice is put beside each of its options.
    """
    stated = stated.drop_duplicates(["position", "option", *PARTS]).reset_index(names="statement")
    both = stated.merge(stored, on="position", suffixes=("", " stored"))
    both["fits"] = (both["option"] == 0) | (both["option"] == both["option stored"].clip(lower=1))
    exact = np.all([(both[p] == "") | (both[p] == both[f"{p} stored"]) for p in PARTS], axis=0)
    settled = both["statement"].isin(both["statement"][both["fits"] & exact])
    return both[~settled].sort_values(["row", "statement"])


def first_conflict(doubtful: pd.DataFrame, counts: Callable[[str], bool]) -> tuple[int, str] | None:
    """Of `inexact` statements, the first of another argument: its row, and what the set has there.

    A part of a statement is ignored unless it `counts`.
    """
    columns = ["statement", "row", "fits", *PARTS, *(f"{part} stored" for part in PARTS)]
    for (_, row), options in groupby(doubtful[columns].to_numpy().tolist(), lambda x: x[:2]):
        for _, _, fits, *texts in options:
            pairs = [(a, b) for a, b in zip(texts[:3], texts[3:], strict=True) if a and counts(a)]
            if not pairs or (fits and all(_same_names(a, b) for a, b in pairs)):
                break
        else:
            return row, _written(*texts[3:])
    return None


@lru_cache(maxsize=100_000)
def spellings(name: str) -> frozenset[str]:
    """`All birds` may be `birds` or `bird`. A property is taken as one long name."""
    bare = fold(name).removeprefix("all ").rstrip(".")
    return frozenset([bare, *singulars(bare)])


def _same_names(first: str, second: str) -> bool:
    """Whether two lists have the same names, in any order, and in the singular or plural."""
    ours, theirs = ([spellings(name) for name in text.split("\t")] for text in (first, second))
    matches = [[bool(a & b) for b in theirs] for a in ours]
    both_ways = all(map(any, matches)) and all(map(any, zip(*matches, strict=True)))
    return both_ways and len(ours) == len(theirs)


def _written(premises: str, conclusion: str, property: str) -> str:
    worded = f" ({property})" if property else ""
    return premises.replace("\t", ", ") + f" -> {conclusion}{worded}"
