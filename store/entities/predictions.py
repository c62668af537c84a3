"""Models as the store knows them, and their predictions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from psycopg.types.json import Jsonb
from psycopg.types.multirange import Int8Multirange

from inductdb.store.db.bulk import copy_frame, copy_numbers, frame
from inductdb.store.db.database import Database
from inductdb.store.entities.arguments import within
from inductdb.store.entities.inputs import Inputs
from inductdb.store.jobs.leases import Batch
from inductdb.store.jobs.plans import PREDICTIONS


@dataclass(frozen=True)
class ModelRecord:
    kind: str
    fingerprint: str
    label: str
    spec: str
    """The label with every version pinned, from which any worker builds the same model."""
    sources: list[int]
    pinned: list[int]
    lacking: list[str]
    """The kinds of entry that it does without, only because the store has none."""
    inputs: Inputs
    reads_property: bool
    compares: bool
    fitted_on: list[str]


def register(db: Database, model: ModelRecord) -> int:
    """Make this the meaning of its label, and return the model's id. Hold the planning lock."""
    query = "SELECT id FROM store.models WHERE fingerprint = %s AND NOT retired"
    model_id: int = db.value(query, [model.fingerprint]) or db.value(
        "INSERT INTO store.models (fingerprint, kind, reads_property, compares, fitted_on)"
        " VALUES (%s, %s, %s, %s, %s) RETURNING id",
        [model.fingerprint, model.kind, model.reads_property, model.compares, model.fitted_on],
    )
    db.execute(
        """
        INSERT INTO store.labels (label, model_id, spec, sources, pinned, lacking, inputs)
        SELECT %(label)s, %(id)s, %(spec)s, %(sources)s, %(pinned)s, %(lacking)s, %(inputs)s
        WHERE NOT EXISTS (
            SELECT FROM store.named_models m JOIN store.labels l USING (id) WHERE current
            AND (l.label, l.model_id, l.spec, inputs) = (%(label)s, %(id)s, %(spec)s, %(inputs)s)
        )
        """,
        vars(model) | {"id": model_id, "inputs": Jsonb(model.inputs)},
    )
    return model_id


def write_predictions(
    db: Database,
    batch: Batch,
    targets: pd.Index,
    values: NDArray[np.float64],
    reasons: NDArray[Any],
    passing: NDArray[np.bool_],
) -> None:
    """Store a number for each target, or where that is NaN, its reason."""
    table, column = PREDICTIONS[batch.work]
    keys: dict[str, NDArray[Any]] = {
        "model_id": np.full(len(targets), batch.model_id, np.int32),
        "batch_id": np.full(len(targets), batch.id, np.int32),
        column: targets.get_level_values(0).to_numpy(np.int64),
    }
    if batch.work == "choices":
        keys["option"] = targets.get_level_values(1).to_numpy(np.int16)
    failed = np.isnan(values)
    scored = keys | {"score": values}
    copy_numbers(db, f"store.{table}", {name: cells[~failed] for name, cells in scored.items()})
    if failed.any():
        unscored = pd.DataFrame(keys | {"reason": reasons, "passing": passing})[failed]
        copy_frame(db, f"store.{table}", unscored)


def reasons(db: Database, model_id: int, work: str, ids: Int8Multirange) -> pd.DataFrame:
    """Why some of these targets have no score: `reason`, `n`, and a `job` that can try again."""
    table, column = PREDICTIONS[work]
    found = within("%s::int8multirange", table, column, "model_id = %s AND reason IS NOT NULL")
    return frame(
        db,
        f"""
        SELECT reason, n, (SELECT max(job_id) FROM store.job_batches WHERE batch_id = batch) AS job
        FROM (
            SELECT reason, count(DISTINCT {column}) AS n,
                max(batch_id) FILTER (WHERE passing) AS batch
            FROM {found} GROUP BY reason
        ) counted ORDER BY n DESC, reason
        """,
        [Int8Multirange(ids), model_id],
    )
