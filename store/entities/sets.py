"""Stimulus sets: ordered rows that each point at an argument or at a choice."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from inductdb.store.db.bulk import content_digest, copy_frame, frame
from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.arguments import as_ranges, intern_arguments, intern_choices
from inductdb.store.entities.catalogue import Entry
from inductdb.store.entities.summary import Summary
from inductdb.store.entities.versions import (
    carry_responses,
    carry_scores,
    imported_models,
    same_rows,
)
from inductdb.store.formats.writer import json_records

ARGUMENTS = """
SELECT position, id, option, task, array_to_string(premise_list, E'\\t') AS premises, conclusion,
    coalesce(property, '') AS property
FROM (
    SELECT position, id, 0 AS option, task, premise_list, conclusion, property
    FROM store.argument_rows WHERE entry_id = %(set)s
    UNION ALL
    SELECT position, id, option, task, premise_list, conclusion, property
    FROM store.option_rows WHERE entry_id = %(set)s
) r ORDER BY position, option
"""
MARK_COLUMN, MARK = "inductdb_stimuli", "s[0-9a-f]{16}"


@dataclass
class Stimuli:
    """A set before it is stored.

    `rows` has any of the columns of `set_rows`. `arguments` is indexed by position, and has two
    or three rows for a choice.
    """

    rows: pd.DataFrame
    arguments: pd.DataFrame
    covariates: pd.DataFrame = field(default_factory=pd.DataFrame)


def argument_table(
    names: Sequence[str], premises: np.ndarray, conclusion: np.ndarray, task: str, property: str
) -> pd.DataFrame:
    """Arguments as the store keeps them, from indices into `names`. A premise of -1 is none."""
    words = pd.Series([*names, ""], dtype="str").array
    joined = pd.Series(words.take(premises[:, 0]))
    for column in premises.T[1:]:
        joined = (joined + "\t" + words.take(column)).str.rstrip("\t")
    texts = {"premises": joined, "conclusion": words.take(conclusion), "property": property}
    return pd.DataFrame({"task": task} | texts)


def arguments_of(db: Database, entry: Entry) -> pd.DataFrame:
    """A set's arguments as the store keeps them, with their `position`, `id` and `option`."""
    return frame(db, ARGUMENTS, {"set": entry.id})


def stimuli_mark(arguments: pd.DataFrame) -> str:
    """A short digest of what each id shows. Answers carry it from an experiment to the store."""
    shown = arguments.drop(columns="position").sort_values(["id", "option"])
    return f"s{catalogue.digest_of(shown.to_numpy().tolist())[:16]}"


def add_set(
    db: Database, name: str, stimuli: Stimuli, details: dict[str, Any], dry_run: bool = False
) -> Summary:
    rows, arguments, covariates = stimuli.rows, stimuli.arguments, stimuli.covariates
    rows = rows.dropna(axis="columns", how="all").assign(position=np.arange(len(rows)))
    if "id" not in rows:
        rows["id"] = rows["position"].astype("str")
    if not covariates.empty:
        rows["covariates"] = json_records(covariates)
    digest = content_digest(
        rows.sort_index(axis="columns"), arguments.reset_index(names="position")
    )
    single = np.bincount(arguments.index, minlength=len(rows)) == 1
    counts = {"arguments": int(single.sum()), "choices": int((~single).sum())}
    types = [[c, "float8" if covariates[c].dtype.kind in "if" else "text"] for c in covariates]
    worded = bool((arguments["property"] != "").any())
    details = details | counts | {"covariates": types, "worded": worded}
    with db.transaction(rollback=dry_run):
        entry, new = catalogue.add(db, "set", name, digest, details)
        summary = Summary(entry, new, counts.copy(), dry_run=dry_run)
        if new:
            _store_rows(db, entry.id, rows, arguments, single)
        if new and entry.version > 1:
            _carry_over(db, summary)
    if "rating" in rows:
        summary.stored["ratings"] = int(rows["rating"].count())
    return summary


def _store_rows(
    db: Database, entry_id: int, rows: pd.DataFrame, arguments: pd.DataFrame, single: Any
) -> None:
    ids = pd.Series(intern_arguments(db, arguments), arguments.index, dtype="Int64")
    alone, options = ids[single[ids.index]], ids[~single[ids.index]]
    lists = np.split(options.to_numpy(int), np.flatnonzero(np.diff(options.index)) + 1)
    chosen = intern_choices(db, lists if len(options) else [])
    choices = pd.Series(chosen, options.index.unique(), dtype="Int64")
    db.execute(
        "INSERT INTO store.sets (entry_id, arguments, options, choices) VALUES (%s, %s, %s, %s)",
        [entry_id, as_ranges(alone), as_ranges(options), as_ranges(choices)],
    )
    rows = rows.assign(entry_id=entry_id, argument_id=alone, choice_id=choices)
    copy_frame(db, "store.set_rows", rows)


def _carry_over(db: Database, summary: Summary) -> None:
    """Responses and imported scores follow a row whose id and argument are the same."""
    entry, *before = catalogue.versions(db, "set", summary.entry.name)
    with_data = db.column(
        "SELECT id FROM store.set_versions e WHERE name = %s"
        " AND (answered OR EXISTS (SELECT FROM store.imported_models WHERE entry_id = e.id))",
        [entry.name],
    )
    if not (earlier := [version for version in before if version.id in with_data]):
        return
    with same_rows(db, entry, earlier):
        summary.stored["responses carried over"] = carry_responses(db, entry)
        behind = db.value(
            "SELECT count(*) FROM store.set_responses r WHERE entry_id = %s AND NOT EXISTS"
            " (SELECT FROM same WHERE (entry_id, position) = (r.entry_id, r.position))",
            [earlier[0].id],
        )
        summary.left_out["responses whose row changed, which stay with the version before"] = behind
        for model in imported_models(db, earlier).values():
            carry_scores(db, entry, earlier, model)
