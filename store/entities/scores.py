"""One model's scores for many rows of a set.

It gives what the view `row_scores` does. That looks each score up, so that any filter is quick,
and this reads runs of them, which is several times as fast.
"""

from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import Table, func, select

from inductdb.store.db.bulk import frame, read_numbers
from inductdb.store.db.database import Database
from inductdb.store.db.ranges import as_ranges, within
from inductdb.store.db.schema import CHOICE_PREDICTIONS, IMPORTED_SCORES, PREDICTIONS
from inductdb.store.db.views import SET_MODELS, STIMULUS_ROWS
from inductdb.store.entities.catalogue import Entry

KEYS = [
    *STIMULUS_ROWS.c["position", "option", "argument_id"],
    func.coalesce(STIMULUS_ROWS.c.choice_id, 0).label("choice_id"),
]
"""The columns by which a row's scores are found."""
TYPES: dict[str, type] = {"position": np.int32, "option": np.int32, "score": np.float64}
TYPES |= {"argument_id": np.int64, "choice_id": np.int64}


def set_models(db: Database, entry: Entry) -> dict[str, Any]:
    """Each current model that may have scored the set, by its label."""
    query = select(SET_MODELS).filter_by(entry_id=entry.id, current=True)
    return {row.model: row for row in db.rows(query)}


def keys_of(db: Database, entry: Entry) -> pd.DataFrame:
    query = select(*KEYS).filter_by(entry_id=entry.id)
    return read_numbers(db, {key.name: TYPES[key.name] for key in KEYS}, query)


def scores_of(db: Database, model: Any, rows: pd.DataFrame) -> pd.DataFrame:
    """The `score` and `reason` of those `rows` that have either. `model` is from `set_models`."""
    if model.imported_id:
        own = f"imported_id = {model.imported_id:d}"
        return _read(db, IMPORTED_SCORES, own, rows[["position", "option"]])
    own, is_compared = f"model_id = {model.model_id:d}", (rows["option"] > 0) & model.compares
    alone = _read(db, PREDICTIONS, own, rows.loc[~is_compared, ["argument_id"]])
    if not is_compared.any():
        return alone
    compared = _read(db, CHOICE_PREDICTIONS, own, rows.loc[is_compared, ["choice_id", "option"]])
    return pd.concat([alone, compared]).sort_index()


def _read(db: Database, table: Table, own: str, wanted: pd.DataFrame) -> pd.DataFrame:
    """`wanted` has columns of the table's key, of which the first is read in runs."""
    keys, runs = list(wanted), [as_ranges(wanted.iloc[:, 0])]
    found = within("%s", table, keys[0], own)
    numbers = "".join(f"{key}::{'int8' if TYPES[key] is np.int64 else 'int'}, " for key in keys)
    query = f"SELECT {numbers} coalesce(score, 'NaN') AS score FROM {found}"
    scores = read_numbers(db, {key: TYPES[key] for key in [*keys, "score"]}, query, runs)
    places = scores.set_index(keys).index.get_indexer(wanted.set_index(keys).index)
    result = scores[["score"]].take(places[places >= 0]).set_axis(wanted.index[places >= 0])
    result["reason"] = pd.Series(index=result.index, dtype="str")
    if result["score"].hasnans:
        query = f"SELECT {', '.join(keys)}, reason FROM {found} WHERE reason IS NOT NULL"
        reasons = frame(db, query, runs).set_index(keys)["reason"]
        result["reason"] = wanted.join(reasons, on=keys)["reason"]
    return result
