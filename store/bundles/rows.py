"""Storing a bundle's responses and predictions as they are, pseudonyms and all."""

import numpy as np
import pandas as pd

from inductdb.store.arrays import Floats
from inductdb.store.db.bulk import copy_numbers
from inductdb.store.db.schema import SET_RESPONSES
from inductdb.store.entities.cells import Cell, intern_cells
from inductdb.store.entities.imported import merge_scores
from inductdb.store.entities.participants import SHOWN, number_of
from inductdb.store.entities.responses import NO_TRIAL, RESPONSE_TYPES
from inductdb.store.formats.table import Table
from inductdb.store.importers.set_index import SetIndex

FIX = "The bundle has been changed. Get a fresh copy."


def store_responses(index: SetIndex, table: Table, factors: dict[str, str]) -> dict[str, int]:
    who, value, mark = (table.require(n, fix=FIX) for n in ("participant", "value", "excluded"))
    codes, people = table.text(who).factorize()
    table.refuse(~people.str.fullmatch(SHOWN.pattern)[codes], who, "{} is not a pseudonym")
    marks = table.mapped(mark, str.lower)
    table.refuse(~marks.isin(["true", "false"]), mark, "{} is neither true nor false")
    rows = _places(index, table).assign(
        participant=np.array(list(map(number_of, people)))[codes],
        repeat=_counts(table, "repeat", 0),
        value=table.numbers(value),
        excluded=marks == "true",
        rt=table.numbers(table.require("rt", fix=FIX)),
        trial=_counts(table, "trial", NO_TRIAL),
    )
    table.refuse(rows["value"].isna(), value, "the answer is missing")
    twice = rows.duplicated(["position", "participant", "repeat"])
    table.refuse(twice, who, "{} has this answer in an earlier row")
    rows["cell"] = _cells(index, table, factors)
    columns = {name: rows[name].to_numpy(kind) for name, kind in RESPONSE_TYPES.items()}
    entry_ids = {"entry_id": np.full(len(rows), index.entry.id, np.int32)}
    copy_numbers(index.db, SET_RESPONSES, entry_ids | columns)
    kept = rows[~rows["excluded"]]
    counts = {"responses": len(kept), "participants": kept["participant"].nunique()}
    return counts | {"excluded responses": len(rows) - len(kept)}


def store_predictions(index: SetIndex, table: Table) -> dict[str, int]:
    model, score = (table.require(name, fix=FIX) for name in ("model", "score"))
    rows = _places(index, table).assign(model=table.phrases(model))
    table.refuse(rows.duplicated(), model, "{} has this score in an earlier row")
    rows["score"] = table.numbers(score)
    for name, scores in rows.groupby("model"):
        merge_scores(index.db, index.entry, name, scores.drop(columns="model"))
    return {"models": rows["model"].nunique()}


def _places(index: SetIndex, table: Table) -> pd.DataFrame:
    column = table.require("id", fix=FIX)
    positions, options = index.positions(table.text(column)), _counts(table, "option", 0)
    table.refuse(positions < 0, column, "the bundle's stimuli have no id {}")
    table.refuse(options > index.options[positions], column, "{} has no such option")
    return pd.DataFrame({"position": positions, "option": options.astype(np.int64)})


def _counts(table: Table, name: str, for_none: int) -> Floats:
    counts = table.counts(table.require(name, fix=FIX))
    return np.where(np.isnan(counts), for_none, counts)


def _cells(index: SetIndex, table: Table, factors: dict[str, str]) -> Floats:
    ends = [table.require(name, fix=FIX) for name in ("scale_low", "scale_high")]
    scales = pd.DataFrame(table.block(ends))
    stated = scales.notna().any(axis="columns")
    table.refuse(stated & ~(scales[0] < scales[1]), ends[1], "the scale needs two ends, in order")
    levels = [table.phrases(table.require(header, fix=FIX)) for header in factors.values()]
    keys = pd.concat([scales, *levels], axis="columns", ignore_index=True)
    cells = [
        Cell(
            {name: level for name, level in zip(factors, own, strict=True) if level},
            None if np.isnan(low) else (low, high),
        )
        for low, high, *own in keys.drop_duplicates().itertuples(index=False)
    ]
    ids = np.array(intern_cells(index.db, index.entry.name, cells))
    return np.asarray(ids[keys.groupby(list(keys), dropna=False, sort=False).ngroup()])
