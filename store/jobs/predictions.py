"""What batches of scoring store: for each target, a score or the reason for having none."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sqlalchemy import delete, literal

from inductdb.store.db.bulk import copy_frame, copy_numbers, frame
from inductdb.store.db.database import Database
from inductdb.store.db.ranges import Ranges, within
from inductdb.store.db.schema import CHOICE_PREDICTIONS, PREDICTIONS
from inductdb.store.jobs.leases import Batch

SCORED_IN = {
    "arguments": (PREDICTIONS, "argument_id"),
    "choices": (CHOICE_PREDICTIONS, "choice_id"),
}
"""For each kind of work, the table of its results and that table's column of targets."""


def write_predictions(
    db: Database,
    batch: Batch,
    targets: pd.Index,
    values: NDArray[np.float64],
    reasons: NDArray[Any],
    passing: NDArray[np.bool_],
) -> None:
    """Store a number for each target, or where that is NaN, its reason."""
    table, column = SCORED_IN[batch.work]
    keys: dict[str, NDArray[Any]] = {
        "model_id": np.full(len(targets), batch.model_id, np.int32),
        "batch_id": np.full(len(targets), batch.id, np.int32),
        column: targets.get_level_values(0).to_numpy(np.int64),
    }
    if batch.work == "choices":
        keys["option"] = targets.get_level_values(1).to_numpy(np.int16)
    failed = np.isnan(values)
    scored = keys | {"score": values}
    copy_numbers(db, table, {name: cells[~failed] for name, cells in scored.items()})
    if failed.any():
        unscored = pd.DataFrame(keys | {"reason": reasons, "passing": passing})[failed]
        copy_frame(db, table, unscored)


def reasons(db: Database, model_id: int, work: str, ids: Ranges) -> pd.DataFrame:
    """Why some of these targets have no score: `reason`, `n`, and a `job` that can try again."""
    table, column = SCORED_IN[work]
    found = within("%s", table, column, "model_id = %s AND reason IS NOT NULL")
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
        [Ranges(ids), model_id],
    )


def forget_passing_failures(db: Database, model_id: int, work: str, ids: Ranges) -> None:
    """Delete the reasons that another try may cure, so that their targets count as missing."""
    table, column = SCORED_IN[work]
    failures = delete(table).filter_by(model_id=model_id, passing=True)
    inside = table.c[column].op("<@")(literal(Ranges(ids)))
    db.execute(failures.where(table.c.reason.is_not(None), inside))
