"""Reading the columns of a file that spell out arguments, or the options of a choice."""

import re

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from inductdb.store.arrays import Indices, Mask
from inductdb.store.errors import InputError, unknown
from inductdb.store.formats.table import Table
from inductdb.store.importers.premise_columns import NEGATIVES, premise_lists, without_positive
from inductdb.store.language.arguments import TASKS, Arguments
from inductdb.store.language.names import fold
from inductdb.store.language.premises import (
    NOT,
    ONLY_PREMISES,
    split_premises,
)

ARGUMENT_HEADER = rf"(argument\d)?(premises?\d*|conclusion\d?|property|{NEGATIVES})|task"
MOST_OPTIONS = 3
PRINTED_LIST = r"""\[.*\]|\{.*[,"].*\}|c?\(\s*["'].*\)"""
"""As Python, JSON, R and Postgres write one."""
QUOTED = re.compile(r""" "([^"]*)" | '([^']*)' """, re.VERBOSE)


def argument_columns(table: Table) -> set[int]:
    return set(without_positive(table).matching(ARGUMENT_HEADER))


def read_argument_columns(table: Table, task: str = "induction") -> tuple[Arguments, Indices]:
    """The table's arguments, and the row of each. A choice has one for each option, in order."""
    if task not in TASKS:
        raise unknown("task", task, TASKS)
    tasks = table.mapped(column := table.find("task"), lambda cell: fold(cell) or task)
    table.refuse(~tasks.isin(TASKS), column or 0, "{} is no task. Use induction or similarity")
    if table.matching("(argument|conclusion)[4-9].*"):
        raise InputError(f"{table.source} has over {MOST_OPTIONS} options in a choice.")

    table = _with_lists_unwrapped(without_positive(table))
    options, rows = [], []
    offered = np.ones(len(table), bool)
    for number in range(1, MOST_OPTIONS + 1):
        if number > 1 and not _own_columns(table, number):
            break
        option, offered = _option(table, number, tasks, offered)
        options.append(option if number == 1 else option.take(offered))
        rows.append(np.flatnonzero(offered))
    if len(options) == 1:
        return options[0], rows[0]
    row = np.concatenate(rows)
    order = np.argsort(row, kind="stable")
    return Arguments.joined(options).take(order), row[order]


def _with_lists_unwrapped(table: Table) -> Table:
    """`['robin', 'crow']` as `robin; crow`."""
    for column in table.matching(rf"(argument\d)?(premises?\d*|conclusion\d?|{NEGATIVES})"):
        starts = pc.match_substring_regex(table.columns[column], r"^(c?\(|\[|\{)")
        if pc.any(starts).as_py():
            cells = table.mapped(column, _unwrapped)
            if not re.search(r"premises?$|neg", table.keys[column]):
                table.refuse(
                    starts.to_pandas() & cells.str.contains(";."), column, "{} is not one name"
                )
                cells = cells.where(cells == table.text(column), cells.str.removesuffix(";"))
            table = table.with_cells(column, cells)
    return table


def _unwrapped(cell: str) -> str:
    if not re.fullmatch(PRINTED_LIST, cell, re.DOTALL):
        return cell
    inner = cell.removeprefix("c")[1:-1]
    names = (
        map("".join, QUOTED.findall(inner)) if inner.strip()[:1] in "'\"" else split_premises(inner)
    )
    return "".join(name + ";" for name in names)


def _own_premises(table: Table, number: int) -> list[int]:
    return table.matching(rf"argument{number}(premises?\d*|{NEGATIVES})")


def _own_conclusion(table: Table, number: int) -> int | None:
    return table.find(f"argument {number} conclusion", f"conclusion {number}")


def _own_columns(table: Table, number: int) -> list[int]:
    """The columns that an option does not share with the others."""
    conclusion = _own_conclusion(table, number)
    return _own_premises(table, number) + ([] if conclusion is None else [conclusion])


def _option(table: Table, number: int, tasks: pd.Series, earlier: Mask) -> tuple[Arguments, Mask]:
    """One option of every row, and which rows offer it. `earlier` offer the option before."""
    if (column := _own_conclusion(table, number)) is None:
        column = table.require("conclusion")
    own = f"argument{number}"
    premise_columns = _premise_columns(table, own if table.matching(rf"{own}premises?\d*") else "")
    negative_columns = table.matching(own + NEGATIVES) + table.matching(NEGATIVES)
    premises = premise_lists(table, premise_columns, negative_columns)
    conclusion = table.names(column, required=False)
    plain = table.find("conclusion")
    if number == 1 and plain is not None and plain != column:  # For the rows that are no choice.
        alone = table.names(plain, required=False)
        table.refuse((alone != "") & (conclusion != ""), column, "the row has two")
        conclusion += alone
    property = table.phrases(table.find(f"argument {number} property", "property"))
    option = Arguments.from_columns(premises, conclusion, property, tasks == "similarity")

    offered = np.full(len(table), number == 1)
    for telling in _own_columns(table, number):
        offered |= np.asarray(table.text(telling) != "")
    if set(_own_columns(table, number)) <= set(negative_columns):  # It may be the one without.
        for telling in _own_premises(table, 1):
            offered |= (number == 2) & np.asarray(table.text(telling) != "")
    negated = option.negative_counts() > 0
    table.refuse(offered & (conclusion == ""), column, "the name is missing")
    table.refuse(
        offered & (option.counts() == 0) & ~negated, premise_columns[0], "there is no premise"
    )
    problem = ONLY_PREMISES[0].lower() + ONLY_PREMISES[1:]
    table.refuse(conclusion.str.startswith(NOT), column, problem)
    table.refuse(negated & option.similarity, premise_columns[0], problem)
    table.refuse(
        offered & ~earlier, column, f"there is an option {number} but no option {number - 1}"
    )
    return option, offered


def _premise_columns(table: Table, prefix: str) -> list[int]:
    """The one column that lists the premises, or else the numbered ones in order."""
    numbered = sorted(
        (int(match[1] or 0), table.require(table.headers[column]))
        for column, key in enumerate(table.keys)
        if (match := re.fullmatch(prefix + r"premises?(\d*)", key))
    )
    if not numbered:
        fix = "Give the premises in one column, or as premise 1, premise 2 and so on."
        table.require(f"{prefix}premises", fix=fix)
    columns = [column for _, column in numbered]
    if len(columns) > 1 and table.keys[columns[0]].endswith("premises"):
        raise InputError(f"{table.source} has both premises and numbered premises. Keep one kind.")
    return columns
