"""The workers that are alive, and the batches that they should be woken for."""

from datetime import timedelta

import pandas as pd
from sqlalchemy import delete, exists, func, select
from sqlalchemy.dialects.postgresql import insert

from inductdb.store.db.bulk import frame
from inductdb.store.db.database import Database
from inductdb.store.db.schema import BATCHES, IS_ALIVE, WORKERS
from inductdb.store.jobs.leases import FOR_WORKER, READY, reap
from inductdb.store.jobs.status import in_job

Call = tuple[int, bool]
"""A batch's id, and whether to ring for it on the queue of the GPUs."""
LIVE_WORKERS = """
WITH latest AS (
    SELECT DISTINCT ON (worker) worker, work, size,
        extract(epoch FROM finished_at - started_at) AS seconds
    FROM store.batches WHERE state = 'done' AND worker IN (SELECT name FROM store.workers)
    ORDER BY worker, finished_at DESC
)
SELECT name AS worker, device, array_to_string(offers, ', ') AS offers, work,
    round(size / nullif(seconds, 0), 1) AS per_second
FROM store.workers LEFT JOIN latest ON worker = name WHERE alive_until > now() ORDER BY name
"""


def report_alive(db: Database, name: str, device: str, offers: list[str], seconds: float) -> None:
    """List a worker for so many seconds more."""
    until = func.now() + timedelta(seconds=seconds)
    facts = {"device": device, "offers": offers, "alive_until": until}
    row = insert(WORKERS).values(name=name, **facts)
    db.execute(row.on_conflict_do_update(index_elements=["name"], set_=facts))


def sign_off(db: Database, name: str) -> None:
    db.execute(delete(WORKERS).filter_by(name=name))


def list_workers(db: Database) -> pd.DataFrame:
    """Each live `worker`, with its `device` and what it `offers`: models, torch and endpoints.

    `work` is what its latest batch was, and `per_second` how many of those it did in a second.
    """
    return frame(db, LIVE_WORKERS)


def calls_for_job(db: Database, job: int, most: int) -> list[Call]:
    """The first of a job's batches that wait."""
    any_gpu = exists().where(WORKERS.c.device != "cpu", IS_ALIVE)
    query = select(BATCHES.c.id, (BATCHES.c.gpu & any_gpu).label("gpu"))
    query = query.where(in_job(job), BATCHES.c.state == "pending")
    return db.rows(query.order_by(BATCHES.c.turn).limit(most))


def calls_for_worker(db: Database, name: str, has_gpu: bool) -> list[Call]:
    """A batch that this worker could claim now, if there is one."""
    reap(db)
    query = f"SELECT id, gpu FROM store.batches b WHERE {READY} AND {FOR_WORKER} LIMIT 1"
    return [(batch.id, batch.gpu and has_gpu) for batch in db.rows(query, {"worker": name})]
