"""Scores made elsewhere. They belong to a set's rows, and are labelled `imported:NAME`."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inductdb.store.db.database import Database
from inductdb.store.db.schema import ARGUMENT_FIELDS
from inductdb.store.entities.codec import encode
from inductdb.store.entities.imported import imported_models, merge_scores
from inductdb.store.entities.summary import Summary
from inductdb.store.entities.versions import later_positions
from inductdb.store.errors import InputError, listing
from inductdb.store.formats.reader import Source, read_table
from inductdb.store.formats.table import Table
from inductdb.store.importers.argument_columns import (
    ARGUMENT_HEADER,
    argument_columns,
    read_argument_columns,
)
from inductdb.store.importers.matching import Match, Versions
from inductdb.store.importers.set_index import SetIndex
from inductdb.store.language.names import fold
from inductdb.store.progress import progress

NOT_MODELS = "position rating human humann raters group condition pair effect".split()


@progress("Importing")
def import_predictions(
    db: Database,
    source: Source,
    stimulus_set: str,
    *,
    sheet: str | None = None,
    dry_run: bool = False,
) -> Summary:
    """Store scores that were computed elsewhere, for the rows of a `stimulus_set`.

    `source` is a path or a DataFrame, with `id` or the argument's columns, and then a column for
    each model. If it has both, they must agree with the set, which may be a version, as `study@1`.
    Rows that it lacks keep their scores, and an empty cell takes one away. `sheet` picks a
    worksheet, and `dry_run` stores nothing. Returns what was stored.
    """
    table = read_table(source, f"id|{ARGUMENT_HEADER}", sheet)
    with db.transaction(rollback=dry_run):
        versions = Versions(db, stimulus_set)
        match = versions.for_predictions(table)
        positions, options = _rows(match)
        entry, spelt = match.index.entry, imported_models(db, versions.entries)
        summary = Summary(entry, False, {}, dry_run=dry_run)
        models, others = _models(table, spelt)
        moves = [(later, later_positions(db, entry, later)) for later in versions.after(entry)]
        for column in models:
            header = table.headers[column]
            name = spelt.get(fold(header), header)
            scores = pd.DataFrame({"position": positions, "option": options})
            scores["score"] = table.numbers(column)
            changed, kept = merge_scores(db, entry, name, scores)
            summary.changed |= changed
            summary.stored[f"scores of {header}"] = int(scores["score"].count())
            if kept:
                summary.notes.append(
                    f"{header} keeps {kept:,} scores on rows that this file lacks."
                )
            if changed and table.find("id") is not None:
                match.refuse_ambiguous(positions)
            for later, moved in moves:
                there = scores[scores["position"].isin(moved.index)]
                there["position"] = there["position"].map(moved)
                summary.changed |= merge_scores(db, later, name, there)[0]
    summary.left_out[f"other columns ({listing(others)})"] = len(others)
    return summary


def _models(table: Table, stored: Collection[str]) -> tuple[list[int], list[str]]:
    """The columns of scores, and the headers of those that hold text alone."""
    known = argument_columns(table)
    models, others = [], []
    for column, key in enumerate(table.keys):
        if column in known or key in ("id", "option"):
            continue
        table.require(table.headers[column])
        numbers = table.text(column).str.fullmatch(r"\W?[\d.,]+([eE].\d+)?")
        if key in NOT_MODELS or not key or not numbers.any():
            others.append(table.headers[column])
        else:
            table.check_header(column)
            models.append(column)
    if not models:  # A file that only takes scores away.
        emptied = (c for c in range(len(table.keys)) if (table.text(c) == "").all())
        models = [column for column in emptied if fold(table.headers[column]) in stored]
        others = [header for header in others if fold(header) not in stored]
    if not models:
        raise InputError(f"{table.source} has no column of scores. Add one for each model.")
    return models, others


def _rows(match: Match) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    table, index = match.table, match.index
    if (column := table.find("id")) is not None:
        positions = index.positions(table.text(column))
        table.refuse(positions < 0, column, f"the set {index.entry.pinned_name} has no id {{}}")
    else:
        column = table.require("conclusion", fix="It needs an id, or the argument's columns.")
        positions = _by_argument(table, index, column)
        table.refuse(positions < 0, column, "the set lacks this argument, or has it fewer times")
    offered, option = index.options[positions], table.find("option")
    options = np.zeros(len(table)) if option is None else np.nan_to_num(table.numbers(option))
    wrong = (options % 1 > 0) | (options > offered) | (options < (offered > 0))
    problem = "a choice needs a row for each option, with its number from 1 in a column 'option'"
    table.refuse(wrong, column if option is None else option, problem)
    twice = pd.DataFrame({"position": positions, "option": options}).duplicated()
    table.refuse(twice, column, "{} already has a row. Give each model a column of its own")
    return positions, options.astype(np.int64)


def _by_argument(table: Table, index: SetIndex, column: int) -> NDArray[np.int64]:
    """An argument's nth row in the file is its nth row in the set."""
    keys = ["premises", "conclusion", *(k for k in ("property", "task") if k in table.keys)]
    given = encode(read_argument_columns(table)[0])
    stored = index.shown.places.join(encode(index.shown.arguments)).query("option == 0")
    if len(given) != len(table):
        raise InputError(
            f"{table.source} holds choices. Match them with the columns id and option."
        )
    stored = stored.assign(unclear=stored.duplicated(keys) & ~stored.duplicated(ARGUMENT_FIELDS))
    stored["unclear"] = stored.groupby(keys)["unclear"].transform("any")
    given, stored = (rows.assign(turn=rows.groupby(keys).cumcount()) for rows in (given, stored))
    matched = given.merge(stored, on=[*keys, "turn"], how="left")
    problem = "the set has this argument with several properties or tasks. Add that column, or id"
    table.refuse(matched["unclear"].eq(True), column, problem)
    return np.asarray(matched["position"].fillna(-1), np.int64)
