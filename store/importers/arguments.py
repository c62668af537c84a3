"""Stimulus sets: a row for each argument, or for each choice between arguments."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inductdb.store import limits
from inductdb.store.db.database import Database
from inductdb.store.entities.arguments import TASKS
from inductdb.store.entities.sets import Stimuli, add_set
from inductdb.store.entities.summary import Summary
from inductdb.store.errors import InputError, unknown
from inductdb.store.formats.reader import Source, read_table
from inductdb.store.formats.table import Table
from inductdb.store.language.names import fold
from inductdb.store.progress import progress

ARGUMENT_HEADER = r"(argument\d)?(premises?\d*|conclusion\d?|property)|task"
LABELS = {
    "effect": ("effect", "phenomenon"),
    "condition": ("group", "condition", "argument group"),
    "pair": ("pair",),
}
MOST_OPTIONS = 3


@progress("Importing")
def import_arguments(
    db: Database,
    source: Source,
    name: str,
    *,
    rating: str | None = None,
    task: str = "induction",
    sheet: str | None = None,
    dry_run: bool = False,
) -> Summary:
    """Store a stimulus set. `rating` names the column of mean human ratings."""
    table = read_table(source, ARGUMENT_HEADER, sheet)
    arguments = read_argument_columns(table, task)
    used = argument_columns(table)

    def take(*names: str) -> int | None:
        if (column := table.find(*names)) is not None:
            used.add(column)
        return column

    rows = pd.DataFrame(index=range(len(table)))
    if (column := take("id")) is not None:
        table.check_length(column, limits.NAME_LENGTH)
        rows["id"] = table.text(column)
        table.refuse(rows["id"] == "", column, "the id is missing")
        table.refuse(rows["id"].duplicated(), column, "{} is already the id of an earlier row")
    for label, headers in LABELS.items():
        if (column := take(*headers)) is not None:
            rows[label] = table.phrases(column).replace("", None)
    if rating:
        table.require(rating, fix="Check --rating.")
    if (column := take(rating or "rating")) is not None:
        rows["rating"] = table.numbers(column)
    if (column := take("raters")) is not None:
        rows["raters"] = pd.array(_counts(table, column), "Int64")
    if votes := {c for c, key in enumerate(table.keys) if re.fullmatch(r"votes\d+", key)}:
        used |= votes
        rows["votes"] = _votes(table, votes, np.bincount(arguments.index, minlength=len(table)))
    covariates = _covariates(table, used)
    summary = add_set(db, name, Stimuli(rows, arguments, covariates), table.provenance, dry_run)
    if arguments["premises"].str.contains(r"\t(?:na|nan|null)(?:\t|$)").any():
        summary.notes.append("NA, nan and null are taken as names. For no premise, empty the cell.")
    if not covariates.empty:
        summary.notes.append(f"Kept as covariates: {', '.join(covariates.columns)}.")
    return summary


def _counts(table: Table, column: int) -> NDArray[np.float64]:
    counts = table.numbers(column)
    table.refuse((counts % 1 > 0) | (counts < 0) | (counts > 1e9), column, "{} is not a count")
    return counts


def _votes(table: Table, columns: set[int], offered: NDArray[np.intp]) -> list[str | None]:
    """Each row's counts as a Postgres array. A choice has one for each option, or none at all."""
    offered = np.where(offered > 1, offered, 0)
    numbered = {int(table.keys[column].removeprefix("votes")): column for column in columns}
    if 0 in numbered or len(numbered) < len(columns):
        raise InputError(f"{table.source} needs its votes numbered from 1, with each number once.")
    counts = {option: _counts(table, column) for option, column in numbered.items()}
    for option, column in numbered.items():
        problem = f"there are votes for option {option}, but the row has no such option"
        table.refuse((offered < option) & (counts[option] > 0), column, problem)
    voted = (offered > 0) & ~np.isnan(list(counts.values())).all(axis=0)
    for option in range(1, offered[voted].max(initial=0) + 1):
        column = table.require(f"votes {option}", fix="A choice needs votes for each option.")
        gap = voted & (offered >= option) & np.isnan(counts[option])
        table.refuse(gap, column, "the count is missing. Write 0 if nobody chose this option")
    known = np.column_stack([counts[n] for n in sorted(counts)])
    return [
        "{" + ",".join(map(str, np.nan_to_num(row))) + "}" if has_votes else None
        for row, has_votes in zip(known, voted, strict=True)
    ]


