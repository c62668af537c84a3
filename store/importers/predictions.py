"""Scores made elsewhere. They belong to a set's rows, and are labelled `imported:NAME`."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inductdb.store.bulk import content_digest, copy_numbers, frame
from inductdb.store.database import Database
from inductdb.store.errors import InputError, listing
from inductdb.store.importers.arguments import (
    ARGUMENT_HEADER,
    argument_columns,
    read_argument_columns,
)
from inductdb.store.importers.matching import SetIndex
from inductdb.store.importers.summary import Summary
from inductdb.store.names import fold
from inductdb.store.progress import progress
from inductdb.store.reading.reader import Source, read_table
from inductdb.store.reading.table import Table

NOT_MODELS = [
    "id",
    "option",
    "position",
    "rating",
    "human",
    "humann",
    "raters",
    "group",
    "condition",
    "pair",
    "effect",
]


@progress("Importing")
def import_predictions(
    db: Database,
    source: Source,
    stimulus_set: str,
    *,
    sheet: str | None = None,
    dry_run: bool = False,
) -> Summary:
    """Store a column of scores for each model. Rows are matched by `id`, or by their argument."""
    table = read_table(source, f"id|{ARGUMENT_HEADER}", sheet)
    with db.transaction(rollback=dry_run):
        index = SetIndex(db, stimulus_set)
        positions, options = _rows(db, table, index)
        summary = Summary(index.entry, False, {}, dry_run=dry_run)
        models, others = _models(table)
        for column in models:
            scores = pd.DataFrame({"position": positions, "option": options})
            scores = scores.assign(score=table.numbers(column)).dropna()
            summary.stored[f"scores of {table.headers[column]}"] = len(scores)
            summary.changed |= _store(db, index, table.headers[column], scores)
    summary.left_out[f"other columns ({listing(others)})"] = len(others)
    return summary


def _models(table: Table) -> tuple[list[int], list[str]]:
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
            models.append(column)
    if not models:
        raise InputError(f"{table.source} has no column of scores. Add one for each model.")
    return models, others


def _rows(
    db: Database, table: Table, index: SetIndex
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    if (column := table.find("id")) is not None:
        positions = index.positions(table.text(column))
        table.refuse(positions < 0, column, f"the set {index.entry.name} has no id {{}}")
    else:
        column = table.require("conclusion", fix="It needs an id, or the argument's columns.")
        positions = _by_argument(db, table, index)
        table.refuse(positions < 0, column, "the set lacks this argument, or has it fewer times")
    offered, option = index.options[positions], table.find("option")
    options = np.zeros(len(table)) if option is None else np.nan_to_num(table.numbers(option))
    wrong = (options % 1 > 0) | (options > offered) | (options < (offered > 0))
    problem = "a choice needs a row for each option, with its number from 1 in a column 'option'"
    table.refuse(wrong, column if option is None else option, problem)
    twice = pd.DataFrame({"position": positions, "option": options}).duplicated()
    table.refuse(twice, column, "{} already has a row. Give each model a column of its own")
    return positions, options.astype(np.int64)


def _by_argument(db: Database, table: Table, index: SetIndex) -> NDArray[np.int64]:
    """An argument's nth row in the file is its nth row in the set."""
    keys = ["premises", "conclusion", *(k for k in ("property", "task") if k in table.keys)]
    stored = frame(
        db,
        "SELECT position, task, array_to_string(premise_list, E'\\t') AS premises, conclusion,"
        " coalesce(property, '') AS property FROM store.argument_rows WHERE entry_id = %s"
        " ORDER BY position",
        [index.entry.id],
    )
    given = read_argument_columns(table)
    if len(given) != len(table):
        raise InputError(
            f"{table.source} holds choices. Match them with the columns id and option."
        )
    given, stored = (rows.assign(turn=rows.groupby(keys).cumcount()) for rows in (given, stored))
    matched = given.merge(stored, on=[*keys, "turn"], how="left")
    return np.asarray(matched["position"].fillna(-1), np.int64)


def _store(db: Database, index: SetIndex, model: str, scores: pd.DataFrame) -> bool:
    """Add a version of the model's scores, unless they are the newest already."""
    scores = scores.sort_values(["position", "option"])
    digest = content_digest(scores)
    known = db.rows(
        "SELECT name, digest FROM store.imported_models WHERE entry_id = %s ORDER BY id DESC",
        [index.entry.id],
    )
    name, newest = next((k for k in known if fold(k.name) == fold(model)), (model, ""))
    if newest == digest:
        return False
    imported_id = db.value(
        "INSERT INTO store.imported_models (entry_id, name, digest) VALUES (%s, %s, %s) "
        "RETURNING id",
        [index.entry.id, name, digest],
    )
    columns = {
        "imported_id": np.full(len(scores), imported_id, np.int32),
        "position": scores["position"].to_numpy(np.int32),
        "option": scores["option"].to_numpy(np.int16),
        "score": scores["score"].to_numpy(),
    }
    copy_numbers(db, "store.imported_scores", columns)
    return True
