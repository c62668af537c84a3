"""Stimulus sets: a row for each argument, or for each choice between arguments."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inductdb.store import limits
from inductdb.store.db.database import Database
from inductdb.store.entities.cells import Scale, check_scale
from inductdb.store.entities.sets import GRADED, Stimuli, add_set
from inductdb.store.entities.summary import Summary
from inductdb.store.errors import InputError
from inductdb.store.formats.numbers import UNANSWERED, is_unanswered
from inductdb.store.formats.reader import Source, read_table
from inductdb.store.formats.table import Table, header_key
from inductdb.store.importers.argument_columns import (
    ARGUMENT_HEADER,
    argument_columns,
    read_argument_columns,
)
from inductdb.store.language.names import several
from inductdb.store.progress import progress

LABEL_HEADERS = {
    "effect": ["effect", "phenomenon"],
    "condition": ["group", "condition", "argument group"],
    "pair": ["pair"],
}


@progress("Importing")
def import_arguments(
    db: Database,
    source: Source,
    name: str,
    *,
    premises: str | Sequence[str] = (),
    conclusion: str | None = None,
    rating: str | None = None,
    graded: Scale | None = None,
    task: str = "induction",
    sheet: str | None = None,
    dry_run: bool = False,
) -> Summary:
    """Store a stimulus set under `name`, with a row for each argument or choice.

    `source` is a path or a DataFrame. `premises` and `conclusion` name its columns of those, if
    they are called something else, and `rating` its column of mean human ratings. For choices
    between two, `graded` gives the ends of that column's scale, from option 1 to option 2. `task`,
    induction or similarity, holds for rows that do not say. `sheet` picks a worksheet, and
    `dry_run` stores nothing. Returns what was stored.
    """
    meant = {own: f"premise {n}" for n, own in enumerate(several(premises), 1)}
    if len(meant) == 1:  # One column may list several.
        meant = dict.fromkeys(meant, "premises")
    if conclusion:
        meant[conclusion] = "conclusion"
    anchors = "|".join([ARGUMENT_HEADER, *(re.escape(header_key(own)) for own in meant)])
    table = read_table(source, anchors, sheet)
    renamed = {table.require(own): header for own, header in meant.items()}
    table = replace(table, headers=[renamed.get(n, own) for n, own in enumerate(table.headers)])
    return store_arguments(db, table, name, rating, task, dry_run, graded)


def store_arguments(
    db: Database,
    table: Table,
    name: str,
    rating: str | None = None,
    task: str = "induction",
    dry_run: bool = False,
    graded: Scale | None = None,
) -> Summary:
    arguments, positions = read_argument_columns(table, task)
    rows, used = _row_facts(table, rating)
    unanswered = is_unanswered(rows["rating"].to_numpy()) if "rating" in rows else np.zeros(0, bool)
    if unanswered.any():
        rows.loc[unanswered, "rating"] = np.nan
    offered = np.bincount(positions, minlength=len(table))
    if votes := set(table.matching(r"votes\d+")):
        rows["votes"] = _votes(table, votes, offered)
    covariates = _covariates(table, used | votes | argument_columns(table))
    compared = (offered == 2) & rows.get("rating", pd.Series(np.nan, rows.index)).notna()
    if graded:
        covariates = covariates.reindex(rows.index).assign(**_scale(table, rows, compared, graded))

    stimuli = Stimuli(rows, arguments, positions, covariates)
    summary = add_set(db, name, stimuli, table.provenance, dry_run)
    summary.left_out[f"ratings of {UNANSWERED}"] = int(unanswered.sum())
    like_a_gap = np.flatnonzero(pd.Index(arguments.names).isin(["na", "nan", "null"]))
    if np.isin(arguments.premises[:, 1:], like_a_gap).any():
        summary.notes.append("NA, nan and null are taken as names. For no premise, empty the cell.")
    if compared.any() and GRADED[0] not in covariates:
        summary.notes.append("A choice's rating is not used unless --graded gives its scale.")
    if not covariates.empty:
        summary.notes.append(f"Kept as covariates: {', '.join(covariates.columns)}.")
    return summary


def _row_facts(table: Table, rating: str | None) -> tuple[pd.DataFrame, set[int]]:
    """Each row's id, labels and rating, as far as the table has them, and the columns used."""
    if rating:
        table.require(rating, fix="Check --rating.")
    headers = {"id": ["id"], **LABEL_HEADERS, "rating": [rating or "rating"], "raters": ["raters"]}
    found = {fact: table.find(*names) for fact, names in headers.items()}
    columns = {fact: column for fact, column in found.items() if column is not None}
    rows = pd.DataFrame(index=range(len(table)))
    for fact, column in columns.items():
        if fact == "id":
            rows[fact] = _ids(table, column)
        elif fact == "rating":
            rows[fact] = table.numbers(column)
        elif fact == "raters":
            rows[fact] = pd.array(table.counts(column), "Int64")
        else:
            rows[fact] = table.phrases(column).replace("", None)
    return rows, set(columns.values())


def _ids(table: Table, column: int) -> pd.Series:
    table.check_length(column, limits.NAME_LENGTH)
    ids = table.text(column)
    table.refuse(ids == "", column, "the id is missing")
    table.refuse(ids.duplicated(), column, "{} is already the id of an earlier row")
    return ids


def _votes(table: Table, columns: set[int], offered: NDArray[np.intp]) -> list[str | None]:
    """Each row's counts as a Postgres array. A choice has one for each option, or none at all."""
    offered = np.where(offered > 1, offered, 0)
    numbered = {int(table.keys[column].removeprefix("votes")): column for column in columns}
    if 0 in numbered or len(numbered) < len(columns):
        raise InputError(f"{table.source} needs its votes numbered from 1, with each number once.")
    counts = {option: table.counts(column) for option, column in numbered.items()}
    for option, column in numbered.items():
        problem = f"there are votes for option {option}, but the row has no such option"
        table.refuse((offered < option) & (counts[option] > 0), column, problem)
    voted = (offered > 0) & ~np.isnan(np.stack([*counts.values()])).all(axis=0)
    for option in range(1, offered[voted].max(initial=0) + 1):
        column = table.require(f"votes {option}", fix="A choice needs votes for each option.")
        gap = voted & (offered >= option) & np.isnan(counts[option])
        table.refuse(gap, column, "the count is missing. Write 0 if nobody chose this option")
    known = np.column_stack([counts[n] for n in sorted(counts)])
    return [
        "{" + ",".join(map(str, np.nan_to_num(row))) + "}" if has_votes else None
        for row, has_votes in zip(known, voted, strict=True)
    ]


def _scale(table: Table, rows: pd.DataFrame, compared: pd.Series, ends: Scale) -> dict[str, Any]:
    """The covariates that make some rows' ratings graded comparisons."""
    check_scale(ends, "--graded")
    if not compared.any():
        raise InputError(f"{table.source} has no choice between two with a rating for --graded.")
    if (outside := compared & ~rows["rating"].between(*ends)).any():
        rating = rows["rating"][outside].iloc[0]
        raise InputError(f"The rating {rating:g} is outside --graded {ends[0]:g} {ends[1]:g}.")
    scale = pd.DataFrame(dict(zip(GRADED, ends, strict=True)), rows.index, dtype=float)
    return dict(scale.where(compared).convert_dtypes().items())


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
