"""How jobs and workers are doing, and stopping a job."""

import time
from collections.abc import Iterator

import pandas as pd
from sqlalchemy import ColumnElement, select, text, union, update

from inductdb.store.db.bulk import frame
from inductdb.store.db.database import Database
from inductdb.store.db.schema import BATCHES, JOB_BATCHES, JOBS, OPEN
from inductdb.store.errors import NotFoundError
from inductdb.store.jobs.routing import SUITS

# Vectors are slow and scores quick, so the time left is summed over each kind of work.
PROGRESS = f"""
WITH parts AS (
    SELECT job_id, work, sum(size) AS total, sum(size) FILTER (WHERE state = 'done') AS done,
        sum(size) FILTER (WHERE {OPEN}) AS open,
        count(*) FILTER (WHERE state = 'running' AND lease_until > now()) AS running,
        count(*) FILTER (WHERE state = 'failed') AS failed,
        count(*) FILTER (WHERE state IN ('cancelled', 'withdrawn')) AS dropped,
        bool_or(queued) AS queued,
        extract(epoch FROM max(finished_at) - min(started_at)) AS seconds,
        string_agg(DISTINCT worker, ', ') FILTER (WHERE state IN ('running', 'done')) AS workers,
        (array_agg(error ORDER BY state <> 'failed') FILTER (WHERE error IS NOT NULL))[1] AS error,
        max(array_to_string(requires, ' and ')) FILTER (WHERE state = 'pending' AND NOT EXISTS (
            SELECT FROM store.workers w WHERE w.alive_until > now() AND {SUITS}
        )) AS unserved
    FROM store.job_batches JOIN store.batches b ON b.id = batch_id
    WHERE job_id = ANY (%(jobs)s) GROUP BY job_id, work
)
SELECT j.id AS job, j.description, j.owner,
    CASE WHEN j.cancelled THEN 'cancelled' WHEN sum(running) > 0 THEN 'running'
        WHEN sum(open) > 0 THEN 'waiting' WHEN sum(failed) > 0 THEN 'failed'
        WHEN sum(dropped) > 0 THEN 'withdrawn' ELSE 'done' END AS state,
    coalesce(sum(done), 0)::bigint AS done, coalesce(sum(total), 0)::bigint AS total,
    round(sum(done) / nullif(sum(seconds), 0), 1) AS per_second,
    round(sum(open * seconds / done)) AS seconds_left,
    coalesce(sum(failed), 0)::bigint AS failed_batches, max(workers) AS workers,
    max(error) AS error,
    CASE WHEN j.cancelled OR sum(running) > 0 OR max(unserved) IS NULL THEN NULL
        WHEN NOT bool_or(queued) THEN 'interrupted: run the command again, or `jobs retry`'
        ELSE 'no worker can take this job: start `inductdb worker` on a machine with '
            || max(unserved) END AS note
FROM store.jobs j LEFT JOIN parts ON job_id = j.id
WHERE j.id = ANY (%(jobs)s) GROUP BY j.id ORDER BY j.id
"""


def list_jobs(db: Database, job: int | None = None, last: int = 20) -> pd.DataFrame:
    """How one `job` is doing, or else the unfinished ones and the `last` few.

    Returns `job`, `description`, `owner`, `state` (waiting, running, done, failed, cancelled or
    withdrawn), `done`, `total`, `per_second`, `seconds_left`, `failed_batches`, `workers`, `error`,
    and a `note` if nothing can go on with the job.
    """
    if job is not None:
        check_job(db, job)
    recent = select(JOBS.c.id).order_by(JOBS.c.id.desc()).limit(last)
    unfinished = select(JOB_BATCHES.c.job_id).join(BATCHES).where(text(OPEN))
    return frame(db, PROGRESS, {"jobs": [job] if job else db.column(union(recent, unfinished))})


def watch_jobs(db: Database, seconds: float = 1) -> Iterator[pd.DataFrame]:
    """What `list_jobs` gives, every so many `seconds`, for as long as a job is under way."""
    while True:
        jobs = list_jobs(db)
        interrupted = jobs["note"].str.startswith("interrupted")
        if not (jobs["state"].isin(["waiting", "running"]) & ~interrupted).any():
            return
        yield jobs
        time.sleep(seconds)


def check_job(db: Database, job: int) -> None:
    if not db.rows(select(JOBS.c.id).filter_by(id=job)):
        raise NotFoundError(f"There is no job {job}. `inductdb jobs` lists them.")


def in_job(job: int) -> ColumnElement[bool]:
    """The condition for a batch of this job."""
    return BATCHES.c.id.in_(select(JOB_BATCHES.c.batch_id).filter_by(job_id=job))


def cancel(db: Database, job: int) -> int:
    """Stop a `job`. Batches that another job shares go on. Returns how many were stopped."""
    with db.transaction():
        db.lock("planning")
        check_job(db, job)
        db.execute(update(JOBS).filter_by(id=job).values(cancelled=True))
        live_jobs = select(JOB_BATCHES).join(JOBS).where(~JOBS.c.cancelled)
        still_wanted = live_jobs.where(JOB_BATCHES.c.batch_id == BATCHES.c.id).exists()
        unwanted = update(BATCHES).where(text(OPEN), in_job(job), ~still_wanted)
        return db.execute(unwanted.values(state="cancelled")).rowcount
