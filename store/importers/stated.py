"""Checking the arguments that a file states, beside its ids, against those of a stored set."""

import re
from collections.abc import Callable
from functools import lru_cache

import numpy as np
import pandas as pd

from inductdb.store.importers.arguments import MOST_OPTIONS, split_premises
from inductdb.store.names import fold, singulars
from inductdb.store.reading.numbers import MISSING
from inductdb.store.reading.table import Table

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


def first_conflict(
    stated: pd.DataFrame, stored: pd.DataFrame, counts: Callable[[str], bool]
) -> tuple[int, str] | None:
    """The first row that states another argument than the set has there, and what the set has.

    Both tables have a `position`. A part of a statement is ignored unless it `counts`.
    """
    stated = stated.drop_duplicates(["position", "option", *PARTS]).reset_index(names="statement")
    both = stated.merge(stored, on="position", suffixes=("", " stored"))
    fits = (both["option"] == 0) | (both["option"] == both["option stored"].clip(lower=1))
    exact = np.all([(both[p] == "") | (both[p] == both[f"{p} stored"]) for p in PARTS], axis=0)
    settled = both["statement"].isin(both["statement"][fits & exact])
    doubtful = both.assign(fits=fits)[~settled].sort_values(["row", "statement"])
    agreed: dict[int, bool] = {}
    conflict = None
    columns = ["statement", "row", "fits", *PARTS, *(f"{part} stored" for part in PARTS)]
    for statement, row, option_fits, *texts in doubtful[columns].itertuples(index=False):
        if conflict and statement not in agreed:
            break
        pairs = [(a, b) for a, b in zip(texts[:3], texts[3:], strict=True) if a and counts(a)]
        same = not pairs or (option_fits and all(_same_names(a, b) for a, b in pairs))
        agreed[statement] = agreed.get(statement, False) or same
        conflict = None if agreed[statement] else (int(row), _written(*texts[3:]))
    return conflict


@lru_cache(maxsize=100_000)
def spellings(name: str) -> frozenset[str]:
    """`All birds` may be `birds` or `bird`. A property is taken as one long name."""
    bare = fold(name).removeprefix("all ").rstrip(".")
    return frozenset([bare, *singulars(bare)])


def _same_names(first: str, second: str) -> bool:
    """Whether two lists have the same names, in any order and number."""
    ours, theirs = ([spellings(name) for name in text.split("\t")] for text in (first, second))
    matches = [[bool(a & b) for b in theirs] for a in ours]
    return all(map(any, matches)) and all(map(any, zip(*matches, strict=True)))


def _written(premises: str, conclusion: str, property: str) -> str:
    worded = f" ({property})" if property else ""
    return premises.replace("\t", ", ") + f" -> {conclusion}{worded}"
