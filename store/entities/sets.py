"""Stimulus sets: ordered rows that each point at an argument or at a choice."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import exists, func, select
from sqlalchemy.dialects.postgresql import insert

from inductdb.store.arrays import Indices, Mask
from inductdb.store.db.bulk import content_digest, copy_frame, long_frame
from inductdb.store.db.database import Database
from inductdb.store.db.ranges import Ranges, as_ranges
from inductdb.store.db.schema import IMPORTED_MODELS, SET_ROWS, SETS
from inductdb.store.db.statements import among
from inductdb.store.db.views import SET_VERSIONS, STIMULUS_ROWS
from inductdb.store.entities import catalogue
from inductdb.store.entities.arguments import intern_arguments, intern_choices, read_arguments
from inductdb.store.entities.catalogue import Entry
from inductdb.store.entities.codec import encode
from inductdb.store.entities.imported import carry_scores, imported_models
from inductdb.store.entities.summary import Summary
from inductdb.store.entities.versions import carry_responses, same_rows
from inductdb.store.formats.writer import json_records
from inductdb.store.language.arguments import Arguments, Placed
from inductdb.store.language.names import several

MARK_COLUMN, MARK = "inductdb_stimuli", "s[0-9a-f]{16}"
GRADED = ["graded low", "graded high"]
"""The covariates that give the scale of a choice's mean rating, from option 1 to option 2."""


@dataclass
class Stimuli:
    """A set before it is stored."""

    rows: pd.DataFrame
    """Any of `id`, `effect`, `condition`, `pair`, `rating`, `raters` and `votes`."""
    arguments: Arguments
    positions: Indices
    """For each argument its row, in rising order. A choice's row has two or three."""
    covariates: pd.DataFrame = field(default_factory=pd.DataFrame)


def find_sets(db: Database, names: str | Sequence[str]) -> list[Entry]:
    """The sets by these names, or with no name, all of them."""
    named = [catalogue.find(db, "set", name) for name in several(names)]
    return named or catalogue.newest(db, "set")


def row_count(entry: Entry) -> int:
    """A choice is one row."""
    return int(entry.details["arguments"] + entry.details["choices"])


def arguments_of(db: Database, entry: Entry) -> Placed:
    """A set's arguments, each with its `position`, `option`, `id`, `effect` and so on."""
    columns = STIMULUS_ROWS.c["position", "option", "id", "effect", "condition", "pair"]
    query = select(*columns, STIMULUS_ROWS.c.argument_id).filter_by(entry_id=entry.id)
    query = query.order_by("position", "option")
    places = long_frame(db, query)
    return Placed(read_arguments(db, places.pop("argument_id")), places)


def stimuli_mark(shown: Placed) -> str:
    """A short digest of what each id shows. Answers carry it from an experiment to the store."""
    texts = shown.places[["id", "option"]].join(encode(shown.arguments))
    ordered = texts.sort_values(["id", "option"]).to_numpy().tolist()
    return f"s{catalogue.digest_of(ordered)[:16]}"


def targets_of(db: Database, entries: Sequence[Entry], compares: bool) -> dict[str, Ranges]:
    """The ids of the `arguments` and `choices` that a model has to score for these sets.

    Unless the model `compares` the options of a choice, it scores each as an argument.
    """
    query = select(
        func.range_agg(SETS.c.arguments).label("alone"),
        func.range_agg(SETS.c.arguments + SETS.c.options).label("everything"),
        func.range_agg(SETS.c.choices).label("choices"),
    )
    ids = db.row(query.where(among(SETS.c.entry_id, (entry.id for entry in entries))))
    if compares:
        return {"arguments": ids.alone, "choices": ids.choices}
    return {"arguments": ids.everything}


def add_set(
    db: Database, name: str, stimuli: Stimuli, details: dict[str, Any], dry_run: bool = False
) -> Summary:
    """Store a version of a set, unless it is the same as the newest. `details` are kept with it."""
    rows = stimuli.rows.dropna(axis="columns", how="all")
    rows["position"] = np.arange(len(rows))
    if "id" not in rows:
        rows["id"] = rows["position"].astype("str")
    if not stimuli.covariates.empty:
        rows["covariates"] = json_records(stimuli.covariates)
    texts = encode(stimuli.arguments)
    texts.insert(0, "position", stimuli.positions)
    digest = content_digest(rows.sort_index(axis="columns"), texts)

    is_choice = np.bincount(stimuli.positions, minlength=len(rows)) > 1
    counts = {"arguments": int((~is_choice).sum()), "choices": int(is_choice.sum())}
    types = [
        [name, "float8" if values.dtype.kind in "if" else "text"]
        for name, values in stimuli.covariates.items()
    ]
    worded = bool((texts["property"] != "").any())
    details = details | counts | {"covariates": types, "worded": worded}
    with db.transaction(rollback=dry_run):
        entry, new = catalogue.add(db, "set", name, digest, details)
        summary = Summary(entry, new, counts.copy(), dry_run=dry_run)
        if new:
            _store_rows(db, entry.id, rows, texts, is_choice)
        if new and entry.version > 1:
            _carry_over(db, summary)
    if "rating" in rows:
        summary.stored["ratings"] = int(rows["rating"].count())
    return summary


def _store_rows(
    db: Database, entry_id: int, rows: pd.DataFrame, texts: pd.DataFrame, is_choice: Mask
) -> None:
    ids = pd.Series(intern_arguments(db, texts), texts["position"].to_numpy(), dtype="Int64")
    alone, options = ids[~is_choice[ids.index]], ids[is_choice[ids.index]]
    lists = np.split(options.to_numpy(int), np.flatnonzero(np.diff(options.index)) + 1)
    choice_ids = intern_choices(db, lists if len(options) else [])
    choices = pd.Series(choice_ids, options.index.unique(), dtype="Int64")
    used = {"arguments": alone, "options": options, "choices": choices}
    ranges = {column: as_ranges(values) for column, values in used.items()}
    db.execute(insert(SETS).values(entry_id=entry_id, **ranges))
    copy_frame(db, SET_ROWS, rows.assign(entry_id=entry_id, argument_id=alone, choice_id=choices))


def _carry_over(db: Database, summary: Summary) -> None:
    """Responses and imported scores follow a row whose id and argument are the same."""
    entry, *before = catalogue.versions(db, "set", summary.entry.name)
    predicted = exists().where(IMPORTED_MODELS.c.entry_id == SET_VERSIONS.c.id)
    query = select(SET_VERSIONS.c.id).filter_by(name=entry.name)
    with_data = db.column(query.where(SET_VERSIONS.c.answered | predicted))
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