def argument_columns(table: Table) -> set[int]:
    return {c for c, key in enumerate(table.keys) if re.fullmatch(ARGUMENT_HEADER, key)}


def read_argument_columns(table: Table, task: str = "induction") -> pd.DataFrame:
    """The table's arguments, indexed by row. A choice has one for each option, in order."""
    if task not in TASKS:
        raise unknown("task", task, TASKS)
    tasks = table.mapped(column := table.find("task"), lambda cell: fold(cell) or task)
    table.refuse(~tasks.isin(TASKS), column or 0, "{} is no task. Use induction or similarity")
    for key in table.keys:
        if re.match(r"(argument|conclusion)[4-9]", key):
            raise InputError(f"{table.source} has over {MOST_OPTIONS} options in a choice.")
    options: list[pd.DataFrame] = []
    for n in range(1, MOST_OPTIONS + 1):
        own = [f"argument {n} conclusion", f"conclusion {n}"]
        prefixed = [c for c, key in enumerate(table.keys) if key.startswith(f"argument{n}premise")]
        if n > 1 and not prefixed and table.find(*own) is None:
            break
        conclusion = table.find(*own)
        conclusion = table.require("conclusion") if conclusion is None else conclusion
        premises = _premises(table, f"argument{n}" if prefixed else "")
        option = pd.DataFrame({"task": tasks, "premises": premises})
        option["conclusion"] = table.names(conclusion, required=False)
        if n == 1 and (plain := table.find("conclusion")) not in (None, conclusion):
            alone = table.names(plain or 0, required=False)  # The rows that are no choice.
            table.refuse(
                (alone != "") & (option["conclusion"] != ""), conclusion, "the row has two"
            )
            option["conclusion"] += alone
        option["property"] = table.phrases(table.find(f"argument {n} property", "property"))
        offered = np.full(len(table), n == 1)
        for column in (*prefixed, table.find(*own)):
            offered |= table.text(column) != ""
        table.refuse(offered & (option["conclusion"] == ""), conclusion, "the name is missing")
        first = next(c for c, key in enumerate(table.keys) if "premise" in key)
        table.refuse(offered & (premises == ""), (*prefixed, first)[0], "there is no premise")
        if options:
            gap = offered & ~option.index.isin(options[-1].index)
            table.refuse(gap, conclusion, f"there is an option {n} but no option {n - 1}")
        options.append(option[offered])
    return pd.concat(options).sort_index(kind="stable")


def split_premises(text: str) -> list[str]:
    """A typed list of names. A comma separates only where there is no semicolon."""
    names = re.split(";" if ";" in text else r",(?![^()]*\))", text)
    return [folded for name in names if (folded := fold(name))]


def _premises(table: Table, prefix: str) -> pd.Series:
    numbered = sorted(
        (int(match[1] or 0), table.require(table.headers[column]))
        for column, key in enumerate(table.keys)
        if (match := re.fullmatch(prefix + r"premises?(\d*)", key))
    )
    if len(numbered) < 2 and not any(number for number, _ in numbered):
        fix = "Give the premises in one column, or as premise 1, premise 2 and so on."
        columns = [table.require(f"{prefix}premises", f"{prefix}premise", fix=fix)]
        table.check_length(columns[0], limits.PREMISES * (limits.NAME_LENGTH + 2))
        joined = table.mapped(columns[0], lambda cell: "\t".join(split_premises(cell)))
        long = joined.str.contains(f"[^\t]{{{limits.NAME_LENGTH + 1}}}")
        table.refuse(long, columns[0], f"a name is over {limits.NAME_LENGTH} characters long")
    else:
        columns = [column for _, column in numbered]
        if table.keys[columns[0]].endswith("premises"):
            raise InputError(
                f"{table.source} has both premises and numbered premises. Keep one kind."
            )
        joined = table.names(columns[0], required=False)
        for column in columns[1:]:
            joined = (joined + "\t" + table.names(column, required=False)).str.strip("\t")
    many = joined.str.count("\t") >= limits.PREMISES
    table.refuse(many, columns[-1], f"an argument can have at most {limits.PREMISES} premises")
    return joined


def _covariates(table: Table, used: set[int]) -> pd.DataFrame:
    covariates = {}
    for column, header in enumerate(table.headers):
        if column in used:
            continue
        table.require(header)  # Refuses a repeated header.
        table.check_header(column)
        if table.is_numeric(column):
            covariates[header or "label"] = pd.Series(table.numbers(column)).convert_dtypes()
        else:
            covariates[header or "label"] = table.text(column).replace("", None)
    return pd.DataFrame(covariates)
